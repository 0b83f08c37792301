//! The exported symbols, generated from the table of functions.

use ffi::{Argument, Plain};

use super::boundary::{Entry, enter, enter_per_thread, guard, works_without_init};
use super::entries;
use crate::prelude::*;

/// A symbol that `cuGetProcAddress` can give.
pub struct Export {
    pub symbol: &'static str,
    pub since: u32,
    pub address: *const c_void,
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
        pub const EXPORTS: &[Export] = &[$(
            $(Export { symbol: stringify!($name), since: $since, address: $name as _ },)?
            $(Export { symbol: stringify!($twin), since: $twin_since, address: $twin as _ },)?
        )*];
    };
}

cuda_functions!(exports);

/// Tells tools that this `libcuda` is ours.
#[unsafe(no_mangle)]
static zluda_driver: u8 = 1;
