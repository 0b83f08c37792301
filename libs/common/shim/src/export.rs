//! The macros with which a library declares its functions and constants.
//!
//! Each declaration also leaves a line of text in the section `.zluda` of the built library. That is how
//! the coverage page and the comparison with the vendors' headers learn what the library has:
//!
//! ```text
//! export NAME(ARGUMENTS)          absent NAME
//! export NAME(ARGUMENTS) = TWIN   constant NAME = VALUE
//! twin NAME(ARGUMENTS)            pair ENUMERATION = TWIN
//! partial NAME = WHAT IT LACKS    no_effect NAME = WHY
//! ```
//!
//! The exporting crate has a function `status` at its root, which gives its status for a [`Kind`].

#![allow(clippy::crate_in_macro_def, reason = "`status` is the exporting crate's")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{Error, Kind, Result};

/// The one place that catches a panic, and turns an error into a log line and a status.
pub fn boundary(function: &str, status: fn(Kind) -> u32, body: &mut dyn FnMut() -> Result) -> u32 {
    let bug = |_| Err(Error::new(Kind::Internal, "the library has a bug; please report it with the lines above"));
    let Err(error) = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(bug) else { return 0 };
    error.report(function);
    status(error.kind)
}

/// What a function does that we lack.
pub fn refuse(function: &str, status: fn(Kind) -> u32) -> u32 {
    boundary(function, status, &mut || Err(Error::unsupported("this function")))
}

#[doc(hidden)]
#[macro_export]
macro_rules! note {
    ($($text:expr),*) => {
        const _: () = {
            const LINE: &[u8] = concat!($($text,)* "\0").as_bytes();
            #[used]
            #[unsafe(link_section = ".zluda")]
            static NOTE: [u8; LINE.len()] = *LINE.first_chunk().unwrap();
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export {
    ($symbol:expr, $remark:expr, ($($argument:ident: $type:ty),* $(,)?) $body:block) => {
        $crate::note!("export ", $symbol, "(", $(stringify!($type), ";",)* ")", $remark);
        const _: () = {
            #[unsafe(export_name = $symbol)]
            extern "system" fn export($($argument: $type),*) -> u32 {
                $crate::export::boundary($symbol, crate::status, &mut || $body)
            }
        };
    };
}

/// Exports functions that return a status. A body gives a [`Result`], and serves each of the names before it.
#[macro_export]
macro_rules! exports {
    (@row [$($name:ident)+] $arguments:tt $body:block) => {
        $($crate::export!(stringify!($name), "", $arguments $body);)+
    };
    ($($(#[doc = $doc:literal])* fn $($name:ident),+ ($($arguments:tt)*) $body:block)*) => {
        $($crate::exports!(@row [$($name)+] ($($arguments)*) $body);)*
    };
}

/// Exports functions that return something else than a status, and cannot fail.
#[macro_export]
macro_rules! value_exports {
    ($($(#[doc = $doc:literal])* fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        $crate::note!("export ", stringify!($name), "(", $(stringify!($type), ";",)* ")");
        #[unsafe(no_mangle)]
        extern "system" fn $name($($argument: $type),*) -> $result $body
    )*};
}

/// Exports functions that we lack. Each returns the library's "not supported", and names itself in the log once.
#[macro_export]
macro_rules! absent {
    ($($name:ident)*) => {
        $crate::note!($("absent ", stringify!($name), "\0"),*);
        $(
            #[unsafe(no_mangle)]
            extern "system" fn $name() -> u32 {
                $crate::export::refuse(stringify!($name), crate::status)
            }
        )*

        /// Tells `zluda check` why a function does not work. It is null for one that does.
        #[unsafe(no_mangle)]
        extern "C" fn zluda_absent(name: $crate::prelude::In<std::ffi::c_char>) -> *const std::ffi::c_char {
            let absent = [$(stringify!($name).as_bytes()),*];
            let is_absent = name.text().is_ok_and(|name| absent.contains(&name.to_bytes()));
            if is_absent { c"not implemented".as_ptr() } else { std::ptr::null() }
        }
    };
}

/// States which exports are `partial` and which have `no_effect`, for the coverage page. A name also stands for its
/// `_64` form.
#[macro_export]
macro_rules! limits {
    ($($state:ident $($name:ident)+: $text:literal;)*) => {
        $($($crate::note!(stringify!($state), " ", stringify!($name), " = ", $text);)+)*
    };
}

/// Exports functions whose twins in ROCm take the same arguments in the same order.
///
/// A row is some pairs of names and the arguments that they share, after the handle. The handle's method `run` gives
/// ROCm's handle, on the right stream, and `before_answer` precedes a call that has an `Answer`. `suffix` is added to
/// both names.
#[macro_export]
macro_rules! forward {
    (
        to $library:ident, from $handle:ty, suffix $suffix:literal;
        $($($name:ident => $twin:ident),+ ($($arguments:tt)*);)*
    ) => {
        $($crate::forward!(@row $library, $handle, $suffix, [$($name $twin)+], ($($arguments)*));)*
    };
    (@row $library:ident, $handle:ty, $suffix:literal, [$($name:ident $twin:ident)+], $arguments:tt) => {
        $($crate::forward!(@one $library, $handle, $suffix, $name, $twin, $arguments);)+
    };
    (
        @one $library:ident, $handle:ty, $suffix:literal, $name:ident, $twin:ident,
        ($($argument:ident: $type:ty),* $(,)?)
    ) => {
        $crate::export!(
            concat!(stringify!($name), $suffix),
            concat!(" = ", stringify!($twin), $suffix),
            (handle: Handle<$handle>, $($argument: $type),*) {
                $crate::ffi::bind!(
                    fn twin(raw: Raw, $($argument: <$type as Argument>::Twin),*) -> Error =
                        concat!(stringify!($twin), $suffix) => $library
                );
                let handle = handle.get()?;
                $(let $argument = $argument.translate()?;)*
                if const { false $(|| <$type as Argument>::IS_ANSWER)* } {
                    handle.before_answer()?;
                }
                // SAFETY: a test compares the signature with AMD's header, and the arguments are the program's.
                handle.run(&mut |raw| unsafe { twin(raw, $($argument),*) })
            }
        );
    };
}

/// Declares functions of a library of ROCm's, each bound at its first call. Names in a row share the arguments.
///
/// They are safe because no argument is a bare address: memory of ours goes as `&T` or `&mut T`, and a
/// [`Ptr`](crate::prelude::Ptr) comes from the program or the driver.
#[macro_export]
macro_rules! rocm_functions {
    (in $library:ident; $($($name:ident),+ ($($arguments:tt)*);)*) => {
        $($crate::rocm_functions!(@row $library, [$($name)+], ($($arguments)*));)*
    };
    (@row $library:ident, [$($name:ident)+], $arguments:tt) => {
        $($crate::rocm_functions!(@one $library, $name, $arguments);)+
    };
    (@one $library:ident, $name:ident, ($($argument:ident: $type:ty),* $(,)?)) => {
        $crate::note!("twin ", stringify!($name), "(", $(stringify!($type), ";",)* ")");
        #[allow(clippy::too_many_arguments, reason = "it has AMD's signature")]
        pub fn $name($($argument: $type),*) -> Result {
            $crate::ffi::bind!(fn twin($($argument: $type),*) -> Error = stringify!($name) => $library);
            // SAFETY: a test compares the signature with AMD's header, and each pointer's type carries its promise.
            unsafe { twin($($argument),*) }
        }
    };
}

/// Declares constants of either vendor's.
#[macro_export]
macro_rules! constants {
    ($type:ty: $($name:ident = $value:literal),* $(,)?) => {
        $crate::note!($("constant ", stringify!($name), " = ", stringify!($value), "\0"),*);
        $(pub const $name: $type = $value;)*
    };
}

/// Declares a library's statuses, each with its meaning, and a function `describe` that looks one up.
#[macro_export]
macro_rules! statuses {
    ($($name:ident = $value:literal: $meaning:literal,)*) => {
        $crate::constants!(u32: $($name = $value),*);

        /// The name and the meaning of a status.
        pub fn describe(status: u32) -> Option<(&'static CStr, &'static CStr)> {
            let (name, meaning) = match status {
                $($name => (concat!(stringify!($name), "\0"), $meaning),)*
                _ => return None,
            };
            Some((CStr::from_bytes_with_nul(name.as_bytes()).ok()?, meaning))
        }
    };
}

/// Declares enumerations. Each is a newtype, because a program can pass any number.
///
/// One that has a twin in ROCm is an [`Argument`](crate::argument::Argument). A value with no row is invalid.
#[macro_export]
macro_rules! enumerations {
    () => {};
    ($type:ident { $($name:ident = $value:literal),* $(,)? } $($rest:tt)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $type(pub i32);

        $crate::note!($("constant ", stringify!($name), " = ", stringify!($value), "\0"),*);
        $(pub const $name: $type = $type($value);)*

        #[allow(dead_code, reason = "not every enumeration comes from the program")]
        impl $type {
            /// Refuses a number that is none of the enumerators.
            pub fn known(self) -> $crate::prelude::Result<Self> {
                $crate::prelude::require([$($name),*].contains(&self)).map(|()| self)
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match [$(($name, stringify!($name))),*].iter().find(|(value, _)| value == self) {
                    Some((_, name)) => f.write_str(name),
                    None => self.0.fmt(f),
                }
            }
        }

        $crate::enumerations!($($rest)*);
    };
    (
        $type:ident => $twin_type:ident { $($name:ident = $value:literal => $twin:ident = $twin_value:literal),* $(,)? }
        $($rest:tt)*
    ) => {
        $crate::enumerations!($type { $($name = $value),* } $twin_type { $($twin = $twin_value),* } $($rest)*);

        $crate::note!("pair ", stringify!($type), " = ", stringify!($twin_type));

        impl $crate::prelude::Argument for $type {
            type Twin = $twin_type;

            #[inline]
            fn translate(self) -> $crate::prelude::Result<$twin_type> {
                match self {
                    $($name => Ok($twin),)*
                    _ => Err($crate::prelude::Kind::InvalidValue.into()),
                }
            }
        }
    };
}

/// States the sizes of structures that have NVIDIA's names. The compiler checks ours, and a test NVIDIA's.
#[macro_export]
macro_rules! sizes {
    ($($type:ident = $size:literal),* $(,)?) => {$(
        const _: () = assert!(size_of::<$type>() == $size);
        $crate::note!("constant sizeof(", stringify!($type), ") = ", stringify!($size));
    )*};
}
