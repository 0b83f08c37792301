//! Functions that run on the host in stream order.
//!
//! HIP runs all of its callbacks on one thread, which its copies need too, so one that blocks stalls other streams.
//! Here each stream has a thread of its own, and the stream waits for a counter that this thread advances.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Lane, get};
use crate::graph::Work;
use crate::memory::Shared;
use crate::prelude::*;
use crate::worker::Worker;
use crate::{driver, thread};

/// A host function of the program's, with its argument.
#[derive(Clone, Copy)]
pub struct HostCall {
    pub function: unsafe extern "system" fn(*mut c_void),
    pub data: usize,
}

pub struct HostFunctions {
    worker: Arc<Worker>,
    queued: u64,
    finished: Arc<Shared<AtomicU64>>,
}

impl HostCall {
    pub fn new(function: CUhostFn, data: *mut c_void) -> Result<Self> {
        Ok(Self { function: function.ok_or(CUDA_ERROR_INVALID_VALUE)?, data: data as usize })
    }

    pub fn call(self) {
        // SAFETY: the program has given the function for this call.
        unsafe { (self.function)(self.data as _) }
    }

    /// It is skipped after a fault.
    pub fn enqueue(self, lane: &mut Lane) -> Result {
        lane.run_on_host(move |status| {
            if status == CUDA_SUCCESS {
                self.call();
            }
        })
    }
}

impl Lane<'_> {
    /// Runs `job` behind the queued work, with that work's status, and holds later work back until it has returned.
    pub fn run_on_host(&mut self, job: impl FnOnce(CUresult) + Send + 'static) -> Result {
        let context = self.stream.context.clone();
        let host = match &mut self.state.host_functions {
            Some(host) => host,
            empty => {
                let finished = Arc::new(Shared::zeroed(context.device, 1)?);
                empty.insert(HostFunctions { worker: Arc::default(), queued: 0, finished })
            }
        };
        let (reached, finished) = (hip::Event::after(self.hip)?, host.finished.clone());
        host.queued += 1;
        host.worker.push(move || {
            let outcome = context.device.fault.screen(reached.synchronize()).and_then(|()| context.collect_reports());
            // At exit, the program's data may be gone.
            if driver::get().is_ok() {
                thread::with(|state| state.is_in_host_function.set(true));
                job(outcome.err().map_or(CUDA_SUCCESS, |error| error.code()));
            }
            // The stream's work keeps these alive until here, so this thread never frees them and waits for itself.
            drop(context);
            finished[0].fetch_add(1, Ordering::Release);
        })?;
        let ticket = hip::Word::U64(host.queued);
        // SAFETY: the queue keeps the counter, and stays until its work is complete.
        Ok(unsafe { self.hip.wait_value(host.finished.address(), hip::Condition::AtLeast, ticket) }?)
    }
}

pub fn cuLaunchHostFunc(handle: CUstream, function: CUhostFn, data: Out<c_void>) -> Result {
    get(handle)?.submit(Work::Host(HostCall::new(function, data.address() as _)?))
}

pub fn cuStreamAddCallback(handle: CUstream, callback: CUstreamCallback, data: Out<c_void>, flags: u32) -> Result {
    let stream = get(handle)?;
    let callback = callback.filter(|_| flags == 0).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let data = data.address();
    // SAFETY: the program has given the function for this call.
    stream.lane()?.run_on_host(move |status| unsafe { callback(handle, status, data as _) })
}
