//! One life of a context, and the contexts that are alive on each device.

use std::collections::HashSet;
use std::sync::OnceLock;

use ffi::{Owner, unique_id};

use super::limits::Limits;
use super::queue::Queues;
use super::services::Services;
use crate::gpu::{Gpu, PerGpu, driver};
use crate::prelude::*;

/// One life of a context.
pub struct Context {
    pub handle: CUcontext,
    pub id: u64,
    pub device: &'static Gpu,
    pub queues: Queues,
    pub services: Services,
    pub limits: Mutex<Limits>,
    /// The ids of the contexts whose memory this one may use.
    pub peers: Mutex<HashSet<u64>>,
    /// The handles that end with the context.
    pub owner: Owner,
    /// What frees the context's memory at its end. Its first allocation sets it.
    pub free_memory: OnceLock<fn(&Context)>,
}

static CONTEXTS: PerGpu<RwLock<Vec<Arc<Context>>>> = PerGpu::new();

impl Context {
    pub fn start(handle: CUcontext, device: &'static Gpu) -> Result<Arc<Self>> {
        let context = Arc::new(Self {
            handle,
            id: unique_id(),
            device,
            queues: Queues::new(device),
            services: Services::default(),
            limits: Mutex::new(Limits::new(device)?),
            peers: Mutex::default(),
            owner: Owner::default(),
            free_memory: OnceLock::new(),
        });
        CONTEXTS.of(device).write().push(context.clone());
        Ok(context)
    }

    #[inline(always)]
    pub fn check_fault(&self) -> Result {
        self.device.fault.check()
    }

    pub fn has_ended(&self) -> bool {
        self.owner.has_ended()
    }

    /// Prints what kernels have printed, and makes their faults sticky.
    pub fn collect_reports(&self) -> Result {
        let fault = &self.device.fault;
        let blame = |code, what: String| {
            let suspects = self.queues.latest_kernels().join(", ");
            let hint = "with CUDA_LAUNCH_BLOCKING=1 the last is the culprit";
            Error::new(code, format!("a kernel {what}; launched last: {suspects} ({hint})"))
        };
        if let Some((code, what)) = self.services.collect() {
            // An assertion has printed its own message.
            fault.raise(|| what.map_or(code.into(), |what| blame(code, what)));
        }
        if let Some(address) = fault.illegal_address() {
            fault.raise(|| blame(CUDA_ERROR_ILLEGAL_ADDRESS, format!("used the illegal address {address:#x}")));
        }
        fault.check()
    }

    /// Waits for the context's work, then destroys all that it owns. A fault does not stop that.
    pub fn end(&self) {
        if let Err(error) = self.queues.wait().and_then(|()| self.collect_reports()) {
            error.report("ending a context");
        }
        self.queues.all().iter().for_each(|queue| queue.abandon_capture());
        self.owner.end();
        self.free_memory.get().inspect(|free| free(self));
        self.queues.clear();
        CONTEXTS.of(self.device).write().retain(|other| other.id != self.id);
    }
}

/// Those that are alive.
pub fn all_on(device: &Gpu) -> Vec<Arc<Context>> {
    CONTEXTS.of(device).read().clone()
}

/// Whether all work on the device is known to be complete. HIP is not asked.
pub fn is_idle(device: &Gpu) -> bool {
    CONTEXTS.of(device).read().iter().all(|context| context.queues.are_idle())
}

/// Asks HIP whether all work is complete, and prints what that work has printed. Work that has failed is over too.
pub fn has_finished(device: &Gpu) -> bool {
    let is_done = |context: &Arc<Context>| {
        let is_done = context.queues.busy().iter().all(|queue| queue.poll().unwrap_or(true));
        context.services.collect();
        is_done
    };
    all_on(device).iter().all(is_done) && device.has_finished_uploads()
}

/// Waits for all work that could use this device's memory.
pub fn wait_for_users(device: &Gpu) -> Result {
    if device.is_shared() { wait_for_all() } else { wait_for(device) }
}

/// Waits for all work on every device.
pub fn wait_for_all() -> Result {
    driver::get()?.devices.iter().try_for_each(wait_for)
}

fn wait_for(device: &Gpu) -> Result {
    if is_idle(device) {
        return Ok(());
    }
    all_on(device).iter().try_for_each(|context| context.queues.wait())
}
