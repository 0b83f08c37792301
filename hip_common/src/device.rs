//! A GPU, and what HIP says about it.

use std::ffi::CStr;

use crate::{Result, sys};

/// One of HIP's devices. Every object remembers its device, so callers never select one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    pub(crate) ordinal: i32,
    is_only: bool,
}

macro_rules! attributes {
    ($($name:ident = $value:literal,)*) => {
        /// A `hipDeviceAttribute_t`.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum Attribute {
            $($name = $value,)*
        }

        #[cfg(test)]
        pub const ATTRIBUTES: &[Attribute] = &[$(Attribute::$name),*];
    };
}

attributes! {
    EccEnabled = 0,
    CanUseHostPointerForRegisteredMem = 4,
    ClockRate = 5,
    CooperativeLaunch = 10,
    HostNativeAtomicSupported = 15,
    Integrated = 16,
    L2CacheSize = 19,
    ManagedMemory = 24,
    MaxThreadsPerMultiProcessor = 57,
    MemoryBusWidth = 59,
    MemoryClockRate = 60,
    MultiprocessorCount = 63,
    PciBusId = 67,
    PciDeviceId = 68,
    PciDomainID = 69,
    MaxSharedMemoryPerBlock = 74,
    WarpSize = 87,
    VirtualMemoryManagementSupported = 89,
}

impl Device {
    pub(crate) fn all(count: i32) -> Vec<Self> {
        (0..count).map(|ordinal| Self { ordinal, is_only: count == 1 }).collect()
    }

    /// Makes this the calling thread's device, which most of HIP's functions go by.
    #[inline]
    pub fn select(self) -> Result<()> {
        // SAFETY: the ordinal is HIP's.
        if self.is_only { Ok(()) } else { unsafe { call!(hipSetDevice(self.ordinal)) } }
    }

    pub fn attribute(self, attribute: Attribute) -> Result<i32> {
        // SAFETY: the result is an `int`.
        unsafe { query!(hipDeviceGetAttribute(attribute as u32, self.ordinal)) }
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0; 256];
        // SAFETY: the buffer is longer than the length given.
        unsafe { call!(hipDeviceGetName(name.as_mut_ptr(), 255, self.ordinal)) }?;
        Ok(text(&name))
    }

    /// The processor and its features: `gfx90a:sramecc+:xnack-`.
    pub fn architecture(self) -> Result<String> {
        // SAFETY: the structure has HIP's size, and any bytes are valid in it.
        let properties = unsafe { query!(hipGetDevicePropertiesR0600(self.ordinal)) }?;
        Ok(text(&properties.gcnArchName))
    }

    /// The identity and the node mask by which Windows knows the device.
    pub fn luid(self) -> Result<([u8; 8], u32)> {
        // SAFETY: the structure has HIP's size, and any bytes are valid in it.
        let properties = unsafe { query!(hipGetDevicePropertiesR0600(self.ordinal)) }?;
        Ok((properties.luid, properties.luidDeviceNodeMask))
    }

    pub fn total_memory(self) -> Result<usize> {
        // SAFETY: the result is a `size_t`.
        unsafe { query!(hipDeviceTotalMem(self.ordinal)) }
    }

    pub fn free_memory(self) -> Result<usize> {
        self.select()?;
        let mut total = 0;
        // SAFETY: both results are `size_t`.
        unsafe { query!(hipMemGetInfo(&mut total)) }
    }

    pub fn can_access(self, peer: Device) -> Result<bool> {
        // SAFETY: the result is an `int`.
        Ok(unsafe { query!(hipDeviceCanAccessPeer(self.ordinal, peer.ordinal)) }? != 0)
    }

    pub fn has_atomics_to(self, peer: Device) -> Result<bool> {
        let attribute = sys::hipDevP2PAttrNativeAtomicSupported;
        // SAFETY: the result is an `int`.
        Ok(unsafe { query!(hipDeviceGetP2PAttribute(attribute, self.ordinal, peer.ordinal)) }? != 0)
    }

    /// Lets this device's kernels reach the peer's memory from now on.
    pub fn enable_access(self, peer: Device) -> Result<()> {
        self.select()?;
        // SAFETY: the call takes no pointer.
        match unsafe { call!(hipDeviceEnablePeerAccess(peer.ordinal, 0)) } {
            Err(error) if error.status() == Some(sys::hipErrorPeerAccessAlreadyEnabled) => Ok(()),
            result => result,
        }
    }

    /// Keeps the peer's later allocations from this device's kernels. HIP leaves the earlier ones in reach.
    pub fn disable_access(self, peer: Device) -> Result<()> {
        self.select()?;
        // SAFETY: the call takes no pointer.
        unsafe { call!(hipDeviceDisablePeerAccess(peer.ordinal)) }
    }

    /// The domain, bus and device number.
    pub fn pci(self) -> Result<[u32; 3]> {
        let number = |attribute| self.attribute(attribute).map(|value| value as u32);
        Ok([number(Attribute::PciDomainID)?, number(Attribute::PciBusId)?, number(Attribute::PciDeviceId)?])
    }
}

fn text(bytes: &[u8]) -> String {
    CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
}
