//! The program's pointers, as they arrive in an export's arguments.
//!
//! A library's manual says how much each function reads or writes through each argument, and the program promises that
//! much when it calls. These types carry that promise, so they can only be received, never made from a number.

use std::ffi::{CStr, c_char};

use crate::error::{Kind, Result, require};

/// An address that is passed on to ROCm or the driver: an array on the device, or a scalar on either side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ptr(pub(crate) u64);

/// Host memory that the call may read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// Host memory that the call may read and write.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl Ptr {
    pub const NULL: Self = Self(0);

    /// For a call that is over while the value lives.
    pub fn to<T: ?Sized>(value: &T) -> Self {
        Self(std::ptr::from_ref(value).expose_provenance() as u64)
    }

    pub fn address(self) -> u64 {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// Another place in the same array.
    pub fn offset(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    /// For an argument that the call's modes place on the host.
    pub fn on_host<T>(self) -> Out<T> {
        Out(std::ptr::with_exposed_provenance_mut(self.0 as usize))
    }
}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn read(self) -> Result<T> {
        self.at(0)
    }

    pub fn at(self, index: usize) -> Result<T> {
        require(!self.is_null())?;
        // SAFETY: the type's promise.
        Ok(unsafe { self.0.add(index).read_unaligned() })
    }

    /// A copy of an array. An empty one may be null.
    pub fn list(self, count: impl TryInto<usize>) -> Result<Vec<T>> {
        (0..count.try_into().map_err(|_| Kind::InvalidValue)?).map(|index| self.at(index)).collect()
    }

    /// For a `void *` whose type another argument decides.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl In<c_char> {
    pub fn text(&self) -> Result<&str> {
        require(!self.is_null())?;
        // SAFETY: the type's promise.
        unsafe { CStr::from_ptr(self.0) }.to_str().map_err(|_| Kind::InvalidValue.into())
    }
}

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses null early, before there is something to leak.
    pub fn check(self) -> Result {
        require(!self.is_null())
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    pub fn read_only(self) -> In<T> {
        In(self.0)
    }

    pub fn read(self) -> Result<T> {
        self.read_only().read()
    }

    pub fn write(self, value: T) -> Result {
        self.write_all([value])
    }

    /// Writes an output that the program need not ask for.
    pub fn offer(self, value: T) {
        let _ = self.write(value);
    }

    pub fn write_all(self, values: impl IntoIterator<Item = T>) -> Result {
        for (index, value) in values.into_iter().enumerate() {
            self.check()?;
            // SAFETY: the type's promise.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }

    /// For a `void *` whose type another argument decides.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

impl<T> Out<T> {
    /// Gives the program a block of its own to point at. [`Self::free`] takes it back.
    pub fn allocate(value: T) -> Self {
        Self(Box::into_raw(Box::new(value)))
    }

    /// For the argument of a call that destroys what [`Self::allocate`] has made.
    pub fn free(self) {
        if !self.0.is_null() {
            // SAFETY: the type's promise.
            drop(unsafe { Box::from_raw(self.0) });
        }
    }
}

impl Out<c_char> {
    /// Writes the text and a terminator.
    pub fn write_text(self, text: &str) -> Result {
        self.cast().write_all(text.bytes().chain([0]))
    }
}
