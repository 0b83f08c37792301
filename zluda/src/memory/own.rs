//! A device's allocators, and the memory that the driver takes from them for itself.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::AtomicU64;

use hip::{CachingAllocator, DeviceArray, MemoryKind};

use super::{Allocation, Backing, index_for_removal};
use crate::device::Device;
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

/// Device memory of the driver's. Dropping it does not wait, so work that uses it must be complete by then.
pub struct Private {
    array: DeviceArray<u8>,
    stream: &'static hip::Stream,
}

impl Private {
    /// The contents are not set.
    pub fn new(device: &'static Device, size: usize) -> Result<Self> {
        let stream = device.utility_stream()?;
        Ok(Self { array: DeviceArray::new(device.allocators.for_size(size), &[size])?, stream })
    }

    pub fn address(&self) -> u64 {
        self.array.address()
    }

    /// Zeroes the first bytes before it returns, without waiting for any stream of the program's.
    pub fn clear(&self, size: usize) -> Result {
        self.array.rows(0..size)?.fill(0, self.stream)?;
        Ok(self.stream.synchronize()?)
    }

    /// Writes before it returns, without waiting for any stream of the program's.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        Ok(self.array.view(offset, &[bytes.len()])?.copy_from_host(bytes, self.stream)?)
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // If this fails, the array's own drop frees the memory.
        let _ = self.array.clone().free_on(self.stream);
    }
}

/// A type that the host and kernels may use at once.
///
/// # Safety
/// It consists of atomic integers.
pub unsafe trait Atomic: Sync {}

// SAFETY: it is one.
unsafe impl Atomic for AtomicU64 {}
// SAFETY: all of its fields are.
unsafe impl Atomic for ptx::abi::Services {}

/// An array in host memory that kernels see too. Work that uses it must be complete when it is dropped.
pub struct Shared<T> {
    buffer: hip::Buffer,
    element: PhantomData<T>,
}

impl<T: Atomic> Shared<T> {
    pub fn zeroed(device: &Device, count: usize) -> Result<Self> {
        let size = count.checked_mul(size_of::<T>()).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
        let buffer = device.allocators.pinned.allocate(size)?;
        // SAFETY: the buffer is host memory of this size, which nothing else uses.
        unsafe { std::ptr::write_bytes(buffer.address() as *mut u8, 0, size) };
        buffer.release_now();
        Ok(Self { buffer, element: PhantomData })
    }

    pub fn address(&self) -> u64 {
        self.buffer.address()
    }
}

impl<T: Atomic> Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: HIP aligns its allocations, and any bytes are valid atomics.
        unsafe { std::slice::from_raw_parts(self.address() as *const T, self.buffer.size() / size_of::<T>()) }
    }
}

/// Lets the program use a range that something else owns, until this is dropped.
pub struct Listing(u64);

impl Listing {
    pub fn new(device: &'static Device, address: u64, size: usize, backing: Backing) -> Self {
        Self(Allocation::list(device, address, size, backing))
    }

    pub fn in_context(context: Arc<crate::context::Context>, address: u64, size: usize, backing: Backing) -> Self {
        Self(Allocation::list_in(context, address, size, backing))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let _removed = index_for_removal().remove(&self.0);
    }
}
