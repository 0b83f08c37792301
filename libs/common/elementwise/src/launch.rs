//! From the work of one thread to a launch.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::LazyLock;

use cuda_types::CUkernel;
use parking_lot::Mutex;
use shim::prelude::*;

use crate::thread::{Kernel, NAME};
use crate::{Int, Precision, Thread};

/// The threads of a block. Where the last axis has this size, each row of threads can wait at a barrier.
pub const BLOCK: i64 = 256;

/// Runs a thread for every index within `shape`. Neighbouring threads differ in the last axis.
pub fn for_each(
    stream: Stream,
    shape: &[i64],
    precision: Precision,
    work: impl for<'t> FnOnce(&'t Thread, &[Int<'t>]),
) -> Result {
    let count = count(shape)?;
    if count == 0 {
        return Ok(());
    }
    let kernel = write(shape, precision, work)?;
    let blocks = count.unsigned_abs().div_ceil(BLOCK as u64).try_into().map_err(|_| Kind::InvalidValue)?;
    // SAFETY: the kernel touches only elements of views, whose addresses carry the program's promise.
    unsafe { stream.launch(load(kernel.text)?, blocks, BLOCK as u32, &kernel.parameters) }
}

pub(crate) fn count(shape: &[i64]) -> Result<i64> {
    let count = shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size >= 0));
    Ok(count.ok_or(Kind::InvalidValue)?)
}

pub(crate) fn write(
    shape: &[i64],
    precision: Precision,
    work: impl for<'t> FnOnce(&'t Thread, &[Int<'t>]),
) -> Result<Kernel> {
    let thread = Thread::new(precision);
    work(&thread, &thread.number(count(shape)?).split(shape));
    thread.finish()
}

fn load(text: String) -> Result<CUkernel> {
    static KERNELS: LazyLock<Mutex<HashMap<String, CUkernel>>> = LazyLock::new(Mutex::default);
    let mut kernels = KERNELS.lock();
    if let Some(&kernel) = kernels.get(&text) {
        return Ok(kernel);
    }
    let code = CString::new(text.as_str()).map_err(|_| Kind::Internal)?;
    let kernel = shim::driver::load_kernel(&code, NAME)?;
    kernels.insert(text, kernel);
    Ok(kernel)
}
