//! How a call to HIP fails.

use crate::sys;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// `status` is a `hipError_t`.
    #[error("{call} failed with HIP error {status}")]
    Status { call: &'static str, status: u32 },
    #[error("this HIP has no {0}; install a newer ROCm")]
    Missing(&'static str),
    /// HIP is not loaded yet, or [`crate::shut_down`] was called.
    #[error("HIP is not available")]
    Unavailable,
    /// [`crate::Device::mark_stopped`] was called.
    #[error("a fault has stopped the GPU")]
    Stopped,
    /// A range, shape or size does not fit the array.
    #[error("the range is outside the array")]
    OutOfRange,
}

impl Error {
    pub(crate) const OUT_OF_MEMORY: Self = Self::Status { call: "hipMalloc", status: sys::hipErrorOutOfMemory };

    /// The `hipError_t`, if HIP gave one.
    pub fn status(self) -> Option<u32> {
        match self {
            Self::Status { status, .. } => Some(status),
            _ => None,
        }
    }

    pub fn is_out_of_memory(self) -> bool {
        self.status() == Some(sys::hipErrorOutOfMemory)
    }
}

/// Turns the result of `hipStreamQuery` or `hipEventQuery` into whether the work is done.
pub(crate) fn readiness(result: Result<()>) -> Result<bool> {
    match result {
        Err(error) if error.status() == Some(sys::hipErrorNotReady) => Ok(false),
        other => other.map(|()| true),
    }
}
