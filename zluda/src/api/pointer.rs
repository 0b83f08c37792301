//! The program's pointers. Raw pointers stop here.
//!
//! CUDA's manual says how much each function reads or writes through each argument, and the program promises that
//! much when it calls. These types carry that promise. They refuse null, and never assume alignment.

use std::ffi::CStr;

use crate::prelude::*;

/// Null, or valid for the accesses that the manual gives for it, until the call returns.
pub struct Pointer<T, const WRITABLE: bool>(*mut T);

pub type In<T> = Pointer<T, false>;
pub type Out<T> = Pointer<T, true>;

impl<T, const WRITABLE: bool> Clone for Pointer<T, WRITABLE> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const WRITABLE: bool> Copy for Pointer<T, WRITABLE> {}

impl<T, const WRITABLE: bool> Pointer<T, WRITABLE> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// # Safety
    /// The program gave this pointer, as an argument or within one, to the call that is running.
    pub unsafe fn new(pointer: *const T) -> Self {
        Self(pointer.cast_mut())
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses null early, before there is something to leak.
    pub fn check(self) -> Result {
        require(!self.is_null())
    }

    /// For a `void *` whose type another argument decides.
    pub fn cast<U>(self) -> Pointer<U, WRITABLE> {
        Pointer(self.0.cast())
    }

    pub fn read_only(self) -> In<T> {
        Pointer(self.0)
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }
}

impl<T: Copy, const WRITABLE: bool> Pointer<T, WRITABLE> {
    pub fn read(self) -> Result<T> {
        self.optional().ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    pub fn optional(self) -> Option<T> {
        // SAFETY: the type's promise.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    /// A copy of an array. An empty one may be null.
    pub fn list(self, count: usize) -> Result<Vec<T>> {
        (0..count).map(|index| self.at(index).read()).collect()
    }
}

impl<const WRITABLE: bool> Pointer<u8, WRITABLE> {
    pub fn bytes(&self, count: usize) -> Result<&[u8]> {
        require(!self.is_null() && isize::try_from(count).is_ok())?;
        // SAFETY: the type's promise.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

impl In<c_char> {
    pub fn text(&self) -> Result<&CStr> {
        self.check()?;
        // SAFETY: the type's promise.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }
}

impl<T: Copy> Out<T> {
    pub fn write(self, value: T) -> Result {
        self.offer(value);
        self.check()
    }

    /// Writes an output that the program need not ask for.
    pub fn offer(self, value: T) {
        if !self.is_null() {
            // SAFETY: the type's promise.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// Fills an array that the program need not ask for.
    pub fn offer_all(self, values: impl IntoIterator<Item = T>) {
        values.into_iter().enumerate().for_each(|(index, value)| self.at(index).offer(value));
    }
}

impl Out<c_char> {
    /// Writes as much of `text` as fits before a terminator, and gives how much that was.
    pub fn offer_text(self, text: &str, capacity: usize) -> usize {
        let Some(room) = capacity.checked_sub(1) else { return 0 };
        let fitting = &text.as_bytes()[..text.len().min(room)];
        self.cast().offer_all(fitting.iter().copied().chain([0u8]));
        fitting.len()
    }
}
