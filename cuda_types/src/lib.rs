//! The types, constants and functions of the CUDA driver API, under the names that `cuda.h` gives them.
//!
//! An enumeration is a newtype, because a program can pass any number. Flags are plain integers. A handle is a
//! number that is looked up and never dereferenced. A type that has no name in C is called `Parent_field`.
//! [`cuda_functions!`] is the one table of functions; `tests/headers.rs` compares everything with NVIDIA's headers.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[macro_use]
mod declare;
#[macro_use]
mod functions;

mod client;
mod inspect;
pub mod library_interface;

pub use std::ffi::{c_char, c_void};

pub use client::Client;
pub use declare::{Declarations, Field, Handle, Record};
pub use inspect::{Inspect, Value};

macro_rules! areas {
    ($($area:ident),*) => {
        $(mod $area; pub use $area::*;)*

        /// Every constant and record of this crate, as data.
        pub const DECLARATIONS: &[Declarations] = &[$($area::AREA),*];
    };
}

areas!(attribute, device, execution, graph, image, interop, memory, module, result);

/// The stream that waits for every blocking stream of its context.
pub const CU_STREAM_LEGACY: CUstream = CUstream(1);
/// The calling thread's own stream.
pub const CU_STREAM_PER_THREAD: CUstream = CUstream(2);

/// The name by which `cuGetProcAddress` knows a symbol: `cuMemcpyHtoD` for `cuMemcpyHtoD_v2_ptds`.
pub fn base_name(symbol: &str) -> &str {
    symbol.split('_').next().unwrap_or(symbol)
}
