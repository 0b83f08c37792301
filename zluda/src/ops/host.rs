//! Functions that run on the host in stream order.
//!
//! HIP runs all of its callbacks on one thread, which its copies need too, so one that blocks stalls other streams.
//! Here each stream has a thread of its own, and the stream waits for a counter that this thread advances.

use std::sync::atomic::Ordering;

use hip::Shared;

use crate::base::life;
use crate::context::HostFunctions;
use crate::objects::stream::Lane;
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
        run_on_host(lane, move |status| {
            if status == CUDA_SUCCESS {
                call();
            }
        })
    }
}

/// Runs `job` behind the queued work, with that work's status, and holds later work back until it has returned.
pub fn run_on_host(lane: &mut Lane, job: impl FnOnce(CUresult) + Send + 'static) -> Result {
    let context = lane.stream.context.clone();
    let host = match &mut lane.state.host_functions {
        Some(host) => host,
        empty => {
            let finished = Arc::new(Shared::zeroed(&context.device.allocators.pinned, 1)?);
            empty.insert(HostFunctions { worker: Arc::default(), queued: 0, finished })
        }
    };
    let (reached, finished) = (hip::Event::after(lane.hip)?, host.finished.clone());
    host.queued += 1;
    host.worker.push(move || {
        let outcome = context.device.fault.screen(reached.synchronize()).and_then(|()| context.collect_reports());
        // At exit, the program's data may be gone.
        if life::is_running() {
            job(outcome.err().map_or(CUDA_SUCCESS, |error| error.code()));
        }
        // The stream's work keeps these alive until here, so this thread never frees them and waits for itself.
        drop(context);
        finished[0].fetch_add(1, Ordering::Release);
    })?;
    let ticket = hip::Word::U64(host.queued);
    Ok(host.finished.span().wait(hip::Condition::AtLeast, ticket, lane.hip)?)
}
