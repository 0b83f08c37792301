//! What a `CUcontext` names, which outlasts the lives of its context.

use std::ffi::CString;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ffi::{Object, Table};
use once_cell::sync::OnceCell;

use super::instance;
use super::instance::Context;
use super::queues::Queues;
use crate::gpu::{Gpu, PerGpu};
use crate::prelude::*;

/// What a `CUcontext` names. A primary context keeps its cell through resets, and a destroyed context can stay on a
/// thread's stack as an empty cell.
pub struct ContextCell {
    pub handle: CUcontext,
    pub device: &'static Gpu,
    pub is_primary: bool,
    pub api_version: u32,
    pub flags: Arc<AtomicU32>,
    /// A green context has these queues of its own. All else is its primary context's.
    pub green: Option<Arc<Queues>>,
    /// `None` while it has the process's.
    pub core_dump: Mutex<Option<CoreDumpSettings>>,
    /// The count of `cuCtxAttach`.
    pub attachments: AtomicU32,
    pub context: RwLock<Option<Arc<Context>>>,
    /// The id of its queues, or 0 without a context, for those who must not take its lock.
    pub queues_id: AtomicU64,
    pub storage: RwLock<Vec<StoredValue>>,
}

/// How a core dump would be written, if there were one.
#[derive(Clone)]
pub struct CoreDumpSettings {
    pub triggers_host: bool,
    pub flags: u32,
    pub file: CString,
    pub pipe: CString,
}

/// Where a CUDA runtime in the process keeps its state for one context.
pub struct StoredValue {
    pub key: usize,
    pub value: usize,
    /// Runs before the context ends, with no lock held.
    pub destructor: Box<dyn FnOnce() + Send + Sync>,
}

/// The primary context: one for each device, shared by all who retain it, with a handle that never changes.
#[derive(Default)]
pub struct Primary {
    cell: OnceCell<Arc<ContextCell>>,
    /// Locked while the context starts or ends.
    pub references: Mutex<u32>,
}

/// The last release that changed what a context is.
pub const API_VERSION: u32 = 3020;

pub static CELLS: Table<ContextCell> = Table::new();

pub static PRIMARIES: PerGpu<Primary> = PerGpu::new();

pub fn get(handle: CUcontext) -> Result<Arc<Context>> {
    CELLS.get(handle)?.context()
}

pub fn primary(device: &'static Gpu) -> Result<&'static ContextCell> {
    let make = |handle| ContextCell { is_primary: true, ..ContextCell::new(handle, device, 0) };
    Ok(PRIMARIES.of(device).cell.get_or_try_init(|| CELLS.insert(make))?)
}

/// Activates the primary context, and counts one more reference to it.
pub fn retain_primary(device: &'static Gpu) -> Result<&'static ContextCell> {
    let cell = primary(device)?;
    let mut references = PRIMARIES.of(device).references.lock();
    cell.activate()?;
    *references += 1;
    Ok(cell)
}

/// At most one way of scheduling, and no flag that is unknown.
pub fn check_flags(flags: u32) -> Result {
    require(flags & !CU_CTX_FLAGS_MASK == 0 && (flags & CU_CTX_SCHED_MASK).count_ones() <= 1)
}

impl Object for ContextCell {
    type Handle = CUcontext;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_CONTEXT.into()
    }
}

impl ContextCell {
    pub fn new(handle: CUcontext, device: &'static Gpu, flags: u32) -> Self {
        Self {
            handle,
            device,
            is_primary: false,
            api_version: API_VERSION,
            flags: Arc::new(flags.into()),
            green: None,
            core_dump: Mutex::default(),
            attachments: AtomicU32::new(0),
            context: RwLock::default(),
            queues_id: AtomicU64::new(0),
            storage: RwLock::default(),
        }
    }

    /// The context, if it is alive and no kernel has faulted.
    #[inline]
    pub fn context(&self) -> Result<Arc<Context>> {
        let context = self.context.read().clone().ok_or(CUDA_ERROR_CONTEXT_IS_DESTROYED)?;
        self.green.as_ref().map_or(Ok(()), |queues| queues.require_open())?;
        self.device.fault.check()?;
        Ok(context)
    }

    /// The context, with the queues that this cell's streams belong to.
    pub fn context_and_queues(&self) -> Result<(Arc<Context>, Arc<Queues>)> {
        let context = self.context()?;
        let queues = self.green.as_ref().unwrap_or(&context.queues).clone();
        Ok((context, queues))
    }

    /// A green context within this one, which is active.
    pub fn add_green(&self, multiprocessors: Vec<u32>) -> Result<Arc<Self>> {
        let context = self.context()?;
        CELLS.insert(|handle| {
            let queues = context.queues.add_green(handle, multiprocessors);
            let (flags, queues_id, context) = (self.flags.clone(), queues.id.into(), RwLock::new(Some(context)));
            Self { flags, queues_id, context, green: Some(queues), ..Self::new(handle, self.device, 0) }
        })
    }

    pub fn is_active(&self) -> bool {
        self.context.read().is_some()
    }

    pub fn flags(&self) -> u32 {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn activate(&self) -> Result {
        self.device.fault.check()?;
        let mut slot = self.context.write();
        if slot.is_none() {
            let context = Context::start(self.handle, self.device, self.flags.clone())?;
            self.queues_id.store(context.queues.id, Ordering::Relaxed);
            *slot = Some(context);
        }
        Ok(())
    }

    /// Ends the context. `release_ended` drops the caller's last references to what it owned.
    pub fn deactivate(&self, release_ended: impl FnOnce()) {
        let stored = std::mem::take(&mut *self.storage.write());
        stored.into_iter().for_each(|value| (value.destructor)());
        let context = self.context.write().take().inspect(|_| self.queues_id.store(0, Ordering::Relaxed));
        if let (Some(context), Some(green)) = (&context, &self.green) {
            // After a fault its work is over too.
            let _ = green.wait();
            context.queues.remove_green(green);
            release_ended();
        } else if let Some(context) = context {
            context.end();
            drop(context);
            release_ended();
            if instance::all_on(self.device).is_empty() {
                self.device.allocators.flush();
            }
        }
    }
}
