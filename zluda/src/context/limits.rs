//! The limits and preferences of a context.

use crate::gpu::Gpu;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Limits {
    pub printf_size: usize,
    pub heap_size: usize,
    pub stack_size: usize,
    pub pending_launches: usize,
    /// These two are only kept: no AMD GPU has the knob.
    pub fetch_granularity: usize,
    pub cache_preference: CUfunc_cache,
}

impl Limits {
    pub fn new() -> Self {
        Self {
            printf_size: 8 << 20,
            heap_size: 8 << 20,
            stack_size: ptx::Options::DEFAULT_STACK_LIMIT as usize,
            pending_launches: 2048,
            fetch_granularity: 64,
            cache_preference: CU_FUNC_CACHE_PREFER_NONE,
        }
    }

    pub fn get(&self, limit: CUlimit) -> Option<usize> {
        Some(match limit {
            CU_LIMIT_STACK_SIZE => self.stack_size,
            CU_LIMIT_PRINTF_FIFO_SIZE => self.printf_size,
            CU_LIMIT_MALLOC_HEAP_SIZE => self.heap_size,
            CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT => self.pending_launches,
            CU_LIMIT_MAX_L2_FETCH_GRANULARITY => self.fetch_granularity,
            CU_LIMIT_PERSISTING_L2_CACHE_SIZE => 0,
            _ => return None,
        })
    }

    pub fn set_stack_size(&mut self, device: &Gpu, size: usize) -> Result {
        let most = device.options.max_stack_limit();
        if size > most as usize {
            let text = format!("a stack of {size} bytes is more than the {most} that this GPU can give a thread");
            return Err(Error::new(CUDA_ERROR_INVALID_VALUE, text));
        }
        self.stack_size = size.next_multiple_of(16);
        Ok(())
    }

    /// What kernels that use the stack are compiled for, if it is more than the default. It is rounded, so there are few.
    pub fn raised_stack_limit(&self) -> Option<u32> {
        Some((self.stack_size as u32).next_power_of_two()).filter(|limit| *limit > ptx::Options::DEFAULT_STACK_LIMIT)
    }
}
