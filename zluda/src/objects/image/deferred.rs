//! The memory of an array that the program maps later, from a physical allocation of its own.

use crate::gpu::Gpu;
use crate::prelude::*;

/// What the size of such an array, and its offset in the allocation, are multiples of.
pub const DEFERRED_ALIGNMENT: usize = 2 << 20;

/// Descriptors hold an array's address before its offset is known, and HIP maps only whole allocations. So the array
/// lies in the middle of a window that has room for any allocation on either side.
pub struct Deferred {
    device: &'static Gpu,
    window: Mutex<hip::Window>,
    /// Where the array starts in the window.
    start: usize,
    pub size: usize,
}

impl Deferred {
    pub fn new(device: &'static Gpu, size: usize) -> Result<Arc<Self>> {
        if !device.has_virtual_memory() {
            return Err(Error::unsupported("without virtual memory management, an array that is mapped later"));
        }
        let start = device.hip.total_memory()?.next_multiple_of(DEFERRED_ALIGNMENT);
        let window = Mutex::new(hip::Window::new(2 * start, DEFERRED_ALIGNMENT)?);
        Ok(Arc::new(Self { device, window, start, size: size.next_multiple_of(DEFERRED_ALIGNMENT) }))
    }

    pub fn address(&self) -> u64 {
        self.window.lock().address() + self.start as u64
    }

    pub fn is_mapped(&self) -> bool {
        self.window.lock().mapped_size() > 0
    }

    /// Puts the array at `offset` of the memory, or nowhere. Work that uses it must be complete.
    pub fn map(&self, place: Option<(Arc<hip::Physical>, usize)>) -> Result {
        let mut window = self.window.lock();
        window.unmap();
        place.map_or(Ok(()), |(memory, offset)| Ok(window.map(self.start - offset, memory, self.device.hip)?))
    }
}
