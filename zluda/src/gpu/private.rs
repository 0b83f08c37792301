//! Device memory that the driver keeps for itself.

use hip::DeviceArray;

use super::device::Gpu;
use crate::prelude::*;

/// Device memory of the driver's. Dropping it does not wait, so work that uses it must be complete by then.
pub struct Private {
    array: DeviceArray<u8>,
    stream: &'static hip::Stream,
    pinned: &'static Arc<hip::CachingAllocator>,
}

impl Private {
    /// The contents are not set.
    pub fn new(device: &'static Gpu, size: usize) -> Result<Self> {
        let stream = device.utility_stream()?;
        Ok(Self {
            array: DeviceArray::new(device.allocators.for_size(size), &[size])?,
            stream,
            pinned: &device.allocators.pinned,
        })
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
        // Within a copy from pageable memory HIP would wait itself, and never return after a fault.
        let staged = DeviceArray::new(self.pinned, &[bytes.len()])?;
        staged.write_in_place(bytes)?;
        self.array.view(offset, &[bytes.len()])?.copy_from(&staged, self.stream)?;
        staged.free_on(self.stream)?;
        Ok(self.stream.synchronize()?)
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // If this fails, the array's own drop frees the memory.
        let _ = self.array.clone().free_on(self.stream);
    }
}
