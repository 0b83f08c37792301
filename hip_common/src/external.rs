//! Memory that a graphics driver has exported.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::fd::AsRawFd;

use crate::sys::{self, Raw};
use crate::{Device, Error, Result};

/// All of a DMA buffer, at an address of its own.
#[derive(Debug)]
pub struct External {
    address: u64,
    size: usize,
    _import: Import,
}

#[derive(Debug)]
struct Import(Raw);

impl External {
    pub fn map(device: Device, mut file: &File) -> Result<Self> {
        let size = file.seek(SeekFrom::End(0)).map_err(|_| Error::OutOfRange)?;
        let (r#type, fd) = (sys::hipExternalMemoryHandleTypeOpaqueFd, file.as_raw_fd());
        let handle =
            sys::hipExternalMemoryHandleDesc { r#type, handle: [fd as u64, 0], size, flags: 0, reserved: [0; 16] };
        // Some releases ignore the offset, so the whole is mapped.
        let whole = sys::hipExternalMemoryBufferDesc { offset: 0, size, flags: 0, reserved: [0; 16] };
        device.select()?;
        // SAFETY: the descriptions are complete, and the file is open.
        let import = Import(unsafe { query!(hipImportExternalMemory(&raw const handle)) }?);
        // SAFETY: as above.
        let address = unsafe { query!(hipExternalMemoryGetMappedBuffer(import.0, &raw const whole)) }?;
        Ok(Self { address, size: size as usize, _import: import })
    }

    /// The address of a part.
    pub fn address_of(&self, offset: usize, size: usize) -> Result<u64> {
        let fits = offset.checked_add(size).is_some_and(|end| end <= self.size);
        fits.then_some(self.address + offset as u64).ok_or(Error::OutOfRange)
    }
}

impl Drop for External {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the mapping.
        unsafe { release!(hipFree(self.address)) }
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the handle.
        unsafe { release!(hipDestroyExternalMemory(self.0)) }
    }
}
