//! The record by which the CUDA runtime names a module's containers.

use crate::{Error, bytes_at};

/// A wrapper's addresses. The caller, who knows whose memory they name, follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// Version 1: one translation unit.
    Single { container: u64 },
    /// Version 2: separately compiled code. `linked` holds only NVIDIA's machine code. `units` is a null-terminated
    /// array of container addresses, whose PTX is to be linked into one module.
    Linked { linked: u64, units: u64 },
}

impl Wrapper {
    pub const SIZE: usize = 24;
    pub(crate) const MAGIC: u32 = 0x4662_43b1;

    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let what = "fatbin wrapper";
        let word = |offset| bytes_at(bytes, offset).map(u32::from_le_bytes).ok_or(Error::Truncated { what });
        let address = |offset| bytes_at(bytes, offset).map(u64::from_le_bytes).ok_or(Error::Truncated { what });
        match (word(0)?, word(4)?) {
            (Self::MAGIC, 1) => Ok(Wrapper::Single { container: address(8)? }),
            (Self::MAGIC, 2) => Ok(Wrapper::Linked { linked: address(8)?, units: address(16)? }),
            (Self::MAGIC, version) => Err(Error::UnknownVersion { what, version }),
            (found, _) => Err(Error::BadMagic { what, found }),
        }
    }

    pub fn version(&self) -> u32 {
        match self {
            Wrapper::Single { .. } => 1,
            Wrapper::Linked { .. } => 2,
        }
    }
}
