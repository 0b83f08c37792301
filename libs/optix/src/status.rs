//! OptiX's results, and the way from an error to one of them and a line in the log.

use std::fmt::Display;

use shim::prelude::*;

statuses! {
    OPTIX_SUCCESS = 0: c"Success",
    OPTIX_ERROR_INVALID_VALUE = 7001: c"An argument is invalid",
    OPTIX_ERROR_HOST_OUT_OF_MEMORY = 7002: c"The host is out of memory",
    OPTIX_ERROR_INVALID_DEVICE_CONTEXT = 7051: c"The device context is invalid",
    OPTIX_ERROR_CUDA_NOT_INITIALIZED = 7052: c"CUDA is not initialised",
    OPTIX_ERROR_INVALID_INPUT = 7200: c"The module is invalid",
    OPTIX_ERROR_PIPELINE_LINK_ERROR = 7251: c"The pipeline cannot be linked",
    OPTIX_ERROR_NOT_SUPPORTED = 7800: c"Not supported",
    OPTIX_ERROR_UNSUPPORTED_ABI_VERSION = 7801: c"This version of the interface is not supported",
    OPTIX_ERROR_FUNCTION_TABLE_SIZE_MISMATCH = 7802: c"The function table has another size",
    OPTIX_ERROR_CUDA_ERROR = 7900: c"A call of CUDA failed",
    OPTIX_ERROR_INTERNAL_ERROR = 7990: c"The library has a bug",
}

pub fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue | Kind::UnknownHandle => OPTIX_ERROR_INVALID_VALUE,
        Kind::Unavailable => OPTIX_ERROR_CUDA_NOT_INITIALIZED,
        Kind::NotSupported | Kind::WrongGpu => OPTIX_ERROR_NOT_SUPPORTED,
        Kind::OutOfMemory | Kind::Failed => OPTIX_ERROR_CUDA_ERROR,
        Kind::Internal => OPTIX_ERROR_INTERNAL_ERROR,
        Kind::Status(status) => status,
    }
}

pub fn failure(status: u32, cause: impl Display) -> Error {
    Error::new(Kind::Status(status), cause.to_string())
}

pub fn invalid(cause: impl Display) -> Error {
    failure(OPTIX_ERROR_INVALID_VALUE, cause)
}

/// The other libraries answer a bad argument in silence, since their programs probe. OptiX always gives the cause.
pub fn explained(error: Error) -> Error {
    match error.kind {
        Kind::InvalidValue => invalid(error.cause().unwrap_or("a pointer that must be given is null")),
        _ => error,
    }
}

/// The text that a call which compiles or links leaves for the program.
#[derive(Clone, Copy)]
pub struct Transcript {
    pub text: Out<c_char>,
    /// The room for the text on entry, and the room that all of it needs on return.
    pub size: Out<usize>,
}

impl Transcript {
    pub fn of<T>(self, outcome: Result<T>) -> Result<T> {
        let text = outcome.as_ref().err().and_then(Error::cause).unwrap_or_default();
        self.text.offer_text(text, self.size.optional().unwrap_or(0));
        self.size.offer(text.len() + 1);
        outcome
    }
}

/// Memory whose size the program decides, so that a lack of it must not end the process.
pub fn room_for<T>(count: usize) -> Result<Vec<T>> {
    let (mut room, size) = (Vec::new(), count.saturating_mul(size_of::<T>()));
    let lack = |_| failure(OPTIX_ERROR_HOST_OUT_OF_MEMORY, format_args!("the host lacks {size} bytes of memory"));
    room.try_reserve_exact(count).map(|()| room).map_err(lack)
}
