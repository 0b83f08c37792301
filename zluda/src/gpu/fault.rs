//! Sticky errors. As on NVIDIA's driver, a kernel's fault spoils its device for the rest of the process.

use std::hint::cold_path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::prelude::*;

#[derive(Default)]
pub struct Fault {
    /// The runtime reports this on its own thread, which cannot take the driver's locks.
    illegal_address: OnceLock<u64>,
    error: OnceLock<Error>,
}

/// Whether any device has a fault.
static ANY: AtomicBool = AtomicBool::new(false);

impl Fault {
    /// Until any device has a fault, this reads nothing of `self`.
    #[inline(always)]
    pub fn check(&self) -> Result {
        if !ANY.load(Ordering::Relaxed) {
            return Ok(());
        }
        cold_path();
        self.error.get().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// The first fault stays.
    pub fn raise(&self, error: impl FnOnce() -> Error) {
        ANY.store(true, Ordering::Relaxed);
        self.error.get_or_init(error);
    }

    pub fn note_illegal_address(&self, address: u64) {
        self.illegal_address.get_or_init(|| address);
    }

    pub fn illegal_address(&self) -> Option<u64> {
        self.illegal_address.get().copied()
    }

    /// Converts HIP's answer to a wait or a query. HIP 7 reports a kernel's fault in this way.
    pub fn screen<T>(&self, result: hip::Result<T>) -> Result<T> {
        result.map_err(Error::from).inspect_err(|error| {
            if matches!(error.code(), CUDA_ERROR_ILLEGAL_ADDRESS | CUDA_ERROR_LAUNCH_FAILED | CUDA_ERROR_ASSERT) {
                self.raise(|| error.clone());
            }
        })
    }
}
