//! Sharing HIP with ROCm's libraries, which queue work of their own on our streams.

use crate::{Error, Result, Stream, sys};

/// The address of `hipInit`, which tells this HIP from any other in the process.
pub fn identity() -> Result<usize> {
    Ok(sys::api()?.hipInit.ok_or(Error::Missing("hipInit"))? as usize)
}

/// The functions that a stand-in for HIP must have.
pub fn bound_functions() -> impl Iterator<Item = &'static str> {
    sys::Api::SIGNATURES.iter().map(|(name, _)| *name)
}

impl Stream {
    /// The `hipStream_t`. Its device becomes the calling thread's.
    #[inline]
    pub fn lend(&self) -> Result<usize> {
        Ok(self.selected()?.0)
    }
}
