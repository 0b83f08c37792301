//! Creating, destroying, waiting for and asking about contexts.

use std::sync::atomic::Ordering;

use super::{CELLS, ContextCell, cell_or_current, check_flags, current, current_cell, get_or_current, stack};
use crate::device;
use crate::prelude::*;
use crate::stream::{GREATEST_PRIORITY, LEAST_PRIORITY};

fn create(out: Out<CUcontext>, flags: u32, ordinal: CUdevice, api_version: u32) -> Result {
    let device = device::get(ordinal)?;
    out.check()?;
    check_flags(flags)?;
    let cell = CELLS.insert(|handle| ContextCell { api_version, ..ContextCell::new(handle, device, flags) })?;
    cell.activate().inspect_err(|_| CELLS.discard(cell.handle))?;
    stack::push(cell.clone());
    out.write(cell.handle)
}

pub fn cuCtxCreate(out: Out<CUcontext>, flags: u32, ordinal: CUdevice) -> Result {
    create(out, flags, ordinal, 3010)
}

pub fn cuCtxCreate_v2(out: Out<CUcontext>, flags: u32, ordinal: CUdevice) -> Result {
    create(out, flags, ordinal, super::API_VERSION)
}

pub fn cuCtxCreate_v3(
    out: Out<CUcontext>,
    affinities: Out<CUexecAffinityParam>,
    count: i32,
    flags: u32,
    ordinal: CUdevice,
) -> Result {
    if count > 0 && !affinities.is_null() {
        return Err(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY.into());
    }
    cuCtxCreate_v2(out, flags, ordinal)
}

pub fn cuCtxCreate_v4(out: Out<CUcontext>, options: Out<CUctxCreateParams>, flags: u32, ordinal: CUdevice) -> Result {
    let options = options.optional().unwrap_or_default();
    if !options.cigParams.is_null() {
        return Err(Error::unsupported("a context that is shared with graphics"));
    }
    // SAFETY: it is within the program's argument.
    let affinities = unsafe { Out::new(options.execAffinityParams) };
    cuCtxCreate_v3(out, affinities, options.numExecAffinityParams, flags, ordinal)
}

pub fn cuCtxDestroy_v2(handle: CUcontext) -> Result {
    require(handle != CUcontext::NULL)?;
    if CELLS.get(handle)?.is_primary {
        return Err(CUDA_ERROR_INVALID_CONTEXT.into());
    }
    CELLS.remove(handle)?;
    if stack::is_top(handle) {
        stack::pop();
    }
    Ok(())
}

pub use cuCtxDestroy_v2 as cuCtxDestroy;

pub fn cuCtxAttach(out: Out<CUcontext>, flags: u32) -> Result {
    let cell = current_cell()?;
    require(flags == 0)?;
    out.write(cell.handle)?;
    cell.attachments.fetch_add(1, Ordering::Relaxed);
    Ok(())
}

pub fn cuCtxDetach(handle: CUcontext) -> Result {
    let cell = current_cell()?;
    if cell.handle != handle {
        return Err(CUDA_ERROR_INVALID_CONTEXT.into());
    }
    let detached = cell.attachments.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
    detached.map(drop).or_else(|_| cuCtxDestroy_v2(handle))
}

pub fn cuCtxSynchronize_v2(handle: CUcontext) -> Result {
    get_or_current(handle)?.synchronize()
}

pub fn cuCtxSynchronize() -> Result {
    current()?.synchronize()
}

pub fn cuCtxGetDevice_v2(out: Out<CUdevice>, handle: CUcontext) -> Result {
    out.write(cell_or_current(handle)?.device.ordinal)
}

pub fn cuCtxGetDevice(out: Out<CUdevice>) -> Result {
    cuCtxGetDevice_v2(out, CUcontext::NULL)
}

pub fn cuCtxGetId(handle: CUcontext, out: Out<u64>) -> Result {
    out.write(get_or_current(handle)?.id)
}

pub fn cuCtxGetApiVersion(handle: CUcontext, out: Out<u32>) -> Result {
    out.write(cell_or_current(handle)?.api_version)
}

pub fn cuCtxGetFlags(out: Out<u32>) -> Result {
    let cell = current_cell()?;
    out.write(cell.flags() | if cell.is_primary { CU_CTX_MAP_HOST } else { 0 })
}

/// `CU_CTX_MAP_HOST` stays as the context was created.
pub fn cuCtxSetFlags(flags: u32) -> Result {
    let cell = current_cell()?;
    check_flags(flags)?;
    cell.flags.store(flags & !CU_CTX_MAP_HOST | cell.flags() & CU_CTX_MAP_HOST, Ordering::Relaxed);
    Ok(())
}

pub fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Result {
    current()?;
    least.offer(LEAST_PRIORITY);
    greatest.offer(GREATEST_PRIORITY);
    Ok(())
}

/// A context always has all of the multiprocessors.
pub fn cuCtxGetExecAffinity(out: Out<CUexecAffinityParam>, kind: CUexecAffinityType) -> Result {
    let smCount = CUexecAffinitySmCount { val: current()?.device.multiprocessors };
    if kind != CU_EXEC_AFFINITY_TYPE_SM_COUNT {
        return Err(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY.into());
    }
    out.write(CUexecAffinityParam { r#type: kind, param: CUexecAffinityParam_param { smCount } })
}
