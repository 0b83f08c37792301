//! The exported functions, with the signatures of `hsa.h` and its AMD extensions. Raw pointers stop here.

mod attributes;
mod code;
mod image;
mod memory;
mod queue;
mod system;
mod unsupported;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use self::attributes::Attribute;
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

/// An argument that the caller promises to be null or writable. Only the C caller can make one.
#[repr(transparent)]
struct Out<T>(*mut T);

/// An argument that the caller promises to be null or readable. Only the C caller can make one.
#[repr(transparent)]
struct In<T>(*const T);

impl<T> Out<T> {
    /// Null is refused before anything is made that could leak.
    fn fill(self, make: impl FnOnce() -> Result<T>) -> Result {
        let place = std::ptr::NonNull::new(self.0).ok_or(Status::INVALID_ARGUMENT)?;
        let value = make()?;
        // SAFETY: the caller's promise.
        unsafe { place.write_unaligned(value) };
        Ok(())
    }
}

impl Out<u8> {
    /// The caller's buffer has the size that the attribute's specification gives.
    fn write_attribute(self, Attribute(bytes): Attribute) -> Result {
        self.write_bytes(&bytes)
    }

    /// The caller has said that its buffer is this large.
    fn write_bytes(self, bytes: &[u8]) -> Result {
        let place = std::ptr::NonNull::new(self.0).ok_or(Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller's promise.
        unsafe { place.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

impl<T: Copy> In<T> {
    fn read(&self) -> Result<T> {
        Ok(self.slice(1)?[0])
    }

    /// `count` is the length that the caller gave.
    fn slice(&self, count: usize) -> Result<&[T]> {
        match (count, self.0.is_null()) {
            (0, _) => Ok(&[]),
            (_, true) => Err(Status::INVALID_ARGUMENT),
            // SAFETY: the caller's promise.
            _ => Ok(unsafe { std::slice::from_raw_parts(self.0, count) }),
        }
    }
}

impl In<c_char> {
    fn text(&self) -> Result<&str> {
        self.read()?;
        // SAFETY: the caller's promise, of a C string.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(|_| Status::INVALID_ARGUMENT)
    }
}
