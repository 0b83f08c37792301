//! cuBLAS over rocBLAS, and over rocSOLVER for the batched factorisations.
//!
//! Most functions are a row in [`level1`], [`level2`] or [`level3`]. `Int` is `i32` in a function, and `i64` in the one
//! that has `_64` after its name.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

/// As `forward!`, and again for the functions that have `_64` after their names.
macro_rules! forward_in_both_widths {
    ($($rows:tt)*) => {
        const _: () = {
            type Int = i32;
            forward! { to ROCBLAS, from Blas, suffix ""; $($rows)* }
        };
        const _: () = {
            type Int = i64;
            forward! { to ROCBLAS, from Blas, suffix "_64"; $($rows)* }
        };
    };
}

/// As `exports!`, and again with `_64` after each name.
macro_rules! exports_in_both_widths {
    ($($(#[doc = $doc:literal])* fn $name:ident $arguments:tt $body:block)*) => {
        const _: () = {
            type Int = i32;
            $(shim::export!(stringify!($name), "", $arguments $body);)*
        };
        #[allow(clippy::useless_conversion, reason = "the other width needs it")]
        const _: () = {
            type Int = i64;
            $(shim::export!(concat!(stringify!($name), "_64"), "", $arguments $body);)*
        };
    };
}

mod absent;
mod by_type;
mod factorisations;
mod gemm;
mod handle;
mod level1;
mod level2;
mod level3;
mod limits;
mod transfer;

mod prelude {
    pub use blas::*;
    pub use shim::argument::Leading;
    pub use shim::prelude::*;

    pub use crate::handle::Blas;
}

use blas::status;
