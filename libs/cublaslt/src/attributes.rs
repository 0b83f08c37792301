//! Descriptors whose fields the program sets and gets by number.
//!
//! One that the library creates is a handle. A program may also keep one in a block of its own, and passes both alike.

use crate::prelude::*;

/// Marks a handle. No address in a process has this bit.
const IS_HANDLE: u64 = 1 << 62;

/// A handle with its mark, or the program's block.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor<T>(Out<T>);

impl<T: Copy + Send + Sync + 'static> Descriptor<T> {
    pub fn create(out: Out<u64>, value: T) -> Result {
        out.check()?;
        out.write(Handle::new(value)?.number() | IS_HANDLE)
    }

    pub fn read(self) -> Result<T> {
        self.handle().map_or_else(|| self.0.read(), |handle| handle.get().map_err(invalid))
    }

    pub fn write(self, value: T) -> Result {
        self.handle().map_or_else(|| self.0.write(value), |handle| handle.set(value).map_err(invalid))
    }

    /// It accepts null. A block of the program's is not ours to destroy.
    pub fn destroy(self) -> Result {
        self.handle().map_or_else(|| require(self.0.is_null()), |handle| handle.destroy().map_err(invalid))
    }

    fn handle(self) -> Option<Handle<T>> {
        let number = self.0.address();
        (number & IS_HANDLE != 0).then(|| Handle::from_number(number & !IS_HANDLE))
    }
}

/// The status for an unknown handle means the library's own.
fn invalid(_: Error) -> Error {
    Kind::InvalidValue.into()
}

pub fn read_attribute<T: Copy>(value: In<c_void>, size: usize) -> Result<T> {
    require(size == size_of::<T>())?;
    value.cast().read()
}

/// A size of 0 asks for the size.
pub fn write_attribute<T: Copy>(field: T, value: Out<c_void>, size: usize, written: Out<usize>) -> Result {
    if size == 0 {
        return written.write(size_of::<T>());
    }
    require(size == size_of::<T>())?;
    written.offer(size);
    value.cast().write(field)
}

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
        }

        exports!(
            fn $set(descriptor: Descriptor<$name>, attribute: i32, value: In<c_void>, size: usize) {
                let mut it = descriptor.read()?;
                match attribute {
                    $($attribute => it.$field = crate::attributes::read_attribute(value, size)?,)*
                    _ => return Err(Kind::InvalidValue.into()),
                }
                descriptor.write(it)
            }

            fn $get(
                descriptor: Descriptor<$name>, attribute: i32, value: Out<c_void>, size: usize, written: Out<usize>,
            ) {
                let it = descriptor.read()?;
                match attribute {
                    $($attribute => crate::attributes::write_attribute(it.$field, value, size, written),)*
                    _ => Err(Kind::InvalidValue.into()),
                }
            }
        );
    };
}

/// Exports the functions that make a descriptor, as a handle or in the program's block, and that destroy one.
macro_rules! life_cycle {
    ($name:ident: $create:ident, $init:ident, $destroy:ident, |$($argument:ident: $type:ty),*| $value:expr) => {
        exports!(
            fn $create(out: Out<Descriptor<$name>>, $($argument: $type),*) {
                Descriptor::<$name>::create(out.cast(), $value)
            }

            fn $init(out: Out<$name>, size: usize, $($argument: $type),*) {
                if size < size_of::<$name>() {
                    return Err(Kind::OutOfMemory.into());
                }
                out.write($value)
            }

            fn $destroy(descriptor: Descriptor<$name>) {
                descriptor.destroy()
            }
        );
    };
}
