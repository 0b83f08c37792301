//! How the arguments of a forwarded function become those of its twin in ROCm.

use crate::error::{Result, require};
use crate::pointer::Ptr;

/// An argument as NVIDIA's library takes it.
pub trait Argument: Copy {
    /// The same as ROCm's takes it.
    type Twin: Copy;
    const IS_ANSWER: bool = false;

    fn translate(self) -> Result<Self::Twin>;
}

/// A leading dimension. NVIDIA refuses 0 even for an empty matrix, and ROCm does not.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Leading<T>(pub T);

impl<T: Copy + Into<i64>> Argument for Leading<T> {
    type Twin = T;

    #[inline]
    fn translate(self) -> Result<T> {
        require(self.0.into() > 0).map(|()| self.0)
    }
}

/// The place for a result that ROCm waits for, if the handle's pointer mode has it on the host.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Answer(Ptr);

impl Argument for Answer {
    type Twin = Ptr;
    const IS_ANSWER: bool = true;

    #[inline]
    fn translate(self) -> Result<Ptr> {
        Ok(self.0)
    }
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            type Twin = Self;

            #[inline]
            fn translate(self) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

unchanged!(i32, i64, usize, f32, f64, Ptr);
