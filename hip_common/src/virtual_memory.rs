//! Address ranges and device memory as separate things, and the mappings between them.

use std::sync::Arc;

use crate::sys::{self, Raw, hipMemAccessDesc, hipMemAllocationProp, hipMemLocation};
use crate::{Device, Error, Result, allocator, hsa};

/// Addresses with no memory behind them.
#[derive(Debug)]
pub struct Reservation {
    address: u64,
    size: usize,
    /// What HIP has reserved, which includes the padding for alignment.
    whole: (u64, usize),
}

/// Device memory that has no address.
#[derive(Debug)]
pub struct Physical {
    raw: Raw,
    /// Unknown for imported memory.
    size: Option<usize>,
}

/// The whole of a [`Physical`], at some place in a [`Reservation`]. Work that uses it must be complete on drop.
#[derive(Debug)]
pub struct Mapping {
    address: u64,
    size: usize,
    _keeps: (Arc<Reservation>, Arc<Physical>),
}

/// Addresses of its own, in which one [`Physical`] at a time can appear.
#[derive(Debug)]
pub struct Window {
    range: Arc<Reservation>,
    mapping: Option<Mapping>,
}

/// A `hipMemAccessFlags`. HSA numbers its permissions alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None = 0,
    Read = 1,
    ReadWrite = 3,
}

fn location(device: Device) -> hipMemLocation {
    hipMemLocation { r#type: sys::hipMemLocationTypeDevice, id: device.ordinal }
}

fn properties(device: Device, handle_type: u32) -> hipMemAllocationProp {
    hipMemAllocationProp {
        r#type: sys::hipMemAllocationTypePinned,
        requestedHandleType: handle_type,
        location: location(device),
        win32HandleMetaData: 0,
        allocFlags: 0,
    }
}

impl Reservation {
    /// Reserves at `wish` if that is free. `alignment` is a power of two.
    pub fn new(size: usize, alignment: usize, wish: u64) -> Result<Self> {
        let reserve = |padding: usize| {
            let whole = size.checked_add(padding).ok_or(Error::OUT_OF_MEMORY)?;
            // SAFETY: the result is an address.
            let start = unsafe { query!(hipMemAddressReserve(whole, 0, wish, 0)) }?;
            Ok(Self { address: start.next_multiple_of(alignment as u64), size, whole: (start, whole) })
        };
        // HIP ignores the alignment.
        let exact = reserve(0)?;
        if exact.address == exact.whole.0 { Ok(exact) } else { reserve(alignment) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: every mapping keeps its reservation, so none is left.
        unsafe { release!(hipMemAddressFree(self.whole.0, self.whole.1)) }
    }
}

impl Physical {
    pub fn new(device: Device, size: usize) -> Result<Self> {
        Self::create(device, size, 0)
    }

    /// Memory that [`Self::export`] accepts.
    pub fn shareable(device: Device, size: usize) -> Result<Self> {
        Self::create(device, size, sys::hipMemHandleTypePosixFileDescriptor)
    }

    fn create(device: Device, size: usize, handle_type: u32) -> Result<Self> {
        allocator::flushing_on_shortage(|| {
            device.select()?;
            // SAFETY: the result is a handle.
            let raw = unsafe { query!(hipMemCreate(size, &properties(device, handle_type), 0)) }?;
            Ok(Self { raw, size: Some(size) })
        })
    }

    /// A file descriptor, which the caller closes.
    pub fn export(&self) -> Result<i32> {
        let kind = sys::hipMemHandleTypePosixFileDescriptor;
        // SAFETY: the result is an `int`.
        unsafe { query!(hipMemExportToShareableHandle(self.raw, kind, 0)) }
    }

    pub fn import(device: Device, descriptor: i32) -> Result<Self> {
        device.select()?;
        let kind = sys::hipMemHandleTypePosixFileDescriptor;
        // Before 7.1, HIP reads the descriptor through the pointer. Since, the pointer is the descriptor, as in CUDA.
        let by_value = crate::load().is_ok_and(|runtime| runtime.version >= (7, 1));
        let argument = if by_value { descriptor as usize } else { &raw const descriptor as usize };
        // SAFETY: the argument is what this HIP expects.
        Ok(Self { size: None, raw: unsafe { query!(hipMemImportFromShareableHandle(argument, kind)) }? })
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: every mapping keeps its memory, so none is left.
        unsafe { release!(hipMemRelease(self.raw)) }
    }
}

impl Mapping {
    /// No device has access to a new mapping.
    ///
    /// # Safety
    /// Nothing else is mapped in the range, and `memory` has at least `size` bytes.
    pub unsafe fn new(range: Arc<Reservation>, address: u64, size: usize, memory: Arc<Physical>) -> Result<Self> {
        let offset = address.checked_sub(range.address).ok_or(Error::OutOfRange)?;
        if offset.saturating_add(size as u64) > range.size as u64 {
            return Err(Error::OutOfRange);
        }
        // SAFETY: the caller's contract, and the check above.
        unsafe { call!(hipMemMap(address, size, 0, memory.raw, 0)) }?;
        Ok(Self { address, size, _keeps: (range, memory) })
    }

    pub fn set_access(&self, device: Device, access: Access) -> Result<()> {
        let description = hipMemAccessDesc { location: location(device), flags: access as u32 };
        // SAFETY: the range is mapped.
        match unsafe { call!(hipMemSetAccess(self.address, self.size, &description, 1)) } {
            // HIP 7.1 and 7.2 compare the size with that of the reservation's first mappings, whichever one is meant.
            // Past that check, they only pass the call on to the runtime below.
            Err(error) if error.status() == Some(sys::hipErrorInvalidValue) => {
                hsa::set_access(self.address, self.size, device.pci()?, access as u32).ok_or(error)
            }
            result => result,
        }
    }
}

impl Window {
    pub fn new(size: usize, alignment: usize) -> Result<Self> {
        Ok(Self { range: Arc::new(Reservation::new(size, alignment, 0)?), mapping: None })
    }

    pub fn address(&self) -> u64 {
        self.range.address
    }

    /// The size of what is mapped.
    pub fn mapped_size(&self) -> usize {
        self.mapping.as_ref().map_or(0, |mapping| mapping.size)
    }

    /// Maps all of `memory` at `offset` in place of what was there, for `device` to read and write.
    pub fn map(&mut self, offset: usize, memory: Arc<Physical>, device: Device) -> Result<()> {
        self.unmap();
        let size = memory.size.ok_or(Error::OutOfRange)?;
        // SAFETY: nothing else has the reservation, and the size is the memory's own.
        let mapping = unsafe { Mapping::new(self.range.clone(), self.address() + offset as u64, size, memory) }?;
        self.mapping.insert(mapping).set_access(device, Access::ReadWrite)
    }

    /// Work that uses the memory must be complete.
    pub fn unmap(&mut self) {
        self.mapping = None;
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is mapped.
        unsafe { release!(hipMemUnmap(self.address, self.size)) }
    }
}
