//! Streams. Every one is a non-blocking stream of HIP's; the implicit order of CUDA's legacy stream is made here.

pub mod attributes;
mod calls;
pub mod capture;
pub mod host;
mod lane;
pub mod library;
mod queue;
pub mod value;

use std::ops::Deref;

pub use self::lane::{Intake, Lane};
pub use self::queue::{Queue, Queues, Role, Submission};
use crate::context::{self, Context};
use crate::graph::Work;
use crate::prelude::*;
use crate::thread;
use ffi::{Object, Owner, Table};

pub mod entries {
    pub use super::attributes::*;
    pub use super::calls::*;
    pub use super::capture::entries::*;
    pub use super::host::*;
    pub use super::value::*;
}

/// HIP's normal and high priority. Its low one is the driver's own.
pub const LEAST_PRIORITY: i32 = 0;
pub const GREATEST_PRIORITY: i32 = -1;

/// A queue and its context. The context holds its queues, so a queue cannot hold the context.
#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
}

static STREAMS: Table<Stream> = Table::new();

impl Object for Stream {
    type Handle = CUstream;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }

    fn close(&self) {
        self.abandon();
        thread::with(|state| state.recent_streams.clear());
    }
}

impl Deref for Stream {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

/// The stream of a handle. The built-in ones are those of the current context.
pub fn get(handle: CUstream) -> Result<Stream> {
    with(handle, |stream| Ok(stream.clone()))
}

/// Lends the stream of a handle, for the calls that must be cheap.
#[inline(always)]
pub fn with<R>(handle: CUstream, work: impl FnOnce(&Stream) -> Result<R>) -> Result<R> {
    thread::with(
        #[inline(always)]
        |state| {
            let handle = if handle == CUstream::NULL { state.default_stream.get() } else { handle };
            let still_fits = |stream: &Stream| !is_built_in(handle) || context::is_current(&stream.context);
            state.recent_streams.lend(
                &STREAMS,
                handle,
                still_fits,
                move || look_up(handle),
                #[inline(always)]
                |stream| {
                    stream.context.check_fault()?;
                    work(stream)
                },
            )
        },
    )
}

/// Whether the handle's meaning depends on the context.
#[inline]
pub fn is_built_in(handle: CUstream) -> bool {
    matches!(handle, CUstream::NULL | CU_STREAM_LEGACY | CU_STREAM_PER_THREAD)
}

fn look_up(handle: CUstream) -> Result<Arc<Stream>> {
    thread::release_at_end();
    if is_built_in(handle) { Ok(Stream::built_in(handle, context::current()?)) } else { STREAMS.get(handle) }
}

/// The stream of the calls that take none.
pub fn default() -> Result<Stream> {
    get(CUstream::NULL)
}

/// For the calls that take any stream but the legacy one.
pub fn get_not_legacy(handle: CUstream) -> Result<Stream> {
    let stream = get(handle)?;
    require(stream.role != Role::Legacy)?;
    Ok(stream)
}

impl Stream {
    fn new(context: Arc<Context>, role: Role, priority: i32) -> Self {
        Self { queue: context.queues.add(role, priority), context }
    }

    /// The calling thread's. The null handle counts as the legacy stream.
    fn built_in(handle: CUstream, context: Arc<Context>) -> Arc<Self> {
        let role = if handle == CU_STREAM_PER_THREAD { Role::Blocking } else { Role::Legacy };
        thread::with(|state| {
            let is_wanted = |stream: &&Arc<Self>| stream.context.id == context.id && stream.role == role;
            if let Some(stream) = state.built_in_streams.borrow().iter().find(is_wanted) {
                return stream.clone();
            }
            state.forget_ended_contexts();
            thread::release_at_end();
            let stream = match role {
                Role::Legacy => Self { queue: context.queues.legacy.clone(), context },
                _ => Self::new(context, role, LEAST_PRIORITY),
            };
            state.built_in_streams.borrow_mut().push_mut(Arc::new(stream)).clone()
        })
    }

    /// Queues work on a stream that exists only for it.
    pub fn on_temporary<R>(context: &Arc<Context>, work: impl FnOnce(&mut Lane) -> Result<R>) -> Result<R> {
        let stream = Self::new(context.clone(), Role::NonBlocking, LEAST_PRIORITY);
        let result = stream.lane().and_then(|mut lane| work(&mut lane));
        stream.abandon();
        result
    }

    /// No more work will come. What is queued still runs.
    pub fn abandon(&self) {
        capture::abort(|origin| origin.id == self.id);
        self.context.queues.retire(self);
    }

    /// Queues the work, or adds it to the graph that the stream is capturing.
    pub fn submit(&self, work: Work) -> Result {
        match self.open()? {
            Intake::Live(mut lane) => work.enqueue(&mut lane),
            Intake::Capture(mut recorder) => recorder.add(work).map(drop),
        }
    }

    pub fn synchronize(&self) -> Result {
        capture::forbid_on(self)?;
        self.with_implied(|queue| queue.wait().map(|()| true))?;
        self.context.after_wait()
    }

    pub fn is_idle(&self) -> Result<bool> {
        capture::forbid_on(self)?;
        let is_idle = self.with_implied(Queue::poll)?;
        self.context.collect_reports()?;
        Ok(is_idle)
    }

    /// Asks this queue, and for the legacy stream every queue that it would wait for, until one says no.
    fn with_implied(&self, ask: impl Fn(&Queue) -> Result<bool>) -> Result<bool> {
        if self.role == Role::Legacy {
            for queue in self.context.queues.busy().iter().filter(|queue| queue.role == Role::Blocking) {
                if !ask(queue)? {
                    return Ok(false);
                }
            }
        }
        ask(self)
    }
}
