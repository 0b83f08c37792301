//! A CUDA driver, NVIDIA's or ours, opened by its path.

mod find;
mod launch;
mod transfer;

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
    pub exports: Exports,
}

macro_rules! bindings {
    ($($name:ident $arguments:tt $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        bindings!(@symbols $($name $arguments $($twin $arguments)?)*);

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Driver {
            $(bindings!(@method $name $arguments);)*
        }
    };
    (@symbols $($symbol:ident ($($argument:ident: $type:ty),*))*) => {
        /// The functions that the driver has.
        #[allow(non_snake_case, clippy::type_complexity)]
        pub struct Exports {
            $(pub $symbol: Option<unsafe extern "system" fn($($type),*) -> CUresult>,)*
        }

        impl Exports {
            fn find(address: impl Fn(&str) -> usize) -> Exports {
                // SAFETY: the table has the signatures of CUDA's headers, and 0 is `None`.
                #[allow(clippy::missing_transmute_annotations)]
                unsafe { Exports { $($symbol: std::mem::transmute(address(stringify!($symbol))),)* } }
            }
        }
    };
    (@method $name:ident ($($argument:ident: $type:ty),*)) => {
        /// # Safety
        /// The arguments are as CUDA's manual requires.
        #[inline]
        pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
            // SAFETY: the caller's contract.
            let result = self.exports.$name.map_or(CUDA_ERROR_NOT_SUPPORTED, |function| unsafe { function($($argument),*) });
            if result == CUDA_SUCCESS { Ok(()) } else { Err(Error::Cuda { function: stringify!($name), result }) }
        }
    };
}

cuda_functions!(bindings);

impl Driver {
    /// The library stays loaded until the process ends.
    pub fn open(path: &Path) -> Result<Driver, Error> {
        let refuse = |cause: String| Error::NoDriver { path: path.into(), cause };
        // A bare name would find whichever `libcuda` is loaded already.
        let path = platform::real_path(path).map_err(|error| refuse(error.to_string()))?;
        let library = platform::open_library(&path).map_err(|error| refuse(platform::load_failure(&error)))?;
        // SAFETY: only the address is taken.
        let address = |symbol: &str| unsafe { library.get::<usize>(symbol) }.map_or(0, |address| *address);
        let exports = Exports::find(address);
        if exports.cuInit.is_none() || address("zluda_dump_layer") != 0 {
            return Err(refuse("it is not a CUDA driver".into()));
        }
        let kind = if address("zluda_driver") == 0 { DriverKind::Nvidia } else { DriverKind::Zluda };
        std::mem::forget(library);
        Ok(Driver { path, kind, exports })
    }
}
