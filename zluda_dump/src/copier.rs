//! Reading memory in the middle of a program's work.
//!
//! It waits for the launch's stream, never the context, and copies on a stream of ours in relaxed capture mode. So a
//! capture on another stream is not spoilt.

use std::time::{Duration, Instant};

use cuda_types::*;
use dump::driver::Driver;
use dump::{Error, query};

/// The thread, set up to copy beside one of the program's streams. Dropping it puts the thread back as it was.
pub struct Copier {
    driver: &'static Driver,
    beside: CUstream,
    /// Ours, for the copies.
    pub stream: CUstream,
    capture_mode: CUstreamCaptureMode,
}

impl Copier {
    pub fn new(driver: &'static Driver, beside: CUstream) -> Result<Copier, Error> {
        // SAFETY: the outputs are valid.
        unsafe {
            driver.cuCtxPushCurrent_v2(query!(driver, cuStreamGetCtx(beside))?)?;
            let mut copier =
                Copier { driver, beside, stream: CUstream::NULL, capture_mode: CU_STREAM_CAPTURE_MODE_RELAXED };
            driver.cuThreadExchangeStreamCaptureMode(&mut copier.capture_mode)?;
            driver.cuStreamCreate(&mut copier.stream, CU_STREAM_NON_BLOCKING)?;
            Ok(copier)
        }
    }

    /// Gives whether the program's stream became idle in time.
    pub fn wait(&self, patience: Duration) -> Result<bool, Error> {
        let start = Instant::now();
        loop {
            // SAFETY: it takes only a handle.
            match unsafe { self.driver.cuStreamQuery(self.beside) } {
                Err(Error::Cuda { result: CUDA_ERROR_NOT_READY, .. }) if start.elapsed() < patience => {
                    std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(10)));
                }
                Err(Error::Cuda { result: CUDA_ERROR_NOT_READY, .. }) => return Ok(false),
                result => return result.map(|()| true),
            }
        }
    }
}

impl Drop for Copier {
    fn drop(&mut self) {
        // SAFETY: the outputs are valid. After a fault the calls may fail, and nothing more can be done then.
        unsafe {
            if self.stream != CUstream::NULL {
                let _ = self.driver.cuStreamDestroy_v2(self.stream);
            }
            let _ = self.driver.cuThreadExchangeStreamCaptureMode(&mut self.capture_mode);
            let _ = self.driver.cuCtxPopCurrent_v2(&mut CUcontext::default());
        }
    }
}
