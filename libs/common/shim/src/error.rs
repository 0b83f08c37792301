//! The libraries' error. Each library turns its [`Kind`] into a status of its own.

use std::collections::BTreeSet;

use cuda_types::*;
use parking_lot::Mutex;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    InvalidValue,
    /// A handle or descriptor that is null, destroyed or of another sort.
    UnknownHandle,
    /// The driver or ROCm's library cannot be had.
    Unavailable,
    NotSupported,
    OutOfMemory,
    /// ROCm's library has no kernels for the GPU.
    WrongGpu,
    Failed,
    Internal,
    /// A status that only one library has.
    Status(u32),
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    /// The cause and the remedy, for a failure that the status does not explain.
    text: Option<Box<str>>,
}

/// A program that fails in a loop, each time with other numbers, must not fill the screen.
const MOST_MESSAGES: usize = 200;

static LAST_MESSAGE: Mutex<Option<String>> = Mutex::new(None);

/// The cause of the library's last failure that had one, unless it was taken before.
pub fn take_last_message() -> Option<String> {
    LAST_MESSAGE.lock().take()
}

/// The most common check: an invalid value unless the condition holds.
#[inline]
pub fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Kind::InvalidValue.into()) }
}

/// A size for a function of ROCm's that takes 32 bits.
pub fn narrow(size: impl TryInto<i32>) -> Result<i32> {
    size.try_into().map_err(|_| Error::unsupported("a size of 2^31 or more"))
}

impl Error {
    pub fn new(kind: Kind, text: impl Into<Box<str>>) -> Self {
        Self { kind, text: Some(text.into()) }
    }

    /// For what NVIDIA's library can do and ours cannot.
    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(Kind::NotSupported, format!("{what} is not supported"))
    }

    pub fn cause(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Logs the error as the result of `function`. The same line is not logged twice.
    #[cold]
    pub(crate) fn report(&self, function: &str) {
        static LOGGED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        config::logger::init();
        let Some(text) = &self.text else { return log::debug!("{function}: {:?}", self.kind) };
        let line = format!("{function}: {text}");
        *LAST_MESSAGE.lock() = Some(line.clone());
        let mut logged = LOGGED.lock();
        if self.kind != Kind::InvalidValue && logged.len() < MOST_MESSAGES && logged.insert(line.clone()) {
            log::error!("{line}");
        } else {
            log::debug!("{line}");
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.text {
            Some(text) => f.write_str(text),
            None => write!(f, "{:?}", self.kind),
        }
    }
}

impl std::error::Error for Error {}

impl From<Kind> for Error {
    fn from(kind: Kind) -> Self {
        Self { kind, text: None }
    }
}

impl From<ffi::BadPointer> for Error {
    fn from(_: ffi::BadPointer) -> Self {
        Kind::InvalidValue.into()
    }
}

impl From<ffi::Refusal> for Error {
    fn from(refusal: ffi::Refusal) -> Self {
        match refusal {
            ffi::Refusal::Full => Self::new(Kind::OutOfMemory, "the program has 2^24 descriptors; destroy some"),
            _ => Kind::UnknownHandle.into(),
        }
    }
}

impl From<CUresult> for Error {
    fn from(code: CUresult) -> Self {
        let kind = match code {
            CUDA_ERROR_OUT_OF_MEMORY => Kind::OutOfMemory,
            CUDA_ERROR_INVALID_VALUE => Kind::InvalidValue,
            // Programs destroy their handles from exit handlers, which is no news.
            CUDA_ERROR_DEINITIALIZED => return Kind::Unavailable.into(),
            CUDA_ERROR_NOT_INITIALIZED | CUDA_ERROR_NO_DEVICE => Kind::Unavailable,
            _ => Kind::Failed,
        };
        Self::new(kind, format!("the driver answered {code:?}"))
    }
}
