//! The exported functions, with the signatures of `hsa.h` and its AMD extensions. Raw pointers stop here.

mod attributes;
mod code;
mod image;
mod memory;
mod queue;
mod system;
mod unsupported;

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::status::{Result, Status};

/// Exports functions whose bodies give a `Result`: of `()` for a status, or of the value that the function returns.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $value:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $kind),*) -> export!(@returned $($value)?) {
            export!(@convert $($value)?)($crate::api::guard(|| $body))
        }
    )*};
    (@returned) => { $crate::status::Status };
    (@returned $value:ty) => { $value };
    (@convert) => { $crate::api::status_of };
    (@convert $value:ty) => { $crate::status::Result::<$value>::unwrap_or_default };
}
use export;

/// No panic may unwind into HIP. Its message is on stderr by now.
fn guard<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Status::ERROR))
}

fn status_of(result: Result) -> Status {
    result.err().unwrap_or(Status::SUCCESS)
}

type In<T> = ffi::In<T, Status>;
type Out<T> = ffi::Out<T, Status>;

/// Refuses a null output before anything is made that could leak.
fn fill<T: Copy>(output: Out<T>, make: impl FnOnce() -> Result<T>) -> Result {
    output.check()?;
    output.write(make()?)
}

fn text(string: &In<c_char>) -> Result<&str> {
    string.text()?.to_str().map_err(|_| Status::INVALID_ARGUMENT)
}
