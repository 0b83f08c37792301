//! A client of any CUDA driver: every function of the table, bound to a library that the caller has opened.

use crate::*;

macro_rules! client {
    ($($name:ident $arguments:tt $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        ffi::bind! {
            /// The functions of a driver. `E` is the error that they give.
            pub struct Client: extern "system" -> CUresult, prefix "";
            $($name $arguments; $($twin $arguments;)?)*
        }
    };
}

cuda_functions!(client);

/// A driver that lacks a function does not support it.
impl ffi::CallError<CUresult> for CUresult {
    fn missing(_: &'static str) -> Self {
        CUDA_ERROR_NOT_SUPPORTED
    }

    #[inline]
    fn check(_: &'static str, result: CUresult) -> Result<(), Self> {
        if result == CUDA_SUCCESS { Ok(()) } else { Err(result) }
    }
}
