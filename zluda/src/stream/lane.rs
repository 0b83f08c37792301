//! The right to put work on a stream. Getting it is where implicit ordering and capture happen.

use std::hint::cold_path;
use std::sync::atomic::Ordering::{Release, SeqCst};

use parking_lot::MutexGuard;

use super::capture::{self, Recorder};
use super::queue::State;
use super::{Queue, Role, Stream};
use crate::context::Context;
use crate::prelude::*;

/// Where a stream's next work goes.
pub enum Intake<'a> {
    Live(Lane<'a>),
    Capture(Recorder<'a>),
}

/// A locked stream, already behind all that its next work must wait for. All work of one lane is one submission.
pub struct Lane<'a> {
    pub stream: &'a Stream,
    pub hip: &'a hip::Stream,
    pub(super) state: MutexGuard<'a, State>,
}

impl Stream {
    #[inline(always)]
    pub fn open(&self) -> Result<Intake<'_>> {
        if self.role == Role::Legacy {
            capture::forbid_on(self)?;
        }
        let state = self.state.lock();
        if state.capture.is_some() {
            cold_path();
            return Recorder::new(state).map(Intake::Capture);
        }
        let hip = self.hip.get_or_try_init(|| self.start())?;
        let mut lane = Lane { stream: self, hip, state };
        lane.follow_implied()?;
        Ok(Intake::Live(lane))
    }

    /// For work that cannot be captured.
    pub fn lane(&self) -> Result<Lane<'_>> {
        match self.open()? {
            Intake::Live(lane) => Ok(lane),
            Intake::Capture(recorder) => Err(recorder.spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
        }
    }

    pub(super) fn start(&self) -> Result<hip::Stream> {
        let hip = self.context.device.take_stream(self.hip_priority())?;
        if let Some(barrier) = &*self.context.queues.barrier.lock() {
            hip.wait(barrier)?;
        }
        Ok(hip)
    }
}

impl Queue {
    /// Holds the queue's later work back until the event is complete, with no implicit order.
    pub fn hold_behind(&self, event: &hip::Event) -> Result {
        Ok(self.hip.get().map_or(Ok(()), |stream| stream.wait(event))?)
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

    /// The number of this lane's [`super::Submission`].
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
