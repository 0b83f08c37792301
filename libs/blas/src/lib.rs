//! What cuBLAS and cuBLASLt share: their enumerations and statuses, rocBLAS's handles, and the general matrix product.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod gemm;
mod types;

use shim::prelude::*;
use zluda_config::libraries;

pub use crate::gemm::{Batch, Gemm, Matrix};
pub use crate::types::*;

pub static ROCBLAS: Rocm = Rocm::new(libraries::ROCBLAS, None, kind_of);
static HANDLES: PerQueue = PerQueue::new(rocblas_create_handle, rocblas_set_stream);

rocm_functions! {
    in ROCBLAS;
    rocblas_create_handle(handle: &mut Raw);
    rocblas_set_stream(handle: Raw, stream: Raw);
    rocblas_set_pointer_mode(handle: Raw, mode: rocblas_pointer_mode);
    rocblas_set_atomics_mode(handle: Raw, mode: rocblas_atomics_mode);
}

/// Where a call's work goes, and how it is done.
#[derive(Clone, Copy)]
pub struct Session {
    pub stream: Stream,
    pub pointer_mode: cublasPointerMode_t,
    pub atomics_mode: cublasAtomicsMode_t,
}

impl Session {
    /// A new handle's.
    pub fn start() -> Result<Self> {
        let stream = Stream::attach()?;
        ROCBLAS.prepare(stream.context).map(|()| Self::on(stream))
    }

    /// With the default modes.
    pub fn on(stream: Stream) -> Self {
        Self { stream, pointer_mode: CUBLAS_POINTER_MODE_HOST, atomics_mode: CUBLAS_ATOMICS_NOT_ALLOWED }
    }

    /// Gives `work` a handle of rocBLAS's that has this stream and these modes.
    pub fn run(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        HANDLES.run(self.stream, &mut |handle| {
            rocblas_set_pointer_mode(handle, self.pointer_mode.translate()?)?;
            rocblas_set_atomics_mode(handle, self.atomics_mode.translate()?)?;
            work(handle)
        })
    }
}

/// The version of both libraries.
pub fn version() -> Version {
    Version::by_own_name(Version(13, 1, 0), Version(12, 9, 1))
}

/// The version of CUDA's runtime that NVIDIA's libraries of that version were built with.
pub fn runtime_version() -> usize {
    if version().0 == 12 { 12090 } else { 13000 }
}
