//! What the replacements for NVIDIA's libraries share. See `docs/internals/libraries.md`.
//!
//! A library declares its functions with the macros of [`export`]. Their work is done by a library of ROCm's, a
//! [`Rocm`], on the HIP stream that [`Stream::submit`] lends.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

#[macro_use]
pub mod export;

pub mod argument;
pub mod data_type;
pub mod driver;
mod error;
mod handle;
pub mod inventory;
mod per_queue;
mod pointer;
pub mod rocm;
mod version;

/// What nearly every module of a library needs.
pub mod prelude {
    pub use std::ffi::{CStr, c_char, c_void};

    pub use cuda_types::CUstream;

    pub use crate::argument::{Answer, Argument};
    pub use crate::data_type::*;
    pub use crate::driver::{Context, Scratch, Stream};
    pub use crate::error::{Error, Kind, Result, narrow, require};
    pub use crate::handle::Handle;
    pub use crate::per_queue::PerQueue;
    pub use crate::pointer::{In, Out, Ptr};
    pub use crate::rocm::{Raw, Rocm};
    pub use crate::version::{Version, libraryPropertyType};
    pub use crate::{absent, constants, enumerations, exports, forward, rocm_functions, statuses, value_exports};
}

pub use error::take_last_message;
#[doc(hidden)]
pub use ffi;
pub use prelude::{Rocm, Stream};
