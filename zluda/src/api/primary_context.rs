//! Primary context management.

use std::sync::atomic::Ordering;

use super::current;
use crate::context;
use crate::context::{PRIMARIES, check_flags};
use crate::gpu::driver;
use crate::prelude::*;

pub fn cuDevicePrimaryCtxRetain(out: Out<CUcontext>, ordinal: CUdevice) -> Result {
    let device = driver::device(ordinal)?;
    out.check()?;
    out.write(context::retain_primary(device)?.handle)
}

pub fn cuDevicePrimaryCtxRelease_v2(ordinal: CUdevice) -> Result {
    let cell = context::primary(driver::device(ordinal)?)?;
    let mut references = PRIMARIES.of(cell.device).references.lock();
    *references = references.checked_sub(1).ok_or(CUDA_ERROR_INVALID_CONTEXT)?;
    if *references == 0 {
        current::end_context(cell);
    }
    Ok(())
}

/// The references stay.
pub fn cuDevicePrimaryCtxReset_v2(ordinal: CUdevice) -> Result {
    let cell = context::primary(driver::device(ordinal)?)?;
    let _references = PRIMARIES.of(cell.device).references.lock();
    current::end_context(cell);
    cell.flags.store(0, Ordering::Relaxed);
    Ok(())
}

pub use cuDevicePrimaryCtxReset_v2 as cuDevicePrimaryCtxReset;

/// The first version does not mind a release too many.
pub fn cuDevicePrimaryCtxRelease(ordinal: CUdevice) -> Result {
    cuDevicePrimaryCtxRelease_v2(ordinal).or_else(|_| driver::device(ordinal).map(drop))
}

pub fn cuDevicePrimaryCtxGetState(ordinal: CUdevice, flags: Out<u32>, active: Out<i32>) -> Result {
    let cell = context::primary(driver::device(ordinal)?)?;
    flags.write(cell.flags())?;
    active.write(cell.is_active().into())
}

pub fn cuDevicePrimaryCtxSetFlags_v2(ordinal: CUdevice, flags: u32) -> Result {
    let cell = context::primary(driver::device(ordinal)?)?;
    check_flags(flags)?;
    require(flags & CU_CTX_MAP_HOST == 0)?;
    cell.flags.store(flags, Ordering::Relaxed);
    Ok(())
}

pub fn cuDevicePrimaryCtxSetFlags(ordinal: CUdevice, flags: u32) -> Result {
    if context::primary(driver::device(ordinal)?)?.is_active() {
        return Err(CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE.into());
    }
    cuDevicePrimaryCtxSetFlags_v2(ordinal, flags)
}
