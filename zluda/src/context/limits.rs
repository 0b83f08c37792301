//! The limits and preferences of a context.

use crate::gpu::Gpu;
use crate::prelude::*;

/// HIP's largest stack for one thread.
const MAX_STACK_SIZE: usize = (128 << 10) - 16;
/// Frames of AMD's calling convention are larger than NVIDIA's, for which programs choose their limit.
const STACK_FACTOR: usize = 4;

#[derive(Clone, Copy)]
pub struct Limits {
    pub printf_size: usize,
    pub heap_size: usize,
    pub stack_size: usize,
    /// These three are only kept: no AMD GPU has the knob.
    pub pending_launches: usize,
    pub fetch_granularity: usize,
    pub cache_preference: CUfunc_cache,
}

impl Limits {
    pub fn new(device: &Gpu) -> Result<Self> {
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

pub fn provide_stack(device: &Gpu, size: usize) -> Result<usize> {
    if size > MAX_STACK_SIZE {
        let text = format!("a stack of {size} bytes is more than HIP's limit of {MAX_STACK_SIZE}");
        return Err(Error::new(CUDA_ERROR_INVALID_VALUE, text));
    }
    device.grow_stack((size * STACK_FACTOR).min(MAX_STACK_SIZE))?;
    Ok(size.next_multiple_of(16))
}
