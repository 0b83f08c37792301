//! cuBLASLt over rocBLAS, which serves every GPU, and over hipBLASLt where that is installed and has the kernel.
//!
//! A handle holds nothing, so one of cuBLAS's works too, as it does on NVIDIA. A call runs in the current context.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

#[macro_use]
mod attributes;

mod absent;
mod algorithms;
mod descriptors;
mod epilogue;
mod fused;
mod limits;
mod matmul;
mod transform;

mod prelude {
    pub use blas::*;
    pub use shim::prelude::*;

    pub use crate::attributes::Descriptor;
    pub use crate::descriptors::*;
    pub(crate) use crate::stream_for;
}

use blas::status;

use crate::prelude::*;

/// Where a call's work goes.
fn stream_for(handle: Ptr, stream: CUstream) -> Result<Stream> {
    if handle.is_null() {
        return Err(Kind::UnknownHandle.into());
    }
    Ok(Context::attach()?.stream(stream))
}

exports!(
    fn cublasLtCreate(out: Out<Handle<()>>) {
        Session::start()?;
        Handle::create(out, ())
    }

    fn cublasLtDestroy(handle: Handle<()>) {
        handle.destroy()
    }

    fn cublasLtGetProperty(property: libraryPropertyType, out: Out<i32>) {
        out.write(version().property(property)?)
    }
);

value_exports!(
    fn cublasLtGetVersion() -> usize {
        version().number(10_000) as usize
    }

    fn cublasLtGetCudartVersion() -> usize {
        runtime_version()
    }

    fn cublasLtGetStatusName(status: u32) -> *const c_char {
        status_texts(status).0
    }

    fn cublasLtGetStatusString(status: u32) -> *const c_char {
        status_texts(status).1
    }
);
