//! Stream capture: work becomes nodes of a graph instead of running. HIP never sees a capture.

use std::any::Any;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::ThreadId;

use ffi::unique_id;
use parking_lot::MutexGuard;

use super::structure::{Edge, Graph};
use super::work::Work;
use crate::context::State;
use crate::context::{CaptureSink, Context, Queue, Role};
use crate::objects::stream::Stream;
use crate::prelude::*;

pub struct Capture {
    pub id: u64,
    pub graph: Arc<Graph>,
    /// Whether the program had the graph before the capture, and keeps it if the capture fails.
    is_graph_lent: bool,
    mode: CUstreamCaptureMode,
    thread: ThreadId,
    pub is_spoiled: AtomicBool,
    /// The stream that began the capture, then those that have joined it. Empty once it has ended.
    members: Mutex<Vec<Member>>,
}

/// A stream's part in a capture.
struct Member {
    stream: Stream,
    tips: Tips,
}

/// What the next node will depend on. There are two arrays, because `cuStreamGetCaptureInfo` lends them out.
#[derive(Clone, Default)]
pub struct Tips {
    pub nodes: Vec<CUgraphNode>,
    pub data: Vec<CUgraphEdgeData>,
}

/// A point in a capture, as an event marks it.
pub struct Point {
    capture: Arc<Capture>,
    tips: Tips,
}

/// A locked stream whose capture is sound.
pub struct Recorder<'a> {
    pub capture: Arc<Capture>,
    stream: &'a Stream,
    pub state: MutexGuard<'a, State>,
}

static ACTIVE: Mutex<Vec<Arc<Capture>>> = Mutex::new(Vec::new());

/// The length of `ACTIVE`, so that a process without captures takes no lock.
static ACTIVE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The captures that `is_hit` picks.
#[inline]
pub fn active(is_hit: impl Fn(&Capture) -> bool) -> Vec<Arc<Capture>> {
    if ACTIVE_COUNT.load(SeqCst) == 0 {
        return Vec::new();
    }
    ACTIVE.lock().iter().filter(|capture| is_hit(capture)).cloned().collect()
}

#[inline]
fn spoil_all(code: CUresult, is_hit: impl Fn(&Capture) -> bool) -> Result {
    let mut outcome = Ok(());
    for capture in active(is_hit) {
        outcome = Err(capture.spoil(code));
    }
    outcome
}

/// For a call that cannot be replayed, such as an allocation. Which captures forbid it depends on the modes.
pub fn forbid_unsafe_call_in_mode(thread_mode: impl Fn() -> CUstreamCaptureMode) -> Result {
    spoil_all(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, |capture| {
        let is_own = capture.thread == std::thread::current().id();
        match (thread_mode(), capture.mode) {
            (CU_STREAM_CAPTURE_MODE_RELAXED, _) | (_, CU_STREAM_CAPTURE_MODE_RELAXED) => false,
            (CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_GLOBAL) => true,
            _ => is_own,
        }
    })
}

/// For a call that involves every stream of a context.
pub fn forbid_in(context: &Context) -> Result {
    spoil_all(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, |capture| capture.has(|it| it.context.id == context.id))
}

/// For a call that needs the stream's work to be real. The legacy stream implies the blocking ones.
#[inline]
pub fn forbid_on(stream: &Stream) -> Result {
    if stream.role == Role::Legacy {
        spoil_all(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, |capture| capture.blocks_legacy(stream))
    } else if stream.is_capturing.load(SeqCst) {
        spoil_all(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, |capture| capture.has(|it| it.id == stream.id))
    } else {
        Ok(())
    }
}

impl CaptureSink for Capture {
    fn abandon(&self, queue: &Queue) {
        if self.is_origin(queue) {
            self.disband();
            self.discard_graph();
        }
    }
}

impl Capture {
    pub fn begin(stream: &Stream, mode: CUstreamCaptureMode, lent: Option<Arc<Graph>>, edges: &[Edge]) -> Result {
        require(mode.name().is_some())?;
        if stream.role == Role::Legacy {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED.into());
        }
        let mut state = stream.state.lock();
        if state.capture.is_some() {
            return Err(CUDA_ERROR_ILLEGAL_STATE.into());
        }
        let mut tips = Tips::default();
        tips.extend(edges);
        let capture = Arc::new(Self {
            id: unique_id(),
            is_graph_lent: lent.is_some(),
            graph: lent.map_or_else(Graph::create, Ok)?,
            mode,
            thread: std::thread::current().id(),
            is_spoiled: AtomicBool::new(false),
            members: Mutex::new(vec![Member { stream: stream.clone(), tips }]),
        });
        ACTIVE.lock().push(capture.clone());
        ACTIVE_COUNT.fetch_add(1, SeqCst);
        state.capture = Some(capture);
        stream.is_capturing.store(true, SeqCst);
        Ok(())
    }

    pub fn end(stream: &Stream) -> Result<CUgraph> {
        let capture = Self::of(&stream.state.lock()).ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        if !capture.is_origin(stream) {
            return Err(capture.spoil(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED));
        }
        let is_own = capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == std::thread::current().id();
        let tips = capture.disband();
        let failure = if !is_own {
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD
        } else if capture.is_spoiled.load(SeqCst) {
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
        } else if tips.len() > 1 && !capture.graph.leads_to(&tips[1..].concat(), &tips[0]) {
            CUDA_ERROR_STREAM_CAPTURE_UNJOINED
        } else {
            return Ok(capture.graph.handle);
        };
        capture.discard_graph();
        Err(failure.into())
    }

    /// The capture that a locked stream takes part in.
    pub fn of(state: &State) -> Option<Arc<Self>> {
        let capture: Arc<dyn Any + Send + Sync> = state.capture.clone()?;
        capture.downcast().ok()
    }

    /// Fails if the stream takes no part in the capture, as when another thread has just ended that.
    pub fn with_tips<R>(&self, stream: &Stream, action: impl FnOnce(&mut Tips) -> R) -> Result<R> {
        let mut members = self.members.lock();
        let member = members.iter_mut().find(|member| member.stream.id == stream.id);
        Ok(action(&mut member.ok_or(CUDA_ERROR_ILLEGAL_STATE)?.tips))
    }

    /// Ends the capture on every stream, and gives the tips of each.
    fn disband(&self) -> Vec<Vec<CUgraphNode>> {
        let removed = ACTIVE.lock().extract_if(.., |capture| capture.id == self.id).count();
        ACTIVE_COUNT.fetch_sub(removed, SeqCst);
        let members = std::mem::take(&mut *self.members.lock());
        let release = |Member { stream, tips }| {
            let mut state = stream.state.lock();
            stream.is_capturing.store(false, SeqCst);
            state.capture = None;
            tips.nodes
        };
        members.into_iter().map(release).collect()
    }

    fn has(&self, is_wanted: impl Fn(&Stream) -> bool) -> bool {
        self.members.lock().iter().any(|member| is_wanted(&member.stream))
    }

    fn is_origin(&self, queue: &Queue) -> bool {
        self.members.lock().first().is_some_and(|origin| origin.stream.id == queue.id)
    }

    fn discard_graph(&self) {
        if !self.is_graph_lent {
            self.graph.destroy();
        }
    }

    pub fn spoil(&self, code: CUresult) -> Error {
        self.is_spoiled.store(true, SeqCst);
        code.into()
    }

    pub fn blocks_legacy(&self, legacy: &Stream) -> bool {
        self.has(|member| member.role == Role::Blocking && member.queues.id == legacy.queues.id)
    }
}

impl Tips {
    pub fn edges(&self) -> Vec<Edge> {
        self.nodes.iter().zip(&self.data).map(|(&node, &data)| Edge { node, data }).collect()
    }

    pub fn extend(&mut self, edges: &[Edge]) {
        for edge in edges {
            if !self.nodes.contains(&edge.node) {
                self.nodes.push(edge.node);
                self.data.push(edge.data);
            }
        }
    }

    pub fn replace(&mut self, edges: &[Edge]) {
        self.nodes.clear();
        self.data.clear();
        self.extend(edges);
    }
}

impl Point {
    /// The error for asking a captured event about work that has never run.
    pub fn refuse_query(&self) -> Error {
        if self.capture.has(|_| true) {
            self.capture.spoil(CUDA_ERROR_CAPTURED_EVENT)
        } else {
            CUDA_ERROR_INVALID_VALUE.into()
        }
    }

    /// Has `stream` wait for this point of the capture, which it joins if it has not yet.
    pub fn draw_in(&self, stream: &Stream) -> Result {
        require(self.capture.has(|_| true))?;
        if stream.role == Role::Legacy {
            return Err(self.capture.spoil(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
        }
        let mut state = stream.state.lock();
        match Capture::of(&state) {
            Some(own) if own.id == self.capture.id => own.with_tips(stream, |tips| tips.extend(&self.tips.edges())),
            Some(other) => {
                other.spoil(CUDA_ERROR_STREAM_CAPTURE_MERGE);
                Err(self.capture.spoil(CUDA_ERROR_STREAM_CAPTURE_MERGE))
            }
            None => {
                let mut members = self.capture.members.lock();
                require(!members.is_empty())?;
                members.push(Member { stream: stream.clone(), tips: self.tips.clone() });
                state.capture = Some(self.capture.clone());
                stream.is_capturing.store(true, SeqCst);
                Ok(())
            }
        }
    }
}

impl<'a> Recorder<'a> {
    pub fn new(stream: &'a Stream, state: MutexGuard<'a, State>) -> Result<Self> {
        match Capture::of(&state) {
            None => Err(CUDA_ERROR_ILLEGAL_STATE.into()),
            Some(capture) if capture.is_spoiled.load(SeqCst) => Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED.into()),
            Some(capture) => Ok(Self { capture, stream, state }),
        }
    }

    pub fn with_tips<R>(&self, action: impl FnOnce(&mut Tips) -> R) -> Result<R> {
        self.capture.with_tips(self.stream, action)
    }

    /// The present point of the stream.
    pub fn point(&self) -> Result<Point> {
        self.with_tips(|tips| Point { capture: self.capture.clone(), tips: tips.clone() })
    }

    pub fn add(&self, work: Work) -> Result {
        let dependencies = self.with_tips(|tips| tips.edges())?;
        let node = self.capture.graph.add(work, &dependencies).map_err(|error| self.capture.spoil(error.code()))?;
        self.with_tips(|tips| tips.replace(&[Edge { node, data: CUgraphEdgeData::default() }]))
    }

    pub fn spoil(self, code: CUresult) -> Error {
        self.capture.spoil(code)
    }
}
