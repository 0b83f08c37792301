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
use std::rc::Rc;

pub use self::lane::{Intake, Lane};
pub use self::queue::{Queue, Queues, Role};
use crate::context::{self, Context};
use crate::graph::Work;
use crate::handle::{Object, Table};
use crate::prelude::*;
use crate::thread;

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

    fn owner(&self) -> Option<&Context> {
        Some(&self.context)
    }

    fn close(&self) {
        self.abandon();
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
    let handle = if handle == CUstream::NULL { thread::with(|state| state.default_stream.get()) } else { handle };
    let stream: &Stream = match handle {
        CU_STREAM_LEGACY => &*Stream::legacy()?,
        CU_STREAM_PER_THREAD => &Stream::per_thread(context::current()?),
        created => &**STREAMS.borrow(created)?,
    };
    stream.context.device.fault.check()?;
    work(stream)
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

    /// That of the current context.
    #[inline]
    fn legacy() -> Result<Rc<Self>> {
        thread::with(|state| {
            if let Some(last) = state.legacy_stream.borrow().as_ref().filter(|it| context::is_current(&it.context)) {
                return Ok(last.clone());
            }
            let context = context::current()?;
            let stream = Rc::new(Self { queue: context.queues.legacy.clone(), context });
            state.legacy_stream.replace(Some(stream.clone()));
            Ok(stream)
        })
    }

    fn per_thread(context: Arc<Context>) -> Self {
        thread::with(|state| {
            let mut streams = state.streams.borrow_mut();
            if let Some(stream) = streams.iter().find(|stream| stream.context.id == context.id) {
                return stream.clone();
            }
            streams.retain(|stream| !stream.context.has_ended());
            thread::release_at_end();
            streams.push_mut(Self::new(context, Role::Blocking, LEAST_PRIORITY)).clone()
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
