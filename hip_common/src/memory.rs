//! Single allocations of HIP's, and host or foreign memory that the GPU has been given access to.

use crate::{Device, Error, IpcHandle, Result, allocator, sys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// Page-locked host memory that every device reaches at the same address, coherently.
    Pinned,
    /// One address on the host and on every device, coherently. Without kernel support HIP makes it pinned memory.
    Managed,
}

/// One allocation. Dropping it waits for all work on the device.
#[derive(Debug)]
pub(crate) struct Block {
    pub address: u64,
    pub size: usize,
    pub kind: MemoryKind,
    device: Device,
}

impl Block {
    pub fn new(device: Device, kind: MemoryKind, size: usize) -> Result<Self> {
        // HIP rounds sizes up without a check.
        if size > 1 << 56 {
            return Err(Error::OUT_OF_MEMORY);
        }
        let pinned = sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
        let address = allocator::flushing_on_shortage(|| {
            device.select()?;
            // SAFETY: the result is an address.
            unsafe {
                match kind {
                    MemoryKind::Device => query!(hipMalloc(size)),
                    MemoryKind::Pinned => query!(hipHostMalloc(size, pinned)),
                    MemoryKind::Managed => query!(hipMallocManaged(size, sys::hipMemAttachGlobal)),
                }
            }
        })?;
        Ok(Self { address, size, kind, device })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the block, and HIP waits for queued work.
        unsafe {
            match self.kind {
                MemoryKind::Pinned => release!(hipHostFree(self.address)),
                MemoryKind::Managed => release!(hipFree(self.address)),
                MemoryKind::Device => release!(on self.device, hipFree(self.address)),
            }
        }
    }
}

/// Host memory that stays page-locked until this is dropped.
#[derive(Debug)]
pub struct Registration {
    host_address: u64,
    device_address: u64,
}

impl Registration {
    /// # Safety
    /// The range stays mapped, and is not registered a second time, until the result is dropped.
    pub unsafe fn new(device: Device, host_address: u64, size: usize) -> Result<Self> {
        device.select()?;
        let flags = sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
        // SAFETY: the caller's contract.
        unsafe { call!(hipHostRegister(host_address, size, flags)) }?;
        let mut registration = Self { host_address, device_address: 0 };
        // SAFETY: the result is an address.
        registration.device_address = unsafe { query!(hipHostGetDevicePointer(host_address, 0)) }?;
        Ok(registration)
    }

    /// Where kernels find the memory.
    pub fn device_address(&self) -> u64 {
        self.device_address
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the range is registered.
        unsafe { release!(hipHostUnregister(self.host_address)) }
    }
}

/// A buffer of another process.
#[derive(Debug)]
pub struct Imported {
    address: u64,
}

impl Imported {
    /// # Safety
    /// `handle` came from [`crate::Buffer::export`].
    pub unsafe fn open(device: Device, handle: IpcHandle) -> Result<Self> {
        device.select()?;
        // SAFETY: the caller's contract.
        let address = unsafe { query!(hipIpcOpenMemHandle(handle, sys::hipIpcMemLazyEnablePeerAccess)) }?;
        Ok(Self { address })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the mapping.
        unsafe { release!(hipIpcCloseMemHandle(self.address)) }
    }
}

/// Passes on a hint about managed memory. `advice` is a `hipMemoryAdvise`; `place` is a device or the host.
pub fn advise(address: u64, size: usize, advice: u32, place: Option<Device>) -> Result<()> {
    // SAFETY: HIP looks the range up, and its contents do not change.
    unsafe { call!(hipMemAdvise(address, size, advice, place.map_or(-1, |device| device.ordinal))) }
}
