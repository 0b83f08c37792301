//! NCCL over RCCL, which has the same names, numbers and statuses. What differs is the streams and the devices' order.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod absent;
mod collectives;
mod communicator;
mod configuration;
mod group;
mod limits;
mod rccl;
mod start;

use std::cell::RefCell;
use std::ffi::CString;

use shim::prelude::*;

/// The version whose interface this is.
const VERSION: Version = Version(2, 28, 9);

statuses! {
    ncclSuccess = 0: c"no error",
    ncclUnhandledCudaError = 1: c"the driver failed",
    ncclSystemError = 2: c"a call to the system failed, or RCCL is missing",
    ncclInternalError = 3: c"the library failed internally",
    ncclInvalidArgument = 4: c"an argument is invalid",
    ncclInvalidUsage = 5: c"invalid or unsupported usage",
    ncclRemoteError = 6: c"another rank has ended, or the network has failed",
    ncclInProgress = 7: c"the operation is in progress",
}

fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue | Kind::UnknownHandle => ncclInvalidArgument,
        Kind::Unavailable => ncclSystemError,
        Kind::NotSupported => ncclInvalidUsage,
        Kind::OutOfMemory | Kind::WrongGpu | Kind::Failed => ncclUnhandledCudaError,
        Kind::Internal => ncclInternalError,
        Kind::Status(status) => status,
    }
}

exports!(
    fn ncclGetVersion(out: Out<i32>) {
        out.write(VERSION.number(10_000))
    }

    fn ncclMemAlloc(out: Out<Ptr>, size: usize) {
        out.check()?;
        out.write(Context::attach()?.allocate(size)?)
    }

    fn ncclMemFree(memory: Ptr) {
        Context::attach()?.free(memory)
    }
);

value_exports!(
    fn ncclGetErrorString(status: u32) -> *const c_char {
        describe(status).map_or(c"unknown status", |(_, meaning)| meaning).as_ptr()
    }

    /// The text lasts until the thread's next call of this.
    fn ncclGetLastError(_communicator: Ptr) -> *const c_char {
        thread_local!(static TEXT: RefCell<CString> = RefCell::default());
        TEXT.with_borrow_mut(|text| {
            if let Some(message) = shim::take_last_message() {
                *text = CString::new(message).unwrap_or_default();
            }
            text.as_ptr()
        })
    }
);
