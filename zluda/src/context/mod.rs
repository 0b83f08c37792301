//! Contexts. HIP has none, so what a context owns and what ends with it is all kept here.

mod calls;
mod limits;
pub mod primary;
mod stack;
pub mod storage;

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

pub use self::limits::Limits;
use self::stack::current_cell;
pub use self::stack::{current, current_or_first_device, is_current, is_top};
use crate::device::Device;
use crate::memory;
use crate::prelude::*;
use crate::services::Services;
use crate::stream::{Queues, capture};
use crate::thread::{self, ThreadState};
use ffi::{Object, Owner, Table, unique_id};

pub mod entries {
    pub use super::calls::*;
    pub use super::limits::*;
    pub use super::primary::*;
    pub use super::stack::*;
}

/// What a `CUcontext` names. A primary context keeps its cell through resets, and a destroyed context can stay on a
/// thread's stack as an empty cell.
pub struct ContextCell {
    pub handle: CUcontext,
    pub device: &'static Device,
    is_primary: bool,
    api_version: u32,
    flags: AtomicU32,
    /// The count of `cuCtxAttach`.
    attachments: AtomicU32,
    context: RwLock<Option<Arc<Context>>>,
    /// The id of `context`, or 0, for those who must not take its lock.
    context_id: AtomicU64,
    storage: RwLock<Vec<storage::Entry>>,
}

/// One life of a context.
pub struct Context {
    pub handle: CUcontext,
    pub id: u64,
    pub device: &'static Device,
    pub queues: Queues,
    pub services: Services,
    pub limits: Mutex<Limits>,
    /// The ids of the contexts whose memory this one may use.
    pub peers: Mutex<HashSet<u64>>,
    /// The handles that end with the context.
    pub owner: Owner,
}

/// The last release that changed what a context is.
const API_VERSION: u32 = 3020;

static CELLS: Table<ContextCell> = Table::new();

impl Object for ContextCell {
    type Handle = CUcontext;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_CONTEXT.into()
    }

    fn close(&self) {
        self.deactivate();
    }
}

pub fn get(handle: CUcontext) -> Result<Arc<Context>> {
    CELLS.get(handle)?.context()
}

/// For the calls in which null means the current context.
pub fn get_or_current(handle: CUcontext) -> Result<Arc<Context>> {
    cell_or_current(handle)?.context()
}

fn cell_or_current(handle: CUcontext) -> Result<Arc<ContextCell>> {
    if handle == CUcontext::NULL { current_cell() } else { CELLS.get(handle) }
}

/// At most one way of scheduling, and no flag that is unknown.
fn check_flags(flags: u32) -> Result {
    require(flags & !CU_CTX_FLAGS_MASK == 0 && (flags & CU_CTX_SCHED_MASK).count_ones() <= 1)
}

impl ContextCell {
    fn new(handle: CUcontext, device: &'static Device, flags: u32) -> Self {
        Self {
            handle,
            device,
            is_primary: false,
            api_version: API_VERSION,
            flags: AtomicU32::new(flags),
            attachments: AtomicU32::new(0),
            context: RwLock::default(),
            context_id: AtomicU64::new(0),
            storage: RwLock::default(),
        }
    }

    /// The context, if it is alive and no kernel has faulted.
    #[inline]
    fn context(&self) -> Result<Arc<Context>> {
        let context = self.context.read().clone().ok_or(CUDA_ERROR_CONTEXT_IS_DESTROYED)?;
        self.device.fault.check()?;
        Ok(context)
    }

    fn is_active(&self) -> bool {
        self.context.read().is_some()
    }

    fn flags(&self) -> u32 {
        self.flags.load(Ordering::Relaxed)
    }

    fn activate(&self) -> Result {
        self.device.fault.check()?;
        let mut slot = self.context.write();
        if slot.is_none() {
            let context = Arc::new(Context {
                handle: self.handle,
                id: unique_id(),
                device: self.device,
                queues: Queues::new(self.device),
                services: Services::default(),
                limits: Mutex::new(Limits::new(self.device)?),
                peers: Mutex::default(),
                owner: Owner::default(),
            });
            self.device.contexts.write().push(context.clone());
            self.context_id.store(context.id, Ordering::Relaxed);
            *slot = Some(context);
        }
        Ok(())
    }

    fn deactivate(&self) {
        storage::clear(self);
        let context = self.context.write().take().inspect(|_| self.context_id.store(0, Ordering::Relaxed));
        if let Some(context) = context {
            context.end();
            thread::with(ThreadState::forget_ended_contexts);
            drop(context);
            self.device.tidy_if_unused();
        }
    }
}

impl Context {
    pub fn has_ended(&self) -> bool {
        self.owner.has_ended()
    }

    pub fn synchronize(&self) -> Result {
        capture::forbid_in(self)?;
        self.queues.wait()?;
        self.after_wait()
    }

    /// What follows every wait of the program's: the kernels' output and faults, and the trimming of pools.
    pub fn after_wait(&self) -> Result {
        self.device.pools.release_surplus(self.device);
        self.collect_reports()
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
    fn end(&self) {
        if let Err(error) = self.queues.wait().and_then(|()| self.collect_reports()) {
            error.report("ending a context");
        }
        capture::abort(|origin| origin.context.id == self.id);
        self.owner.end();
        memory::free_all_of(self);
        self.queues.clear();
        self.device.contexts.write().retain(|other| other.id != self.id);
    }
}
