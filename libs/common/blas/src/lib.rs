//! What cuBLAS and cuBLASLt share: their enumerations and statuses, rocBLAS's handles, and the general matrix product.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals, reason = "the vendors' names")]

mod gemm;
mod types;

use config::libraries;
use shim::prelude::*;

pub use crate::gemm::{Batch, Gemm, Matrix};
pub use crate::types::*;

pub static ROCBLAS: Rocm = Rocm::new(libraries::ROCBLAS, None, kind_of);
static HANDLES: PerQueue = PerQueue::new(create_handle, rocblas_set_stream);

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
    pub modes: Modes,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Modes {
    pub pointer: cublasPointerMode_t,
    pub atomics: cublasAtomicsMode_t,
}

impl Modes {
    /// cuBLAS's, which rocBLAS's handles have between calls, so that most calls set none.
    pub const DEFAULT: Self = Self { pointer: CUBLAS_POINTER_MODE_HOST, atomics: CUBLAS_ATOMICS_NOT_ALLOWED };

    fn give_to(self, handle: Raw) -> Result {
        rocblas_set_pointer_mode(handle, self.pointer.translate()?)?;
        rocblas_set_atomics_mode(handle, self.atomics.translate()?)
    }
}

fn create_handle(handle: &mut Raw) -> Result {
    rocblas_create_handle(handle)?;
    Modes::DEFAULT.give_to(*handle)
}

impl Session {
    /// A new handle's.
    pub fn start() -> Result<Self> {
        let stream = Stream::attach()?;
        ROCBLAS.prepare(stream.context).map(|()| Self::on(stream))
    }

    /// With the default modes.
    pub fn on(stream: Stream) -> Self {
        Self { stream, modes: Modes::DEFAULT }
    }

    pub fn with_pointer_mode(self, pointer: cublasPointerMode_t) -> Self {
        Self { modes: Modes { pointer, ..self.modes }, ..self }
    }

    /// Gives `work` a handle of rocBLAS's that has this stream and these modes.
    pub fn run(&self, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        if self.modes == Modes::DEFAULT {
            return HANDLES.run(self.stream, work);
        }
        HANDLES.run(self.stream, &mut |handle| {
            let outcome = self.modes.give_to(handle).and_then(|()| work(handle));
            outcome.and(Modes::DEFAULT.give_to(handle))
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
