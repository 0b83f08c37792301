//! NVML: what each GPU is, from the driver, and how it is doing, from the kernel's amdgpu driver. Nothing can be set.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod absent;
mod identity;
mod limits;
mod processes;
mod readings;
mod sensors;
mod system;

use shim::prelude::*;

statuses! {
    NVML_SUCCESS = 0: c"Success",
    NVML_ERROR_UNINITIALIZED = 1: c"NVML is not initialised",
    NVML_ERROR_INVALID_ARGUMENT = 2: c"An argument is invalid",
    NVML_ERROR_NOT_SUPPORTED = 3: c"Not supported",
    NVML_ERROR_NO_PERMISSION = 4: c"Not permitted",
    NVML_ERROR_NOT_FOUND = 6: c"Not found",
    NVML_ERROR_INSUFFICIENT_SIZE = 7: c"The buffer is too small",
    NVML_ERROR_DRIVER_NOT_LOADED = 9: c"The driver does not start",
    NVML_ERROR_FUNCTION_NOT_FOUND = 13: c"There is no such function, or no such version of it",
    NVML_ERROR_MEMORY = 20: c"Out of memory",
    NVML_ERROR_UNKNOWN = 999: c"Unknown error",
}

fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue | Kind::UnknownHandle => NVML_ERROR_INVALID_ARGUMENT,
        Kind::Unavailable => NVML_ERROR_DRIVER_NOT_LOADED,
        Kind::NotSupported | Kind::WrongGpu => NVML_ERROR_NOT_SUPPORTED,
        Kind::OutOfMemory => NVML_ERROR_MEMORY,
        Kind::Failed | Kind::Internal => NVML_ERROR_UNKNOWN,
        Kind::Status(status) => status,
    }
}

/// Writes a text into a buffer of the program's, whole or not at all.
fn write_text(out: Out<c_char>, capacity: u32, text: &str) -> Result {
    out.check()?;
    if text.len() >= capacity as usize {
        return Err(Kind::Status(NVML_ERROR_INSUFFICIENT_SIZE).into());
    }
    out.write_text(text)
}

value_exports!(
    fn nvmlErrorString(status: u32) -> *const c_char {
        describe(status).map_or(c"An error of NVIDIA's hardware", |(_, meaning)| meaning).as_ptr()
    }
);
