//! What a `CUcontext` names, which outlasts the lives of its context.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use ffi::{Object, Table};
use once_cell::sync::OnceCell;

use super::instance;
use super::instance::Context;
use crate::gpu::{Gpu, PerGpu};
use crate::prelude::*;

/// What a `CUcontext` names. A primary context keeps its cell through resets, and a destroyed context can stay on a
/// thread's stack as an empty cell.
pub struct ContextCell {
    pub handle: CUcontext,
    pub device: &'static Gpu,
    pub is_primary: bool,
    pub api_version: u32,
    pub flags: AtomicU32,
    /// The count of `cuCtxAttach`.
    pub attachments: AtomicU32,
    pub context: RwLock<Option<Arc<Context>>>,
    /// The id of `context`, or 0, for those who must not take its lock.
    pub context_id: AtomicU64,
    pub storage: RwLock<Vec<StoredValue>>,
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
            flags: AtomicU32::new(flags),
            attachments: AtomicU32::new(0),
            context: RwLock::default(),
            context_id: AtomicU64::new(0),
            storage: RwLock::default(),
        }
    }

    /// The context, if it is alive and no kernel has faulted.
    #[inline]
    pub fn context(&self) -> Result<Arc<Context>> {
        let context = self.context.read().clone().ok_or(CUDA_ERROR_CONTEXT_IS_DESTROYED)?;
        self.device.fault.check()?;
        Ok(context)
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
            let context = Context::start(self.handle, self.device)?;
            self.context_id.store(context.id, Ordering::Relaxed);
            *slot = Some(context);
        }
        Ok(())
    }

    /// Ends the context. `release_ended` drops the caller's last references to what it owned.
    pub fn deactivate(&self, release_ended: impl FnOnce()) {
        let stored = std::mem::take(&mut *self.storage.write());
        stored.into_iter().for_each(|value| (value.destructor)());
        let context = self.context.write().take().inspect(|_| self.context_id.store(0, Ordering::Relaxed));
        if let Some(context) = context {
            context.end();
            drop(context);
            release_ended();
            if instance::all_on(self.device).is_empty() {
                self.device.tidy();
            }
        }
    }
}
