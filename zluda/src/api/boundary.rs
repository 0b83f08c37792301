//! The one place that catches a panic, checks that the driver runs, and turns an error into a log line and a code.
//!
//! It is inlined into each export. HIP's calls go deeper than the processor's stack of return addresses, so each
//! frame of ours above them would cost a mispredicted return.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{current, thread};
use crate::gpu::driver;
use crate::prelude::*;

/// Runs a function that works without `cuInit`.
#[inline(always)]
pub fn guard(name: &'static str, body: impl FnOnce() -> Result) -> CUresult {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) if log::max_level() < log::Level::Trace => CUDA_SUCCESS,
        outcome => conclude(name, outcome),
    }
}

/// Runs a function that needs `cuInit`.
#[inline(always)]
pub fn enter(name: &'static str, body: impl FnOnce() -> Result) -> CUresult {
    refusal(name).unwrap_or_else(|| guard(name, body))
}

/// Runs a function with the per-thread stream as its default stream.
#[inline(always)]
pub fn enter_per_thread(name: &'static str, body: impl FnOnce() -> Result) -> CUresult {
    let before = thread::with(|state| state.default_stream.replace(CU_STREAM_PER_THREAD));
    let code = enter(name, body);
    thread::with(|state| state.default_stream.set(before));
    code
}

/// Why the function cannot run now, if it cannot.
#[inline(never)]
fn refusal(name: &'static str) -> Option<CUresult> {
    match driver::get() {
        Ok(_) if thread::with(|state| state.is_in_host_function.get()) && !works_in_host_function(name) => {
            Some(Error::from(CUDA_ERROR_NOT_PERMITTED).report(name))
        }
        Ok(_) => None,
        Err(error) => Some(error.code()),
    }
}

#[cold]
fn conclude(name: &'static str, outcome: std::thread::Result<Result>) -> CUresult {
    // Logging can panic too.
    let report = AssertUnwindSafe(|| match outcome {
        Ok(Ok(())) => {
            log::trace!("{name} succeeded");
            CUDA_SUCCESS
        }
        Ok(Err(error)) if error.is_fault_in_hip() => {
            current::device().map_or(error.clone(), |device| device.fault.explained(error)).report(name)
        }
        Ok(Err(error)) => error.report(name),
        Err(_) => {
            log::error!("{name}: the driver has a bug; please report it with the lines above");
            CUDA_ERROR_UNKNOWN
        }
    });
    catch_unwind(report).unwrap_or(CUDA_ERROR_UNKNOWN)
}

/// CUDA's manual allows a host function no call at all. NVIDIA's driver lets these through.
#[cold]
fn works_in_host_function(symbol: &str) -> bool {
    let name = base_name(symbol);
    matches!(name, "cuStreamQuery" | "cuStreamSynchronize" | "cuEventQuery" | "cuEventRecord")
        || name.starts_with("cuMemset")
}

pub const fn works_without_init(symbol: &str) -> bool {
    matches!(
        symbol.as_bytes(),
        b"cuInit"
            | b"cuDriverGetVersion"
            | b"cuGetErrorName"
            | b"cuGetErrorString"
            | b"cuGetExportTable"
            | b"cuGetProcAddress"
            | b"cuGetProcAddress_v2"
            | [b'c', b'u', b'L', b'o', b'g', b's', ..]
    )
}

/// A function, or the note that there is none, which can stand behind an export with these arguments.
pub trait Entry<Arguments> {
    fn run(&self, arguments: Arguments) -> Result;
}

macro_rules! entries_of_every_length {
    () => { entries_of_every_length!(@one); };
    ($first:ident $($rest:ident)*) => {
        entries_of_every_length!(@one $first $($rest)*);
        entries_of_every_length!($($rest)*);
    };
    (@one $($argument:ident)*) => {
        impl<Function: Fn($($argument),*) -> Result, $($argument),*> Entry<($($argument,)*)> for Function {
            #[inline(always)]
            fn run(&self, ($($argument,)*): ($($argument,)*)) -> Result {
                self($($argument),*)
            }
        }
    };
}

entries_of_every_length!(A B C D E F G H I J K);
