//! A device's allocators.

use std::ops::RangeInclusive;

use hip::{CachingAllocator, MemoryKind};

use crate::prelude::*;

/// The largest request that the cache serves. Beyond it, HIP's own cost is small beside the use of the memory.
const SMALL: usize = 1 << 20;
const PADDING: RangeInclusive<usize> = 256..=64 << 10;
const NVIDIA_PAGE: usize = 2 << 20;
const DEVICE_CACHE: usize = 64 << 20;
/// Freeing waits for the whole device, so it has room for the pieces of pageable copies in every size.
const PINNED_CACHE: usize = 64 << 20;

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

    /// The size to allocate for the program. NVIDIA's driver maps memory in pages of 2 MiB, so there a kernel can read a
    /// little past the end of an allocation, and programs that do are in use.
    pub fn padded(&self, size: usize) -> usize {
        let padding = (size / 8).clamp(*PADDING.start(), *PADDING.end());
        let page_end = size.checked_next_multiple_of(NVIDIA_PAGE).filter(|_| !self.are_exact);
        page_end.map_or(size, |page_end| page_end.min(size.saturating_add(padding)))
    }

    /// Device memory that an allocation would get back.
    pub fn cached(&self) -> usize {
        self.small.usage().cached + self.large.usage().cached
    }

    pub fn flush(&self) {
        [&self.small, &self.large, &self.pinned].iter().for_each(|allocator| allocator.flush());
    }
}
