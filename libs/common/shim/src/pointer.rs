//! The program's pointers, as they arrive in an export's arguments.
//!
//! A library's manual says how much each function reads or writes through each argument, and the program promises that
//! much when it calls. These types carry that promise. Safe code can only receive them, from the program or the driver.

use crate::error::Error;

/// Host memory that the call may read.
pub type In<T> = ffi::In<T, Error>;
/// Host memory that the call may read and write.
pub type Out<T> = ffi::Out<T, Error>;

/// An address that is passed on to ROCm or the driver: an array on the device, or a scalar on either side.
///
/// Safe code cannot make one from a number, move one, or reach the memory behind one:
///
/// ```compile_fail,E0133
/// fn read(scalar: shim::prelude::Ptr) -> u8 { scalar.on_host().read().unwrap() }
/// ```
/// ```compile_fail,E0133
/// let anywhere = shim::prelude::Ptr::NULL.offset(0x1000);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ptr(pub(crate) u64);

impl Ptr {
    pub const NULL: Self = Self(0);

    /// A value of ours on the host.
    ///
    /// # Safety
    /// It is only read through the result, and only while it lives.
    pub unsafe fn of<T: ?Sized>(value: &T) -> Self {
        Self(std::ptr::from_ref(value).expose_provenance() as u64)
    }

    pub fn address(self) -> u64 {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// # Safety
    /// The result lies in the same array.
    pub unsafe fn offset(self, bytes: i64) -> Self {
        Self(self.0.wrapping_add_signed(bytes))
    }

    /// # Safety
    /// It is an argument of the running call, whose modes place it on the host.
    pub unsafe fn on_host<T>(self) -> In<T> {
        // SAFETY: the caller's contract.
        unsafe { In::new(std::ptr::with_exposed_provenance(self.0 as usize)) }
    }
}
