//! Any argument of any driver function as plain data, for tools that record calls.

use std::ffi::{CStr, c_char, c_void};

#[derive(Clone, Debug)]
pub enum Value {
    /// Handles and addresses too.
    Unsigned(u64),
    Signed(i64),
    Real(f32),
    /// A number, and the function that names it.
    Enumerator(u32, fn(u32) -> Option<&'static CStr>),
    Text(Box<CStr>),
    List(Box<[Value]>),
    /// A structure's names and values.
    Fields(&'static [&'static str], Box<[Value]>),
    /// A union, which does not say what it holds.
    Union,
}

pub trait Inspect {
    /// Follows no pointer.
    fn inspect(&self) -> Value;

    /// As [`Inspect::inspect`], but a pointer shows what it points to.
    ///
    /// # Safety
    /// This is an argument of a call that has just succeeded.
    unsafe fn inspect_deeply(&self) -> Value {
        self.inspect()
    }

    /// What a pointer to this type shows, if more than its address.
    ///
    /// # Safety
    /// The pointer is valid. If `is_constant`, it is an input.
    unsafe fn inspect_pointee(pointer: *const Self, _is_constant: bool) -> Option<Value>
    where
        Self: Sized,
    {
        // SAFETY: the caller's contract. Every type here is plain data.
        Some(unsafe { pointer.read_unaligned() }.inspect())
    }
}

macro_rules! numbers {
    ($($type:ty => $variant:ident,)*) => {$(
        impl Inspect for $type {
            #[inline]
            fn inspect(&self) -> Value {
                Value::$variant(*self as _)
            }
        }
    )*};
}

numbers! {
    u8 => Unsigned, u16 => Unsigned, u32 => Unsigned, u64 => Unsigned, usize => Unsigned,
    i32 => Signed, i64 => Signed, f32 => Real,
}

impl Inspect for c_char {
    fn inspect(&self) -> Value {
        Value::Unsigned(*self as u8 as u64)
    }

    /// An output need not end in a NUL.
    unsafe fn inspect_pointee(pointer: *const Self, is_constant: bool) -> Option<Value> {
        // SAFETY: every input of this type is a C string.
        is_constant.then(|| Value::Text(unsafe { CStr::from_ptr(pointer) }.into()))
    }
}

impl Inspect for c_void {
    fn inspect(&self) -> Value {
        Value::Union
    }

    unsafe fn inspect_pointee(_: *const Self, _: bool) -> Option<Value> {
        None
    }
}

impl<T: Inspect, const N: usize> Inspect for [T; N] {
    fn inspect(&self) -> Value {
        Value::List(self.iter().map(T::inspect).collect())
    }
}

macro_rules! pointers {
    ($($pointer:ty, $is_constant:literal;)*) => {$(
        impl<T: Inspect> Inspect for $pointer {
            #[inline]
            fn inspect(&self) -> Value {
                Value::Unsigned(self.addr() as u64)
            }

            #[inline]
            unsafe fn inspect_deeply(&self) -> Value {
                // An empty array is null, or in Rust some other address in the first page.
                // SAFETY: the call has used any other pointer.
                let pointee = (self.addr() >= 4096).then(|| unsafe { T::inspect_pointee(*self, $is_constant) });
                pointee.flatten().unwrap_or_else(|| self.inspect())
            }
        }
    )*};
}

pointers!(*const T, true; *mut T, false;);

macro_rules! callbacks {
    ($(($($argument:ident),*))*) => {$(
        impl<R, $($argument),*> Inspect for Option<unsafe extern "system" fn($($argument),*) -> R> {
            fn inspect(&self) -> Value {
                Value::Unsigned(self.map_or(0, |function| function as usize as u64))
            }
        }
    )*};
}

callbacks!((A)(A, B, C)(A, B, C, D));
