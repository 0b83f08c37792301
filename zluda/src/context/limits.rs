//! The limits and preferences of a context.

use super::current;
use crate::device::Device;
use crate::prelude::*;

/// HIP's largest stack for one thread.
const MAX_STACK_SIZE: usize = (128 << 10) - 16;
/// Frames of AMD's calling convention are larger than NVIDIA's, for which programs choose their limit.
const STACK_FACTOR: usize = 4;

#[derive(Clone, Copy)]
pub struct Limits {
    pub printf_size: usize,
    pub heap_size: usize,
    stack_size: usize,
    /// These three are only kept: no AMD GPU has the knob.
    pending_launches: usize,
    fetch_granularity: usize,
    cache_preference: CUfunc_cache,
}

impl Limits {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            printf_size: 8 << 20,
            heap_size: 8 << 20,
            stack_size: provide_stack(device, 1024)?,
            pending_launches: 2048,
            fetch_granularity: 64,
            cache_preference: CU_FUNC_CACHE_PREFER_NONE,
        })
    }
}

fn provide_stack(device: &Device, size: usize) -> Result<usize> {
    if size > MAX_STACK_SIZE {
        let text = format!("a stack of {size} bytes is more than HIP's limit of {MAX_STACK_SIZE}");
        return Err(Error::new(CUDA_ERROR_INVALID_VALUE, text));
    }
    device.grow_stack((size * STACK_FACTOR).min(MAX_STACK_SIZE))?;
    Ok(size.next_multiple_of(16))
}

fn refuse(limit: CUlimit) -> Error {
    if limit < CU_LIMIT_MAX { CUDA_ERROR_UNSUPPORTED_LIMIT } else { CUDA_ERROR_INVALID_VALUE }.into()
}

pub fn cuCtxGetLimit(out: Out<usize>, limit: CUlimit) -> Result {
    let limits = *current()?.limits.lock();
    out.write(match limit {
        CU_LIMIT_STACK_SIZE => limits.stack_size,
        CU_LIMIT_PRINTF_FIFO_SIZE => limits.printf_size,
        CU_LIMIT_MALLOC_HEAP_SIZE => limits.heap_size,
        CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT => limits.pending_launches,
        CU_LIMIT_MAX_L2_FETCH_GRANULARITY => limits.fetch_granularity,
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE => 0,
        other => return Err(refuse(other)),
    })
}

pub fn cuCtxSetLimit(limit: CUlimit, value: usize) -> Result {
    let context = current()?;
    let mut limits = context.limits.lock();
    match limit {
        CU_LIMIT_STACK_SIZE => limits.stack_size = provide_stack(context.device, value)?,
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
        CU_LIMIT_PERSISTING_L2_CACHE_SIZE => require(value == 0)?,
        other => return Err(refuse(other)),
    }
    Ok(())
}

pub fn cuCtxGetCacheConfig(out: Out<CUfunc_cache>) -> Result {
    out.write(current()?.limits.lock().cache_preference)
}

pub fn cuCtxSetCacheConfig(preference: CUfunc_cache) -> Result {
    let context = current()?;
    require(preference.name().is_some())?;
    context.limits.lock().cache_preference = preference;
    Ok(())
}

/// Banks have a fixed size, as on all of NVIDIA's GPUs since 2014.
pub fn cuCtxGetSharedMemConfig(out: Out<CUsharedconfig>) -> Result {
    current()?;
    out.write(CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)
}

pub fn cuCtxSetSharedMemConfig(banks: CUsharedconfig) -> Result {
    current()?;
    require(banks.name().is_some())
}

/// No line of the cache persists, so all are reset already.
pub fn cuCtxResetPersistingL2Cache() -> Result {
    current().map(drop)
}
