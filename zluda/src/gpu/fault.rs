//! Sticky errors. As on NVIDIA's driver, a kernel's fault spoils its device for the rest of the process.
//!
//! A page fault is first only noted. From then on no work reaches HIP, but calls that merely queue work still succeed,
//! as they would on NVIDIA's driver. The next wait or query settles the fault, which makes it every call's answer.

use std::hint::cold_path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hip::Patience;

use crate::prelude::*;

/// How long after another sign of a fault its page fault may be reported.
const REPORT_DELAY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Fault {
    /// The runtime reports a page fault on its own thread, which cannot take the locks that an explanation needs.
    explain: OnceLock<Box<dyn Fn() -> Error + Send + Sync>>,
    error: OnceLock<Error>,
}

/// Whether any device has a fault, noted or settled.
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

    #[inline(always)]
    pub fn has_happened(&self) -> bool {
        ANY.load(Ordering::Relaxed) && (self.explain.get().is_some() || self.error.get().is_some())
    }

    pub fn note_page_fault(&self, explain: impl Fn() -> Error + Send + Sync + 'static) {
        self.explain.get_or_init(|| Box::new(explain));
        ANY.store(true, Ordering::SeqCst);
    }

    /// Makes a noted fault sticky, and gives the sticky error.
    pub fn settle(&self) -> Result {
        if let Some(explain) = self.explain.get() {
            self.raise(explain);
        }
        self.check()
    }

    /// Gives the page fault that is on its way the time to be noted.
    pub fn await_page_fault(&self) {
        let deadline = Instant::now() + REPORT_DELAY;
        let is_over = || Ok::<_, Error>(ANY.load(Ordering::SeqCst) && self.has_happened() || Instant::now() > deadline);
        let _ = Patience::Sleep.until(is_over);
    }

    /// The first fault stays.
    pub fn raise(&self, error: impl FnOnce() -> Error) {
        self.error.get_or_init(error);
        ANY.store(true, Ordering::SeqCst);
    }

    /// Converts HIP's answer to a query.
    pub fn screen<T>(&self, result: hip::Result<T>) -> Result<T> {
        result.map_err(|error| self.explained(error.into()))
    }

    /// Puts the fault itself in the place of HIP's word that there was one.
    pub fn explained(&self, error: Error) -> Error {
        if !error.is_fault_in_hip() {
            return error;
        }
        let is_of_another_device = ANY.load(Ordering::SeqCst) && !self.has_happened();
        if is_of_another_device {
            self.raise(|| Error::new(error.code(), "HIP 7 fails every device once a kernel has faulted on one"));
        }
        self.await_page_fault();
        self.settle().err().unwrap_or_else(|| {
            self.raise(|| error.clone());
            error
        })
    }
}
