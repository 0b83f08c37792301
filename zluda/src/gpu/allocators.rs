//! A device's allocators.

use hip::{CachingAllocator, MemoryKind};

use crate::prelude::*;

/// The largest request that the cache serves. Beyond it, HIP's own cost is small beside the use of the memory.
const SMALL: usize = 1 << 20;
const DEVICE_CACHE: usize = 64 << 20;
const PINNED_CACHE: usize = 16 << 20;

pub struct Allocators {
    small: Arc<CachingAllocator>,
    large: Arc<CachingAllocator>,
    /// Host memory for the driver's own use.
    pub pinned: Arc<CachingAllocator>,
    /// Whether the program's allocations must have their exact size and be really freed, for the sanitizer to judge.
    pub are_exact: bool,
}

impl Allocators {
    pub fn caching(device: hip::Device) -> Self {
        let small = CachingAllocator::new(device, MemoryKind::Device, DEVICE_CACHE);
        Self { small, are_exact: false, ..Self::exact(device) }
    }

    pub fn exact(device: hip::Device) -> Self {
        Self {
            small: CachingAllocator::new(device, MemoryKind::Device, 0),
            large: CachingAllocator::new(device, MemoryKind::Device, 0),
            pinned: CachingAllocator::new(device, MemoryKind::Pinned, PINNED_CACHE),
            are_exact: true,
        }
    }

    pub fn for_size(&self, size: usize) -> &Arc<CachingAllocator> {
        if size <= SMALL { &self.small } else { &self.large }
    }

    /// Device memory that an allocation would get back.
    pub fn cached(&self) -> usize {
        self.small.usage().cached + self.large.usage().cached
    }

    pub fn flush(&self) {
        [&self.small, &self.large, &self.pinned].iter().for_each(|allocator| allocator.flush());
    }
}
