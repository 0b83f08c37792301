//! Work that runs on the host in stream order.
//!
//! HIP runs all of its callbacks on one thread, which its copies need too, so one that blocks would stall other streams.
//! Here the stream is held instead, and a thread of ours runs the function.

use crate::base::life;
use crate::objects::lane::Lane;
use crate::objects::stream::SideStream;
use crate::prelude::*;

/// A host function of the program's, with its argument.
#[derive(Clone)]
pub struct HostCall {
    /// For the program to read back.
    pub given: CUDA_HOST_NODE_PARAMS,
    pub call: Arc<dyn Fn() + Send + Sync>,
}

impl HostCall {
    /// It is skipped after a fault.
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        let call = self.call.clone();
        call_back(lane, move |status| {
            if status == CUDA_SUCCESS {
                call();
            }
        });
        Ok(())
    }
}

/// Calls the program behind the queued work, with that work's status, and holds later work back meanwhile.
pub fn call_back(lane: &mut Lane, call: impl FnOnce(CUresult) + Send + 'static) {
    let context = lane.stream.context.clone();
    lane.hold(move |status| {
        let status = status.and_then(|()| context.collect_reports());
        // At exit, the program's data may be gone.
        if life::is_running() {
            call(status.err().map_or(CUDA_SUCCESS, |error| error.code()));
        }
        Ok(())
    });
}

/// Runs a job of the driver's behind the queued work, unless that has faulted, and holds later work back meanwhile.
pub fn run_on_host(lane: &mut Lane, job: impl FnOnce() -> Result + Send + 'static) -> Result {
    let context = lane.stream.context.clone();
    lane.hold(move |status| status.and_then(|()| context.collect_reports()).and_then(|()| job()));
    Ok(())
}

/// The same for a job that queues work and waits for it. It gets a lane for that, and later work waits for all of it.
pub fn run_aside(lane: &mut Lane, job: impl FnOnce(&mut Lane) -> Result + Send + 'static) -> Result {
    let stream = lane.stream.clone();
    run_on_host(lane, move || {
        let side = SideStream::beside(&stream);
        let outcome = job(&mut Lane::of(&side)?);
        outcome.and(side.wait())
    })
}
