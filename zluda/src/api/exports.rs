//! The exported symbols, generated from the table of functions.

use ffi::{Argument, Plain};

use super::boundary::{Entry, enter, enter_per_thread, guard, works_without_init};
use super::proc_address::Export;
use crate::prelude::*;

/// The two functions that need the table of exports join the others here.
mod entries {
    use std::sync::LazyLock;

    pub use crate::api::entries::*;
    use crate::api::proc_address::Symbols;
    use crate::prelude::*;

    static SYMBOLS: LazyLock<Symbols> = LazyLock::new(|| Symbols::of(super::EXPORTS));

    pub fn cuGetProcAddress_v2(
        name: In<c_char>,
        out: Out<*mut c_void>,
        version: i32,
        flags: u64,
        status: Out<CUdriverProcAddressQueryResult>,
    ) -> Result {
        SYMBOLS.give(name, out, version, flags, status)
    }

    pub fn cuGetProcAddress(name: In<c_char>, out: Out<*mut c_void>, version: i32, flags: u64) -> Result {
        cuGetProcAddress_v2(name, out, version, flags, Out::NULL)?;
        if out.read()?.is_null() { Err(CUDA_ERROR_NOT_FOUND.into()) } else { Ok(()) }
    }
}

macro_rules! export {
    ($symbol:ident, $entry:ident, $boundary:expr, ($($argument:ident: $type:ty),*)) => {
        /// # Safety
        /// The arguments are as CUDA's manual requires.
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $symbol($($argument: $type),*) -> CUresult {
            ($boundary)(stringify!($symbol), #[inline(always)] || {
                // SAFETY: these are the program's arguments.
                #[allow(unused_unsafe, clippy::unused_unit, reason = "some have no pointer, or no argument")]
                let arguments = unsafe { ($(Argument($argument).accept::<Error>(),)*) };
                entries::$entry.run(arguments)
            })
        }
    };
}

macro_rules! exports {
    ($($name:ident $arguments:tt $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        $(
            export!($name, $name, if const { works_without_init(stringify!($name)) } { guard } else { enter }, $arguments);
            $(export!($twin, $name, enter_per_thread, $arguments);)?
        )*

        /// In the order of the table, which is sorted by name.
        const EXPORTS: &[Export] = &[$(
            $(Export { symbol: stringify!($name), since: $since, address: $name as _ },)?
            $(Export { symbol: stringify!($twin), since: $twin_since, address: $twin as _ },)?
        )*];
    };
}

cuda_functions!(exports);

/// Tells tools that this `libcuda` is ours.
#[unsafe(no_mangle)]
static zluda_driver: u8 = 1;
