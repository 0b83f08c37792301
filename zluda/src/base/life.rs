//! Whether the driver runs: from `cuInit` until `exit`, and never in the child of a `fork`.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use cuda_types::*;

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Success, or what every call returns once HIP cannot be called any more.
static ENDED: AtomicU32 = AtomicU32::new(CUDA_SUCCESS.0);

#[inline]
pub fn refuse_after_end() -> Result<(), CUresult> {
    match CUresult(ENDED.load(Ordering::Relaxed)) {
        CUDA_SUCCESS if platform::is_exiting() => Err(CUDA_ERROR_DEINITIALIZED),
        CUDA_SUCCESS => Ok(()),
        code => Err(code),
    }
}

pub fn is_running() -> bool {
    HAS_STARTED.load(Ordering::Relaxed) && refuse_after_end().is_ok()
}

pub fn start() {
    HAS_STARTED.store(true, Ordering::Relaxed);
}

/// Every later call returns `code`.
pub fn end(code: CUresult) {
    ENDED.store(code.0, Ordering::Relaxed);
}
