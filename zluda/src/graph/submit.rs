//! Giving a stream work, which either runs or is captured, and waiting for a stream.

use std::hint::cold_path;

use super::capture;
use super::capture::Recorder;
use super::work::Work;
use crate::context::{Context, Marker, Queue, Queues, Role};
use crate::objects::lane::Lane;
use crate::objects::memory::Pools;
use crate::objects::stream::Stream;
use crate::prelude::*;

/// Where a stream's next work goes.
pub enum Intake<'a> {
    Live(Lane<'a>),
    Capture(Recorder<'a>),
}

/// What the program may do with a stream, under the rules of capture.
pub trait Submit {
    fn open(&self) -> Result<Intake<'_>>;

    /// For work that cannot be captured.
    fn lane(&self) -> Result<Lane<'_>>;

    /// Queues the work, or adds it to the graph that the stream is capturing.
    fn submit(&self, work: Work) -> Result;

    fn synchronize(&self) -> Result;

    fn is_idle(&self) -> Result<bool>;
}

impl Submit for Stream {
    #[inline(always)]
    fn open(&self) -> Result<Intake<'_>> {
        if self.role == Role::Legacy {
            capture::forbid_on(self)?;
        }
        let state = self.state.lock();
        if state.capture.is_some() {
            cold_path();
            return Recorder::new(self, state).map(Intake::Capture);
        }
        Lane::new(self, state).map(Intake::Live)
    }

    fn lane(&self) -> Result<Lane<'_>> {
        match self.open()? {
            Intake::Live(lane) => Ok(lane),
            Intake::Capture(recorder) => Err(recorder.spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
        }
    }

    fn submit(&self, work: Work) -> Result {
        match self.open()? {
            Intake::Live(mut lane) => work.enqueue(&mut lane),
            Intake::Capture(recorder) => recorder.add(work),
        }
    }

    fn synchronize(&self) -> Result {
        capture::forbid_on(self)?;
        let wait = |marker: &Marker| self.context.wait_for(marker, self.patience());
        self.with_implied(|queue| queue.wait_by(wait).map(|()| true))?;
        after_wait(&self.context)
    }

    fn is_idle(&self) -> Result<bool> {
        capture::forbid_on(self)?;
        let is_idle = self.with_implied(Queue::poll)?;
        self.context.collect_reports()?;
        Ok(is_idle)
    }
}

pub fn synchronize_context(context: &Context, queues: &Queues) -> Result {
    capture::forbid_in(context)?;
    queues.busy().iter().try_for_each(|queue| queue.wait_by(|marker| context.wait_for(marker, context.patience())))?;
    after_wait(context)
}

/// What follows every wait of the program's: the kernels' output and faults, and the trimming of pools.
pub fn after_wait(context: &Context) -> Result {
    Pools::of(context.device).release_surplus(context.device);
    context.collect_reports()
}
