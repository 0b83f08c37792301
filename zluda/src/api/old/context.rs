//! Deprecated context management.

use std::sync::atomic::Ordering;

use crate::api::context::cuCtxDestroy_v2;
use crate::api::current;
use crate::prelude::*;

pub fn cuCtxAttach(out: Out<CUcontext>, flags: u32) -> Result {
    let cell = current::cell()?;
    require(flags == 0)?;
    out.write(cell.handle)?;
    cell.attachments.fetch_add(1, Ordering::Relaxed);
    Ok(())
}

pub fn cuCtxDetach(handle: CUcontext) -> Result {
    let cell = current::cell()?;
    if cell.handle != handle {
        return Err(CUDA_ERROR_INVALID_CONTEXT.into());
    }
    let detached = cell.attachments.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
    detached.map(drop).or_else(|_| cuCtxDestroy_v2(handle))
}

/// Banks have a fixed size, as on all of NVIDIA's GPUs since 2014.
pub fn cuCtxGetSharedMemConfig(out: Out<CUsharedconfig>) -> Result {
    current::context()?;
    out.write(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)
}

pub fn cuCtxSetSharedMemConfig(banks: CUsharedconfig) -> Result {
    current::context()?;
    require(banks.name().is_some())
}
