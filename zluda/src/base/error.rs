//! The driver's error: a `CUresult`, and for failures that a user can mend, a line for the log.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cuda_types::*;
use hip_common as hip;

use super::history;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    /// It is never `CUDA_SUCCESS`, which lets a `Result` travel in two registers.
    code: NonZeroU32,
    explanation: Option<Arc<Explanation>>,
}

#[derive(Debug)]
struct Explanation {
    text: String,
    origin: Origin,
    /// Clones share it, so an error that is kept and returned again is logged once.
    logged: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// A limit of ours, or a fault of a kernel's.
    Driver,
    /// A mistake that NVIDIA's driver would refuse too. Programs expect some, so they are not logged by default.
    Program,
    Hip,
}

/// The most common check: `CUDA_ERROR_INVALID_VALUE` unless the condition holds.
#[inline]
pub fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(CUDA_ERROR_INVALID_VALUE.into()) }
}

impl Error {
    /// `text` is one line with the cause and the remedy.
    pub fn new(code: CUresult, text: impl Into<String>) -> Self {
        Self::from_origin(Origin::Driver, code, text.into())
    }

    /// For an error that NVIDIA's driver would give too. Only the debug log has its text.
    pub fn quiet(code: CUresult, text: impl Into<String>) -> Self {
        Self::from_origin(Origin::Program, code, text.into())
    }

    fn from_origin(origin: Origin, code: CUresult, text: String) -> Self {
        let explanation = Explanation { text, origin, logged: AtomicBool::new(false) };
        Self { explanation: Some(Arc::new(explanation)), ..code.into() }
    }

    /// Whether HIP has said that a kernel has faulted. From then on, HIP 7 answers every call in that way.
    pub fn is_fault_in_hip(&self) -> bool {
        matches!(self.code(), CUDA_ERROR_ILLEGAL_ADDRESS | CUDA_ERROR_LAUNCH_FAILED | CUDA_ERROR_ASSERT)
            && self.explanation.as_ref().is_some_and(|it| it.origin == Origin::Hip)
    }

    pub fn code(&self) -> CUresult {
        CUresult(self.code.get())
    }

    /// The same explanation under another code.
    pub fn with_code(self, code: CUresult) -> Self {
        Self { explanation: self.explanation, ..code.into() }
    }

    /// For a feature that NVIDIA's driver has and this one lacks.
    pub fn unsupported(what: &str) -> Self {
        Self::new(CUDA_ERROR_NOT_SUPPORTED, format!("{what} is not supported"))
    }

    /// Logs the error as the result of `function`.
    #[cold]
    pub fn report(&self, function: &str) -> CUresult {
        if self.code() == CUDA_ERROR_NOT_READY {
            return self.code();
        }
        match &self.explanation {
            Some(it) if it.origin == Origin::Program => log::debug!("{function}: {}", it.text),
            Some(it) if !it.logged.swap(true, Ordering::Relaxed) => {
                log::error!("{function}: {}", it.text)
            }
            _ => log::debug!("{function} returned {:?}", self.code()),
        }
        history::record(function, self.code(), self.explanation.as_ref().map(|it| it.text.as_str()));
        self.code()
    }
}

impl From<CUresult> for Error {
    #[inline]
    fn from(code: CUresult) -> Self {
        const UNKNOWN: NonZeroU32 = NonZeroU32::new(CUDA_ERROR_UNKNOWN.0).unwrap();
        Self { code: NonZeroU32::new(code.0).unwrap_or(UNKNOWN), explanation: None }
    }
}

impl From<ffi::BadPointer> for Error {
    #[inline]
    fn from(_: ffi::BadPointer) -> Self {
        CUDA_ERROR_INVALID_VALUE.into()
    }
}

impl From<ffi::Refusal> for Error {
    fn from(refusal: ffi::Refusal) -> Self {
        match refusal {
            ffi::Refusal::Unknown => CUDA_ERROR_INVALID_HANDLE.into(),
            ffi::Refusal::Full => {
                Self::new(CUDA_ERROR_OUT_OF_MEMORY, "there can be 2^24 handles of one kind; destroy some")
            }
            ffi::Refusal::OwnerEnded => CUDA_ERROR_CONTEXT_IS_DESTROYED.into(),
        }
    }
}

impl From<hip::Error> for Error {
    #[cold]
    fn from(error: hip::Error) -> Self {
        let code = match error {
            hip::Error::Unavailable => return CUDA_ERROR_DEINITIALIZED.into(),
            hip::Error::Stopped => CUDA_ERROR_LAUNCH_FAILED,
            hip::Error::OutOfRange => CUDA_ERROR_INVALID_VALUE,
            hip::Error::Missing(_) => CUDA_ERROR_NOT_SUPPORTED,
            _ if error.is_out_of_memory() => return CUDA_ERROR_OUT_OF_MEMORY.into(),
            // The two agree on the numbers that both have, up to the end of the errors of graphs.
            hip::Error::Status { status, .. } => Some(CUresult(status))
                .filter(|code| code.name().is_some() && *code <= CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
                .unwrap_or(CUDA_ERROR_UNKNOWN),
        };
        Self::from_origin(Origin::Hip, code, error.to_string())
    }
}

impl From<&ptx::Error> for Error {
    fn from(error: &ptx::Error) -> Self {
        let code = match error.kind() {
            ptx::Kind::NotPtx => return Self::quiet(CUDA_ERROR_INVALID_IMAGE, error.headline()),
            ptx::Kind::Version => CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            ptx::Kind::NoSuchKernel => return Self::quiet(CUDA_ERROR_NOT_FOUND, error.headline()),
            _ => CUDA_ERROR_INVALID_PTX,
        };
        Self::new(code, error.headline())
    }
}

impl From<cache::Error> for Error {
    fn from(error: cache::Error) -> Self {
        match error {
            cache::Error::Ptx(error) => Self::from(&error),
            cache::Error::Unavailable(text) => Self::new(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, text),
        }
    }
}

impl From<fatbin::Error> for Error {
    fn from(error: fatbin::Error) -> Self {
        Self::new(CUDA_ERROR_INVALID_IMAGE, error.to_string())
    }
}

impl From<fatbin::NoPtx> for Error {
    fn from(error: fatbin::NoPtx) -> Self {
        Self::new(CUDA_ERROR_NO_BINARY_FOR_GPU, error.to_string())
    }
}
