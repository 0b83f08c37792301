//! One life of a context, and the contexts that are alive on each device.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use ffi::{Owner, unique_id};
use hip::Patience;

use super::limits::Limits;
use super::marker::Marker;
use super::queues::Queues;
use super::services::Services;
use crate::gpu::{Gpu, PeerGrant, PerGpu, driver};
use crate::prelude::*;

/// One life of a context.
pub struct Context {
    pub handle: CUcontext,
    pub id: u64,
    pub device: &'static Gpu,
    pub queues: Arc<Queues>,
    /// Its cell's.
    flags: Arc<AtomicU32>,

    pub services: Services,
    pub limits: Mutex<Limits>,
    /// The contexts whose memory this one may use, by their ids.
    pub peers: Mutex<HashMap<u64, PeerGrant>>,
    /// The handles that end with the context.
    pub owner: Owner,
    /// What frees the context's memory at its end. Its first allocation sets it.
    pub free_memory: OnceLock<fn(&Context)>,
}

static CONTEXTS: PerGpu<RwLock<Vec<Arc<Context>>>> = PerGpu::new();

impl Context {
    pub fn start(handle: CUcontext, device: &'static Gpu, flags: Arc<AtomicU32>) -> Result<Arc<Self>> {
        let context = Arc::new(Self {
            handle,
            id: unique_id(),
            device,
            queues: Queues::new(device),
            flags,
            services: Services::default(),
            limits: Mutex::new(Limits::new()),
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

    /// Whether copies without a stream always wait: `CU_CTX_SYNC_MEMOPS`.
    pub fn syncs_copies(&self) -> bool {
        self.flags.load(Ordering::Relaxed) & CU_CTX_SYNC_MEMOPS != 0
    }

    /// How the program wants its threads to wait.
    pub fn patience(&self) -> Patience {
        match self.flags.load(Ordering::Relaxed) & CU_CTX_SCHED_MASK {
            CU_CTX_SCHED_SPIN => Patience::Spin,
            CU_CTX_SCHED_YIELD => Patience::Yield,
            CU_CTX_SCHED_BLOCKING_SYNC => Patience::Sleep,
            _ => Patience::Adaptive,
        }
    }

    /// A wait of the program's. It prints the kernels' output as that comes, so that the buffer seldom fills.
    pub fn wait_for(&self, marker: &Marker, patience: Patience) -> Result {
        patience.until(|| {
            self.services.print();
            marker.is_complete()
        })
    }

    /// Prints what kernels have printed, and makes their faults sticky.
    pub fn collect_reports(&self) -> Result {
        let fault = &self.device.fault;
        if self.services.fault().is_some() && fault.check().is_ok() {
            if self.device.system.sees_page_faults {
                fault.await_page_fault();
                self.device.hip.mark_stopped();
            }
            fault.raise(|| explain_fault(self.device, None));
        }
        self.services.print();
        fault.settle()
    }

    /// Waits for the context's work, then destroys all that it owns. A fault does not stop that.
    pub fn end(&self) {
        if let Err(error) = self.queues.wait().and(self.collect_reports()) {
            error.report("ending a context");
        }
        self.queues.all().iter().for_each(|queue| queue.abandon_capture());
        self.owner.end();
        self.free_memory.get().inspect(|free| free(self));
        self.queues.clear();
        self.peers.lock().clear();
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

/// Prints the last words of the device's kernels, and finds out what has stopped them.
pub fn explain_fault(device: &Gpu, address: Option<u64>) -> Error {
    let contexts = all_on(device);
    contexts.iter().for_each(|context| context.services.print());
    let (code, what) = match contexts.iter().find_map(|context| context.services.fault()) {
        Some((code, Some(what))) => (code, what),
        // An assertion has printed its own message.
        Some((code, None)) => return code.into(),
        None => (CUDA_ERROR_ILLEGAL_ADDRESS, format!("used the illegal address {:#x}", address.unwrap_or_default())),
    };
    let queues = contexts.iter().flat_map(|context| context.queues.all());
    let mut suspects: Vec<_> = queues.filter_map(|queue| queue.latest_kernel.lock().clone()).collect();
    suspects.sort();
    suspects.dedup();
    let (suspects, hint) = (suspects.join(", "), "with CUDA_LAUNCH_BLOCKING=1 the last is the culprit");
    Error::new(code, format!("a kernel {what}; launched last: {suspects} ({hint})"))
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
