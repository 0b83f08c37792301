//! cuFFT over rocFFT.
//!
//! [`planning`] turns each way of asking for a transform into one [`problem::Problem`], and [`plan`] runs it.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod absent;
mod calls;
mod limits;
mod plan;
mod planning;
mod problem;
mod rocfft;

use shim::prelude::*;

constants! {
    u32: CUFFT_INVALID_PLAN = 1, CUFFT_ALLOC_FAILED = 2, CUFFT_INVALID_TYPE = 3, CUFFT_INVALID_VALUE = 4,
    CUFFT_INTERNAL_ERROR = 5, CUFFT_EXEC_FAILED = 6, CUFFT_SETUP_FAILED = 7, CUFFT_INVALID_SIZE = 8,
    CUFFT_INVALID_DEVICE = 11, CUFFT_NOT_SUPPORTED = 16,
}

fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue => CUFFT_INVALID_VALUE,
        Kind::UnknownHandle => CUFFT_INVALID_PLAN,
        Kind::Unavailable => CUFFT_SETUP_FAILED,
        Kind::NotSupported => CUFFT_NOT_SUPPORTED,
        Kind::OutOfMemory => CUFFT_ALLOC_FAILED,
        Kind::WrongGpu => CUFFT_INVALID_DEVICE,
        Kind::Failed => CUFFT_EXEC_FAILED,
        Kind::Internal => CUFFT_INTERNAL_ERROR,
        Kind::Status(status) => status,
    }
}
