//! The primary context: one for each device, shared by all who retain it, with a handle that never changes.

use std::sync::atomic::Ordering;

use once_cell::sync::OnceCell;

use super::{CELLS, ContextCell, check_flags};
use crate::device::{self, Device};
use crate::prelude::*;

#[derive(Default)]
pub struct Primary {
    cell: OnceCell<Arc<ContextCell>>,
    /// Locked while the context starts or ends.
    references: Mutex<u32>,
}

pub fn cell(device: &'static Device) -> Result<&'static ContextCell> {
    let make = |handle| ContextCell { is_primary: true, ..ContextCell::new(handle, device, 0) };
    Ok(device.primary.cell.get_or_try_init(|| CELLS.insert(make))?)
}

pub fn cuDevicePrimaryCtxRetain(out: Out<CUcontext>, ordinal: CUdevice) -> Result {
    let cell = cell(device::get(ordinal)?)?;
    out.check()?;
    let mut references = cell.device.primary.references.lock();
    cell.activate()?;
    *references += 1;
    out.write(cell.handle)
}

pub fn cuDevicePrimaryCtxRelease_v2(ordinal: CUdevice) -> Result {
    let cell = cell(device::get(ordinal)?)?;
    let mut references = cell.device.primary.references.lock();
    *references = references.checked_sub(1).ok_or(CUDA_ERROR_INVALID_CONTEXT)?;
    if *references == 0 {
        cell.deactivate();
    }
    Ok(())
}

/// The references stay.
pub fn cuDevicePrimaryCtxReset_v2(ordinal: CUdevice) -> Result {
    let cell = cell(device::get(ordinal)?)?;
    let _references = cell.device.primary.references.lock();
    cell.deactivate();
    cell.flags.store(0, Ordering::Relaxed);
    Ok(())
}

pub use cuDevicePrimaryCtxReset_v2 as cuDevicePrimaryCtxReset;

/// The first version does not mind a release too many.
pub fn cuDevicePrimaryCtxRelease(ordinal: CUdevice) -> Result {
    cuDevicePrimaryCtxRelease_v2(ordinal).or_else(|_| device::get(ordinal).map(drop))
}

pub fn cuDevicePrimaryCtxGetState(ordinal: CUdevice, flags: Out<u32>, active: Out<i32>) -> Result {
    let cell = cell(device::get(ordinal)?)?;
    flags.write(cell.flags())?;
    active.write(cell.is_active().into())
}

pub fn cuDevicePrimaryCtxSetFlags_v2(ordinal: CUdevice, flags: u32) -> Result {
    let cell = cell(device::get(ordinal)?)?;
    check_flags(flags)?;
    require(flags & CU_CTX_MAP_HOST == 0)?;
    cell.flags.store(flags, Ordering::Relaxed);
    Ok(())
}

pub fn cuDevicePrimaryCtxSetFlags(ordinal: CUdevice, flags: u32) -> Result {
    if cell(device::get(ordinal)?)?.is_active() {
        return Err(CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE.into());
    }
    cuDevicePrimaryCtxSetFlags_v2(ordinal, flags)
}
