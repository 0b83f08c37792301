//! Sharing HIP with ROCm's libraries, which queue work of their own on our streams.

use crate::{Error, Result, Stream, sys};

/// The address of `hipInit`, which tells this HIP from any other in the process.
pub fn identity() -> Result<usize> {
    Ok(sys::api()?.hipInit.ok_or(Error::Missing("hipInit"))? as usize)
}

impl Stream {
    /// The `hipStream_t`. Its device becomes the calling thread's.
    #[inline]
    pub fn lend(&self) -> Result<usize> {
        Ok(self.selected()?.0)
    }
}
