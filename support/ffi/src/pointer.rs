//! The caller's pointers. Raw pointers stop here.
//!
//! An API's manual says how much each function reads or writes through each argument, and the caller promises that
//! much. These types carry that promise. They refuse null, and never assume alignment.
//!
//! A library fixes the error type once, as in `pub type In<T> = ffi::In<T, Error>`, with `Error: From<BadPointer>`.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

/// The pointer is null, or no array can have the length that came with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadPointer;

/// Null, or valid for the accesses that the manual gives for it, until the call returns.
///
/// It has a raw pointer's layout, so an export may take it as an argument directly.
#[repr(transparent)]
pub struct Pointer<T, const WRITABLE: bool, E>(*mut T, PhantomData<fn() -> E>);

/// Memory that the call may read.
pub type In<T, E = BadPointer> = Pointer<T, false, E>;
/// Memory that the call may read and write.
pub type Out<T, E = BadPointer> = Pointer<T, true, E>;

impl<T, const WRITABLE: bool, E> Clone for Pointer<T, WRITABLE, E> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const WRITABLE: bool, E> Copy for Pointer<T, WRITABLE, E> {}

impl<T, const WRITABLE: bool, E: From<BadPointer>> Pointer<T, WRITABLE, E> {
    pub const NULL: Self = Self(std::ptr::null_mut(), PhantomData);

    /// # Safety
    /// The caller gave this pointer, as an argument or within one, to the call that is running.
    pub unsafe fn new(pointer: *const T) -> Self {
        Self(pointer.cast_mut(), PhantomData)
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// For passing the argument on to another C function.
    pub fn raw(self) -> *mut T {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses null early, before there is something to leak.
    pub fn check(self) -> Result<(), E> {
        if self.is_null() { Err(BadPointer.into()) } else { Ok(()) }
    }

    /// For a `void *` whose type another argument decides.
    pub fn cast<U>(self) -> Pointer<U, WRITABLE, E> {
        Pointer(self.0.cast(), PhantomData)
    }

    pub fn read_only(self) -> In<T, E> {
        Pointer(self.0, PhantomData)
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index), PhantomData) }
    }
}

impl<T: Copy, const WRITABLE: bool, E: From<BadPointer>> Pointer<T, WRITABLE, E> {
    pub fn read(self) -> Result<T, E> {
        self.optional().ok_or_else(|| BadPointer.into())
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: the type's promise.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// A copy of an array. An empty one may be null, and a negative count is refused.
    pub fn list(self, count: impl TryInto<usize>) -> Result<Vec<T>, E> {
        let count = count.try_into().map_err(|_| BadPointer)?;
        (0..count).map(|index| self.at(index).read()).collect()
    }
}

impl<const WRITABLE: bool, E: From<BadPointer>> Pointer<u8, WRITABLE, E> {
    pub fn bytes(&self, count: usize) -> Result<&[u8], E> {
        self.check()?;
        isize::try_from(count).map_err(|_| BadPointer)?;
        // SAFETY: the type's promise.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl<E: From<BadPointer>> In<c_char, E> {
    pub fn text(&self) -> Result<&CStr, E> {
        self.check()?;
        // SAFETY: the type's promise.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }
}

impl<T: Copy, E: From<BadPointer>> Out<T, E> {
    pub fn write(self, value: T) -> Result<(), E> {
        self.offer(value);
        self.check()
    }

    /// Fills an array. An empty one may be null.
    pub fn write_all(self, values: impl IntoIterator<Item = T>) -> Result<(), E> {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.at(index).write(value))
    }

    /// Writes an output that the caller need not ask for.
    pub fn offer(self, value: T) {
        if !self.is_null() {
            // SAFETY: the type's promise.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// Fills an array that the caller need not ask for.
    pub fn offer_all(self, values: impl IntoIterator<Item = T>) {
        values.into_iter().enumerate().for_each(|(index, value)| self.at(index).offer(value));
    }
}

impl<E: From<BadPointer>> Out<c_char, E> {
    /// Writes the text and a terminator, into a buffer whose size the manual fixes or the call has checked.
    pub fn write_text(self, text: &str) -> Result<(), E> {
        self.cast().write_all(text.bytes().chain([0]))
    }

    /// Writes as much of `text` as fits before a terminator, and gives how much that was.
    pub fn offer_text(self, text: &str, capacity: usize) -> usize {
        let Some(room) = capacity.checked_sub(1) else { return 0 };
        let fitting = &text.as_bytes()[..text.len().min(room)];
        self.cast().offer_all(fitting.iter().copied().chain([0u8]));
        fitting.len()
    }
}

/// For macros that generate exports from C signatures: `Argument(x).accept::<Error>()` wraps a pointer, and passes
/// anything else through. That works because the type's own methods take precedence over that of [`Plain`].
pub struct Argument<T>(pub T);

impl<T> Argument<*const T> {
    /// # Safety
    /// As for [`Pointer::new`].
    pub unsafe fn accept<E>(self) -> In<T, E> {
        Pointer(self.0.cast_mut(), PhantomData)
    }
}

impl<T> Argument<*mut T> {
    /// # Safety
    /// As for [`Pointer::new`].
    pub unsafe fn accept<E>(self) -> Out<T, E> {
        Pointer(self.0, PhantomData)
    }
}

pub trait Plain<T> {
    fn accept<E>(self) -> T;
}

impl<T> Plain<T> for Argument<T> {
    fn accept<E>(self) -> T {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_is_refused_unless_nothing_is_accessed() {
        let null = Out::<u32>::NULL;
        assert_eq!(
            (null.read(), null.write(1), null.at(3).write(1)),
            (Err(BadPointer), Err(BadPointer), Err(BadPointer))
        );
        assert_eq!((null.list(0), null.write_all([])), (Ok(Vec::new()), Ok(())));
        assert_eq!(null.list(-1), Err(BadPointer));
    }

    #[test]
    fn text_is_cut_before_its_terminator() {
        let mut buffer = [b'#'; 6];
        // SAFETY: the buffer outlives the calls.
        let out: Out<c_char> = unsafe { Argument(buffer.as_mut_ptr()).accept() }.cast();
        assert_eq!((out.offer_text("abcdef", 0), out.offer_text("abcdef", 4)), (0, 3));
        assert_eq!(&buffer, b"abc\0##");
    }
}
