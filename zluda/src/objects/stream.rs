//! Streams. Every one is a non-blocking stream of HIP's; the implicit order of CUDA's legacy stream is made here.

use std::ops::Deref;
use std::sync::atomic::Ordering::{Release, SeqCst};

use ffi::{Object, Owner, Table};
use parking_lot::MutexGuard;

use crate::context;
use crate::context::{Context, LEAST_PRIORITY, Queue, Role};
use crate::prelude::*;

/// A queue and its context. The context holds its queues, so a queue cannot hold the context.
#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
}

/// A locked stream, already behind all that its next work must wait for. All work of one lane is one submission.
pub struct Lane<'a> {
    pub stream: &'a Stream,
    pub hip: &'a hip::Stream,
    pub state: MutexGuard<'a, context::State>,
}

pub static STREAMS: Table<Stream> = Table::new();

impl Object for Stream {
    type Handle = CUstream;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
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

impl Stream {
    pub fn new(context: Arc<Context>, role: Role, priority: i32) -> Self {
        Self { queue: context.queues.add(role, priority), context }
    }

    /// The lane of a stream that is locked and not capturing.
    #[inline(always)]
    pub fn lane_with<'a>(&'a self, state: MutexGuard<'a, context::State>) -> Result<Lane<'a>> {
        let mut lane = Lane { stream: self, hip: self.started()?, state };
        lane.follow_implied()?;
        Ok(lane)
    }

    /// HIP's stream, which is taken at the first work.
    #[inline(always)]
    pub fn started(&self) -> Result<&hip::Stream> {
        self.hip.get_or_try_init(|| {
            let hip = self.context.device.take_stream(self.hip_priority())?;
            if let Some(barrier) = &*self.context.queues.barrier.lock() {
                hip.wait(barrier)?;
            }
            Ok(hip)
        })
    }

    /// Queues work on a stream that exists only for it.
    pub fn on_temporary<R>(context: &Arc<Context>, work: impl FnOnce(&mut Lane) -> Result<R>) -> Result<R> {
        let stream = Self::new(context.clone(), Role::NonBlocking, LEAST_PRIORITY);
        let result = stream.lane_with(stream.state.lock()).and_then(|mut lane| work(&mut lane));
        stream.abandon();
        result
    }

    /// No more work will come. What is queued still runs.
    pub fn abandon(&self) {
        self.abandon_capture();
        self.context.queues.retire(self);
    }

    /// Asks this queue, and for the legacy stream every queue that it would wait for, until one says no.
    pub fn with_implied(&self, ask: impl Fn(&Queue) -> Result<bool>) -> Result<bool> {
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

impl Lane<'_> {
    #[inline(always)]
    fn follow_implied(&mut self) -> Result {
        let queues = &self.stream.context.queues;
        match self.stream.role {
            Role::Blocking => match queues.legacy.submitted.load(SeqCst) {
                submitted if submitted != self.state.legacy_joined => self.follow_legacy(submitted),
                _ => Ok(()),
            },
            Role::Legacy if queues.has_unjoined_work.load(SeqCst) => self.follow_blocking(),
            Role::Legacy | Role::NonBlocking => Ok(()),
        }
    }

    #[cold]
    fn follow_legacy(&mut self, submitted: u64) -> Result {
        self.follow(&self.stream.context.queues.legacy)?;
        self.state.legacy_joined = submitted;
        Ok(())
    }

    #[cold]
    fn follow_blocking(&mut self) -> Result {
        let queues = &self.stream.context.queues;
        queues.has_unjoined_work.store(false, SeqCst);
        for queue in queues.busy().iter().filter(|queue| queue.role == Role::Blocking) {
            let submitted = queue.submitted.load(SeqCst);
            if queue.joined_by_legacy.swap(submitted, SeqCst) != submitted {
                self.follow(queue)?;
            }
        }
        Ok(())
    }

    /// Holds later work back until what `other` has now is complete.
    pub fn follow(&mut self, other: &Queue) -> Result {
        let Some(other) = other.pending() else { return Ok(()) };
        if other.device() != self.hip.device() {
            return Ok(self.hip.wait(&hip::Event::after(other)?)?);
        }
        let link = match &mut self.state.link {
            Some(link) => link,
            empty => empty.insert(hip::Event::new(other.device(), hip::EventOptions::default())?),
        };
        other.record(link)?;
        Ok(self.hip.wait(link)?)
    }

    /// Runs work that belongs to `context` at this point of the stream, on that context's device.
    pub fn within(&mut self, context: &Arc<Context>, work: impl FnOnce(&mut Lane) -> Result) -> Result {
        if context.device.hip == self.hip.device() {
            return work(self);
        }
        let before = hip::Event::after(self.hip)?;
        let after = Stream::on_temporary(context, |lane| {
            lane.hip.wait(&before)?;
            work(lane)?;
            Ok(hip::Event::after(lane.hip)?)
        })?;
        Ok(self.hip.wait(&after)?)
    }

    /// Waits on the host for all that is queued.
    pub fn drain(&self) -> Result {
        self.stream.context.device.fault.screen(self.hip.synchronize())
    }

    /// The number of this lane's `Submission`.
    #[inline]
    pub fn submission(&self) -> u64 {
        self.stream.submitted.load(SeqCst) + 1
    }

    /// A buffer that is kept from one launch to the next, so that a launch allocates nothing.
    #[inline]
    pub fn argument_buffer(&mut self, size: usize) -> &mut [u8] {
        self.state.argument.clear();
        self.state.argument.resize(size, 0);
        &mut self.state.argument
    }

    /// Remembers a kernel, to name it after a fault.
    #[inline]
    pub fn note_kernel(&mut self, name: &Arc<str>) {
        let address = name.as_ptr().addr();
        if std::mem::replace(&mut self.state.latest_kernel, address) != address {
            *self.stream.latest_kernel.lock() = Some(name.clone());
        }
    }
}

impl Drop for Lane<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.stream.role != Role::Blocking {
            // Only the holder of the lane writes it, and a plain store is far cheaper than an addition.
            return self.stream.submitted.store(self.submission(), Release);
        }
        self.stream.submitted.fetch_add(1, SeqCst);
        let unjoined = &self.stream.context.queues.has_unjoined_work;
        if !unjoined.load(SeqCst) {
            unjoined.store(true, SeqCst);
        }
    }
}
