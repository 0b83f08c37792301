//! Context management.

use std::sync::atomic::Ordering;

use super::current;
use crate::context::{API_VERSION, CELLS, ContextCell, GREATEST_PRIORITY, LEAST_PRIORITY, check_flags};
use crate::gpu::driver;
use crate::graph::{record_for_all, synchronize_context, wait_in_all};
use crate::objects::event::Event;
use crate::prelude::*;

fn create(out: Out<CUcontext>, flags: u32, ordinal: CUdevice, api_version: u32) -> Result {
    let device = driver::device(ordinal)?;
    out.check()?;
    check_flags(flags)?;
    let cell = CELLS.insert(|handle| ContextCell { api_version, ..ContextCell::new(handle, device, flags) })?;
    cell.activate().inspect_err(|_| CELLS.discard(cell.handle))?;
    current::push(cell.clone());
    out.write(cell.handle)
}

pub fn cuCtxCreate(out: Out<CUcontext>, flags: u32, ordinal: CUdevice) -> Result {
    create(out, flags, ordinal, 3010)
}

pub fn cuCtxCreate_v2(out: Out<CUcontext>, flags: u32, ordinal: CUdevice) -> Result {
    create(out, flags, ordinal, API_VERSION)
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
    let cell = CELLS.get(handle)?;
    if cell.is_primary || cell.green.is_some() {
        return Err(CUDA_ERROR_INVALID_CONTEXT.into());
    }
    CELLS.remove(handle)?;
    current::end_context(&cell);
    if current::is_top(handle) {
        current::pop();
    }
    Ok(())
}

pub use cuCtxDestroy_v2 as cuCtxDestroy;

pub fn cuCtxSynchronize_v2(handle: CUcontext) -> Result {
    let (context, queues) = current::cell_or_current(handle)?.context_and_queues()?;
    synchronize_context(&context, &queues)
}

pub fn cuCtxSynchronize() -> Result {
    cuCtxSynchronize_v2(CUcontext::NULL)
}

pub fn cuCtxGetDevice_v2(out: Out<CUdevice>, handle: CUcontext) -> Result {
    out.write(current::cell_or_current(handle)?.device.ordinal)
}

pub fn cuCtxGetDevice(out: Out<CUdevice>) -> Result {
    cuCtxGetDevice_v2(out, CUcontext::NULL)
}

pub fn cuCtxGetId(handle: CUcontext, out: Out<u64>) -> Result {
    let (context, queues) = current::cell_or_current(handle)?.context_and_queues()?;
    out.write(if queues.green.is_some() { queues.id } else { context.id })
}

pub fn cuCtxGetApiVersion(handle: CUcontext, out: Out<u32>) -> Result {
    out.write(current::cell_or_current(handle)?.api_version)
}

pub fn cuCtxGetFlags(out: Out<u32>) -> Result {
    let cell = current::cell()?;
    out.write(cell.flags() | if cell.is_primary || cell.green.is_some() { CU_CTX_MAP_HOST } else { 0 })
}

/// `CU_CTX_MAP_HOST` stays as the context was created.
pub fn cuCtxSetFlags(flags: u32) -> Result {
    let cell = current::cell()?;
    check_flags(flags)?;
    cell.flags.store(flags & !CU_CTX_MAP_HOST | cell.flags() & CU_CTX_MAP_HOST, Ordering::Relaxed);
    Ok(())
}

pub fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Result {
    current::context()?;
    least.offer(LEAST_PRIORITY);
    greatest.offer(GREATEST_PRIORITY);
    Ok(())
}

/// A context always has all of the multiprocessors.
pub fn cuCtxGetExecAffinity(out: Out<CUexecAffinityParam>, kind: CUexecAffinityType) -> Result {
    let smCount = CUexecAffinitySmCount { val: current::context()?.device.multiprocessors };
    if kind != CU_EXEC_AFFINITY_TYPE_SM_COUNT {
        return Err(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY.into());
    }
    out.write(CUexecAffinityParam { r#type: kind, param: CUexecAffinityParam_param { smCount } })
}

pub fn cuCtxGetCurrent(out: Out<CUcontext>) -> Result {
    out.write(current::with_top(|cell| cell.handle).unwrap_or_default())
}

pub fn cuCtxSetCurrent(handle: CUcontext) -> Result {
    let cell = (handle != CUcontext::NULL).then(|| CELLS.get(handle)).transpose()?;
    current::pop();
    cell.into_iter().for_each(current::push);
    Ok(())
}

pub fn cuCtxPushCurrent_v2(handle: CUcontext) -> Result {
    require(handle != CUcontext::NULL)?;
    CELLS.get(handle).map(current::push)
}

pub fn cuCtxPopCurrent_v2(out: Out<CUcontext>) -> Result {
    out.offer(current::pop().ok_or(CUDA_ERROR_INVALID_CONTEXT)?.handle);
    Ok(())
}

pub use {cuCtxPopCurrent_v2 as cuCtxPopCurrent, cuCtxPushCurrent_v2 as cuCtxPushCurrent};

fn refuse(limit: CUlimit) -> Error {
    if limit < CU_LIMIT_MAX { CUDA_ERROR_UNSUPPORTED_LIMIT } else { CUDA_ERROR_INVALID_VALUE }.into()
}

pub fn cuCtxGetLimit(out: Out<usize>, limit: CUlimit) -> Result {
    let limits = *current::context()?.limits.lock();
    out.write(limits.get(limit).ok_or_else(|| refuse(limit))?)
}

pub fn cuCtxSetLimit(limit: CUlimit, value: usize) -> Result {
    let context = current::context()?;
    let mut limits = context.limits.lock();
    match limit {
        CU_LIMIT_STACK_SIZE => limits.set_stack_size(context.device, value)?,
        CU_LIMIT_PRINTF_FIFO_SIZE => {
            require(!context.services.has_printed())?;
            limits.printf_size = value.max(64 << 10);
        }
        CU_LIMIT_MALLOC_HEAP_SIZE => {
            require(!context.services.has_heap())?;
            if value > context.device.hip.total_memory()? {
                return Err(CUDA_ERROR_OUT_OF_MEMORY.into());
            }
            limits.heap_size = value;
        }
        CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT => limits.pending_launches = value,
        CU_LIMIT_MAX_L2_FETCH_GRANULARITY => {
            require(value <= 128)?;
            limits.fetch_granularity = value;
        }
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE if value > 0 => {
            return Err(Error::new(
                CUDA_ERROR_INVALID_VALUE,
                "AMD's GPUs cannot set cache aside for persisting lines; use 0",
            ));
        }
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE => {}
        other => return Err(refuse(other)),
    }
    Ok(())
}

pub fn cuCtxGetCacheConfig(out: Out<CUfunc_cache>) -> Result {
    out.write(current::context()?.limits.lock().cache_preference)
}

pub fn cuCtxSetCacheConfig(preference: CUfunc_cache) -> Result {
    let context = current::context()?;
    require(preference.name().is_some())?;
    context.limits.lock().cache_preference = preference;
    Ok(())
}

/// No line of the cache persists, so all are reset already.
pub fn cuCtxResetPersistingL2Cache() -> Result {
    current::context().map(drop)
}

pub fn cuCtxRecordEvent(handle: CUcontext, event: CUevent) -> Result {
    let (context, queues) = CELLS.get(handle)?.context_and_queues()?;
    record_for_all(&*Event::get(event)?, &context, &queues)
}

pub fn cuCtxWaitEvent(handle: CUcontext, event: CUevent) -> Result {
    let (context, queues) = CELLS.get(handle)?.context_and_queues()?;
    wait_in_all(&*Event::get(event)?, &context, &queues)
}
