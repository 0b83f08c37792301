//! Binding a C library that is loaded at run time. See [`bind!`](crate::bind).

use std::sync::atomic::{AtomicUsize, Ordering};

pub use libloading::Library;

/// An error that a function of a table can give. `Status` is what the C function returns.
pub trait CallError<Status>: Sized {
    /// The library lacks the function.
    fn missing(function: &'static str) -> Self;

    fn check(function: &'static str, status: Status) -> Result<(), Self>;
}

/// A library that is loaded when one of its functions is first called.
pub trait OnDemand {
    type Error;

    /// Loads the library unless that was done. It is never unloaded.
    fn address(&self, function: &'static str) -> Result<usize, Self::Error>;

    fn check(&self, function: &'static str, status: u32) -> Result<(), Self::Error>;
}

/// The address of an export.
pub fn address_in(library: &Library, symbol: &str) -> Option<usize> {
    // SAFETY: only the address is taken.
    unsafe { library.get::<usize>(symbol) }.ok().map(|address| *address).filter(|&address| address != 0)
}

/// The address of `function`, which `known` keeps from its first use on.
#[doc(hidden)]
#[inline]
pub fn remembered<L: OnDemand>(library: &L, function: &'static str, known: &AtomicUsize) -> Result<usize, L::Error> {
    match known.load(Ordering::Acquire) {
        0 => library.address(function).inspect(|&address| known.store(address, Ordering::Release)),
        address => Ok(address),
    }
}

/// Declares C functions that return a status, as unsafe Rust functions that return a `Result`.
///
/// A *table* binds all its functions at once, so no later call takes the loader's lock. Each is a field, which is
/// `None` if the library lacks it, and a method. The table's type parameter is the methods' [`CallError`].
///
/// ```
/// ffi::bind! {
///     pub struct Comgr: extern "C" -> u32, prefix "amd_comgr_";
///     create_data_set(set: *mut u64);
/// }
/// ```
///
/// Where functions return values instead, each row has its result, and `bind` fails with the name of one that is missing:
///
/// ```
/// ffi::bind! {
///     pub struct Llvm: extern "C", prefix "LLVM";
///     ContextCreate() -> usize;
///     ContextDispose(context: usize);
/// }
/// ```
///
/// A *single function* belongs to an [`OnDemand`] library, and is bound at its first call:
///
/// ```text
/// ffi::bind!(pub fn create(handle: &mut Raw) -> Error = "rocblas_create_handle" => ROCBLAS);
/// ```
#[macro_export]
macro_rules! bind {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $table:ident: extern $abi:literal -> $status:ty, prefix $prefix:literal;
        $($name:ident($($argument:ident: $type:ty),* $(,)?);)*
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case, clippy::type_complexity)]
        $visibility struct $table<E> {
            $(pub $name: Option<unsafe extern $abi fn($($type),*) -> $status>,)*
            error: std::marker::PhantomData<fn() -> E>,
        }

        #[allow(non_snake_case, dead_code, clippy::too_many_arguments, clippy::missing_transmute_annotations)]
        impl<E: $crate::CallError<$status>> $table<E> {
            /// Each function's symbol, and its arguments' types and sizes.
            pub const SIGNATURES: &[(&str, &[(&str, usize)])] =
                &[$((concat!($prefix, stringify!($name)), &[$((stringify!($type), size_of::<$type>())),*])),*];

            /// # Safety
            /// The library's functions have the declared signatures, and it stays loaded while the table lives.
            pub unsafe fn bind(library: &$crate::Library) -> Self {
                let address = |symbol: &str| $crate::address_in(library, symbol).unwrap_or(0);
                // SAFETY: the caller's contract. The address 0 is `None`.
                unsafe {
                    Self {
                        $($name: std::mem::transmute(address(concat!($prefix, stringify!($name)))),)*
                        error: std::marker::PhantomData,
                    }
                }
            }

            $(
                /// # Safety
                /// The arguments are as the library's manual requires.
                #[inline]
                pub unsafe fn $name(&self, $($argument: $type),*) -> std::result::Result<(), E> {
                    const SYMBOL: &str = concat!($prefix, stringify!($name));
                    let Some(bound) = self.$name else { return Err(E::missing(SYMBOL)) };
                    // SAFETY: the caller's contract, and that of `bind`.
                    E::check(SYMBOL, unsafe { bound($($argument),*) })
                }
            )*
        }
    };
    (
        $visibility:vis struct $table:ident: extern $abi:literal, prefix $prefix:literal;
        $($name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*
    ) => {
        #[allow(non_snake_case, clippy::type_complexity)]
        $visibility struct $table {
            $(pub $name: unsafe extern $abi fn($($argument: $type),*) $(-> $result)?,)*
        }

        #[allow(clippy::missing_transmute_annotations)]
        impl $table {
            /// # Safety
            /// The library's functions have the declared signatures, and it stays loaded while the table lives.
            pub unsafe fn bind(library: &$crate::Library) -> std::result::Result<Self, &'static str> {
                let address = |symbol: &'static str| $crate::address_in(library, symbol).ok_or(symbol);
                // SAFETY: the caller's contract.
                unsafe { Ok(Self { $($name: std::mem::transmute(address(concat!($prefix, stringify!($name)))?),)* }) }
            }
        }
    };
    ($visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $error:ty = $symbol:expr => $library:expr) => {
        /// # Safety
        /// The C function has this signature, and the arguments are as the library's manual requires.
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #[inline]
        $visibility unsafe fn $name($($argument: $type),*) -> std::result::Result<(), $error> {
            static ADDRESS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
            let address = $crate::remembered(&$library, $symbol, &ADDRESS)?;
            // SAFETY: the caller's contract.
            let status = unsafe {
                std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> u32>(address)($($argument),*)
            };
            $crate::OnDemand::check(&$library, $symbol, status)
        }
    };
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    enum Error {
        Missing(&'static str),
        Status(&'static str, i32),
    }

    impl CallError<i32> for Error {
        fn missing(function: &'static str) -> Self {
            Error::Missing(function)
        }

        fn check(function: &'static str, status: i32) -> Result<(), Self> {
            if status == 0 { Ok(()) } else { Err(Error::Status(function, status)) }
        }
    }

    #[test]
    fn a_table_calls_what_the_library_has_and_names_what_it_lacks() {
        bind! {
            struct Libc: extern "C" -> i32, prefix "a";
            bs(number: i32);
            bsent_function();
        }
        let process = libloading::os::unix::Library::this().into();
        // SAFETY: that is the signature of `abs`.
        unsafe {
            let libc = Libc::<Error>::bind(&process);
            assert_eq!((libc.bs(0), libc.bs(-7)), (Ok(()), Err(Error::Status("abs", 7))));
            assert_eq!(libc.bsent_function(), Err(Error::Missing("absent_function")));
        }
    }
}
