//! Descriptors whose fields the program sets and gets by number.
//!
//! They are plain memory and not handles, because a program may keep one in a block of its own.

use std::ops::Range;

use crate::prelude::*;

/// Declares a descriptor that fits the opaque type of `$size` bytes, and exports the functions for its attributes.
macro_rules! descriptor {
    (
        $(#[doc = $doc:literal])* $name:ident in $size:literal, $set:ident, $get:ident {
            $($attribute:ident = $number:literal => $field:ident: $type:ty = $default:expr,)*
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        const _: () = assert!(size_of::<$name>() <= $size);
        constants!(i32: $($attribute = $number),*);

        impl $name {
            pub const DEFAULT: Self = Self { $($field: $default,)* };

            fn bytes_of(attribute: i32) -> Result<std::ops::Range<usize>> {
                let (start, size) = match attribute {
                    $($attribute => (std::mem::offset_of!($name, $field), size_of::<$type>()),)*
                    _ => return Err(Kind::InvalidValue.into()),
                };
                Ok(start..start + size)
            }
        }

        exports!(
            fn $set(descriptor: Ptr, attribute: i32, value: In<u8>, size: usize) {
                crate::attributes::set(descriptor, $name::bytes_of(attribute)?, value, size)
            }

            fn $get(descriptor: Ptr, attribute: i32, value: Out<u8>, size: usize, written: Out<usize>) {
                crate::attributes::get(descriptor, $name::bytes_of(attribute)?, value, size, written)
            }
        );
    };
}

pub fn set(descriptor: Ptr, field: Range<usize>, value: In<u8>, size: usize) -> Result {
    require(!descriptor.is_null() && size == field.len())?;
    descriptor.offset(field.start as i64).on_host().write_all(value.list(size)?)
}

/// A size of 0 asks for the size.
pub fn get(descriptor: Ptr, field: Range<usize>, value: Out<u8>, size: usize, written: Out<usize>) -> Result {
    require(!descriptor.is_null())?;
    if size == 0 {
        return written.write(field.len());
    }
    require(size == field.len())?;
    written.offer(size);
    value.write_all(descriptor.offset(field.start as i64).on_host().read_only().list(size)?)
}

/// Exports the functions that make a descriptor, in new memory or the program's own, and that destroy one.
macro_rules! life_cycle {
    ($name:ident: $create:ident, $init:ident, $destroy:ident, |$($argument:ident: $type:ty),*| $value:expr) => {
        exports!(
            fn $create(out: Out<Out<$name>>, $($argument: $type),*) {
                out.check()?;
                out.write(Out::allocate($value))
            }

            fn $init(out: Out<$name>, size: usize, $($argument: $type),*) {
                if size < size_of::<$name>() {
                    return Err(Kind::OutOfMemory.into());
                }
                out.write($value)
            }

            fn $destroy(descriptor: Out<$name>) {
                descriptor.free();
                Ok(())
            }
        );
    };
}
