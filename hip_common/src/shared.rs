//! Words that the host and kernels use at once.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::{Buffer, CachingAllocator, Error, Pattern, Result, Span};

/// An array in host memory that kernels see too. Work that uses it must be complete when it is dropped.
#[derive(Debug)]
pub struct Shared(Buffer);

impl Shared {
    /// The allocator is one of pinned memory.
    pub fn zeroed(allocator: &Arc<CachingAllocator>, count: usize) -> Result<Self> {
        let buffer = allocator.allocate(count.checked_mul(size_of::<u64>()).ok_or(Error::OUT_OF_MEMORY)?)?;
        buffer.on_host()?.fill(Pattern::U8(0));
        buffer.release_now();
        Ok(Self(buffer))
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }

    pub fn span(&self) -> Span<'_> {
        self.0.span()
    }
}

impl Deref for Shared {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the buffer is host memory, HIP aligns its allocations, and any bytes are valid atomics.
        unsafe { std::slice::from_raw_parts(self.address() as *const AtomicU64, self.0.size() / size_of::<u64>()) }
    }
}
