//! A CUDA driver, NVIDIA's or ours, opened by its path.

mod find;
mod launch;
mod transfer;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use cuda_types::*;

pub use find::{default_driver, nvidia_driver};
pub use transfer::Buffer;

use crate::Error;
use crate::format::DriverKind;

/// Calls a function of a [`Driver`] whose first argument is its output, and gives that output. It needs `unsafe`.
#[macro_export]
macro_rules! get {
    ($driver:expr, $function:ident($($argument:expr),*)) => {{
        let mut out = Default::default();
        $driver.$function(&mut out, $($argument),*).map(|()| out)
    }};
}

/// Like [`get!`], for a function whose output is its last argument.
#[macro_export]
macro_rules! query {
    ($driver:expr, $function:ident($($argument:expr),*)) => {{
        let mut out = Default::default();
        $driver.$function($($argument),*, &mut out).map(|()| out)
    }};
}

pub struct Driver {
    pub path: PathBuf,
    pub kind: DriverKind,
    pub exports: Client<Error>,
}

impl Deref for Driver {
    type Target = Client<Error>;

    fn deref(&self) -> &Client<Error> {
        &self.exports
    }
}

impl ffi::CallError<CUresult> for Error {
    fn missing(function: &'static str) -> Self {
        Error::Cuda { function, result: CUDA_ERROR_NOT_SUPPORTED }
    }

    #[inline]
    fn check(function: &'static str, result: CUresult) -> Result<(), Self> {
        if result == CUDA_SUCCESS { Ok(()) } else { Err(Error::Cuda { function, result }) }
    }
}

impl Driver {
    /// The library stays loaded until the process ends.
    pub fn open(path: &Path) -> Result<Driver, Error> {
        let refuse = |cause: String| Error::NoDriver { path: path.into(), cause };
        // A bare name would find whichever `libcuda` is loaded already.
        let path = platform::real_path(path).map_err(|error| refuse(error.to_string()))?;
        let library = platform::open_library(&path).map_err(|error| refuse(platform::load_failure(&error)))?;
        // SAFETY: functions of these names have CUDA's signatures, and the library is kept if it is a driver.
        let exports = unsafe { Client::bind(&library) };
        let has = |symbol| ffi::address_in(&library, symbol).is_some();
        if exports.cuInit.is_none() || has("zluda_dump_layer") {
            return Err(refuse("it is not a CUDA driver".into()));
        }
        let kind = if has("zluda_driver") { DriverKind::Zluda } else { DriverKind::Nvidia };
        std::mem::forget(library);
        Ok(Driver { path, kind, exports })
    }
}
