//! Stream capture: work becomes nodes of a graph instead of running. HIP never sees a capture.

pub mod entries;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::ThreadId;

use parking_lot::MutexGuard;

use super::queue::State;
use super::{Role, Stream};
use crate::context::Context;
use crate::graph::{Edge, Graph, Work};
use crate::prelude::*;
use crate::thread;
use ffi::unique_id;

pub struct Capture {
    id: u64,
    graph: Arc<Graph>,
    /// Whether the program had the graph before the capture, and keeps it if the capture fails.
    is_graph_lent: bool,
    mode: CUstreamCaptureMode,
    thread: ThreadId,
    is_spoiled: AtomicBool,
    /// The stream that began the capture, then those that have joined it. Empty once it has ended.
    members: Mutex<Vec<Stream>>,
}

/// A stream's part in a capture, or an event's: what the next node will depend on.
#[derive(Clone)]
pub struct Membership {
    capture: Arc<Capture>,
    /// Two arrays, because `cuStreamGetCaptureInfo` lends them out.
    tips: Vec<CUgraphNode>,
    tip_data: Vec<CUgraphEdgeData>,
}

/// A locked stream whose capture is sound.
pub struct Recorder<'a>(MutexGuard<'a, State>);

static ACTIVE: Mutex<Vec<Arc<Capture>>> = Mutex::new(Vec::new());
/// The length of `ACTIVE`, so that a process without captures takes no lock.
static ACTIVE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The captures that `is_hit` picks.
#[inline]
fn active(is_hit: impl Fn(&Capture) -> bool) -> Vec<Arc<Capture>> {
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
pub fn forbid_unsafe_call() -> Result {
    spoil_all(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, |capture| {
        let is_own = capture.thread == std::thread::current().id();
        match (thread::with(|state| state.capture_mode.get()), capture.mode) {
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

/// Ends the captures that a destroyed stream has begun, since nothing else can end them.
pub fn abort(is_destroyed: impl Fn(&Stream) -> bool) {
    for capture in active(|capture| capture.members.lock().first().is_some_and(&is_destroyed)) {
        capture.disband();
        capture.discard_graph();
    }
}

impl Capture {
    fn begin(stream: &Stream, mode: CUstreamCaptureMode, lent: Option<Arc<Graph>>, tips: &[Edge]) -> Result {
        require(mode.name().is_some())?;
        if stream.role == Role::Legacy {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED.into());
        }
        let mut state = stream.state.lock();
        if state.capture.is_some() {
            return Err(CUDA_ERROR_ILLEGAL_STATE.into());
        }
        let capture = Arc::new(Self {
            id: unique_id(),
            is_graph_lent: lent.is_some(),
            graph: lent.map_or_else(Graph::create, Ok)?,
            mode,
            thread: std::thread::current().id(),
            is_spoiled: AtomicBool::new(false),
            members: Mutex::new(vec![stream.clone()]),
        });
        ACTIVE.lock().push(capture.clone());
        ACTIVE_COUNT.fetch_add(1, SeqCst);
        state.capture.insert(Membership { capture, tips: Vec::new(), tip_data: Vec::new() }).extend(tips);
        stream.is_capturing.store(true, SeqCst);
        Ok(())
    }

    fn end(stream: &Stream) -> Result<CUgraph> {
        let capture = stream.state.lock().capture.as_ref().ok_or(CUDA_ERROR_ILLEGAL_STATE)?.capture.clone();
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

    /// Ends the capture on every stream, and gives the tips of each.
    fn disband(&self) -> Vec<Vec<CUgraphNode>> {
        let removed = ACTIVE.lock().extract_if(.., |capture| capture.id == self.id).count();
        ACTIVE_COUNT.fetch_sub(removed, SeqCst);
        let members = std::mem::take(&mut *self.members.lock());
        let release = |stream: &Stream| {
            let mut state = stream.state.lock();
            stream.is_capturing.store(false, SeqCst);
            state.capture.take().map_or(Vec::new(), |membership| membership.tips)
        };
        members.iter().map(release).collect()
    }

    fn discard_graph(&self) {
        if !self.is_graph_lent {
            self.graph.destroy();
        }
    }

    fn spoil(&self, code: CUresult) -> Error {
        self.is_spoiled.store(true, SeqCst);
        code.into()
    }

    fn has(&self, is_wanted: impl Fn(&Stream) -> bool) -> bool {
        self.members.lock().iter().any(is_wanted)
    }

    fn is_origin(&self, stream: &Stream) -> bool {
        self.members.lock().first().is_some_and(|origin| origin.id == stream.id)
    }

    fn blocks_legacy(&self, legacy: &Stream) -> bool {
        self.has(|member| member.role == Role::Blocking && member.context.id == legacy.context.id)
    }
}

impl Membership {
    fn edges(&self) -> Vec<Edge> {
        self.tips.iter().zip(&self.tip_data).map(|(&node, &data)| Edge { node, data }).collect()
    }

    fn extend(&mut self, edges: &[Edge]) {
        for edge in edges {
            if !self.tips.contains(&edge.node) {
                self.tips.push(edge.node);
                self.tip_data.push(edge.data);
            }
        }
    }

    fn replace(&mut self, edges: &[Edge]) {
        self.tips.clear();
        self.tip_data.clear();
        self.extend(edges);
    }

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
        match &mut state.capture {
            Some(own) if own.capture.id == self.capture.id => own.extend(&self.edges()),
            Some(other) => {
                other.capture.spoil(CUDA_ERROR_STREAM_CAPTURE_MERGE);
                return Err(self.capture.spoil(CUDA_ERROR_STREAM_CAPTURE_MERGE));
            }
            None => {
                let mut members = self.capture.members.lock();
                require(!members.is_empty())?;
                members.push(stream.clone());
                state.capture = Some(self.clone());
                stream.is_capturing.store(true, SeqCst);
            }
        }
        Ok(())
    }
}

impl<'a> Recorder<'a> {
    pub(super) fn new(state: MutexGuard<'a, State>) -> Result<Self> {
        match &state.capture {
            None => Err(CUDA_ERROR_ILLEGAL_STATE.into()),
            Some(it) if it.capture.is_spoiled.load(SeqCst) => Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED.into()),
            Some(_) => Ok(Self(state)),
        }
    }

    /// The present point of the stream.
    pub fn point(&mut self) -> &mut Membership {
        self.0.capture.as_mut().expect("`new` has checked it, and the lock is held")
    }

    pub fn add(&mut self, work: Work) -> Result<CUgraphNode> {
        let point = self.point();
        let node = point.capture.graph.add(work, &point.edges()).map_err(|error| point.capture.spoil(error.code()))?;
        point.replace(&[Edge { node, data: CUgraphEdgeData::default() }]);
        Ok(node)
    }

    pub fn spoil(mut self, code: CUresult) -> Error {
        self.point().capture.spoil(code)
    }
}
