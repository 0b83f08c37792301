//! The macros that turn a list of C declarations into Rust types and into data about them.

pub use ffi::Handle;

/// The declarations of one area of the API.
pub struct Declarations {
    /// Flags and enumerators.
    pub constants: &'static [(&'static str, i64)],
    pub records: &'static [Record],
}

/// A structure or a union.
pub struct Record {
    pub name: &'static str,
    pub size: usize,
    pub fields: &'static [Field],
}

pub struct Field {
    /// `anonymous` for a union that has no name in C.
    pub name: &'static str,
    pub offset: usize,
    pub size: usize,
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub usize);

        impl $name {
            pub const NULL: Self = Self(0);
        }

        impl Handle for $name {
            #[inline]
            fn from_bits(bits: usize) -> Self {
                Self(bits)
            }

            #[inline]
            fn bits(self) -> usize {
                self.0
            }
        }

        impl $crate::Inspect for $name {
            #[inline]
            fn inspect(&self) -> $crate::Value {
                $crate::Value::Unsigned(self.0 as u64)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }
    )*};
}

macro_rules! enumeration {
    ($name:ident { $($variant:ident = $value:literal,)* }) => {
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        $(pub const $variant: $name = $name($value);)*

        impl $name {
            /// The first enumerator that has this value.
            pub fn name(self) -> Option<&'static std::ffi::CStr> {
                const NAMES: &[(u32, &str)] = &[$(($value, concat!(stringify!($variant), "\0"))),*];
                let (_, name) = NAMES.iter().find(|(value, _)| *value == self.0)?;
                std::ffi::CStr::from_bytes_with_nul(name.as_bytes()).ok()
            }
        }

        impl $crate::Inspect for $name {
            #[inline]
            fn inspect(&self) -> $crate::Value {
                $crate::Value::Enumerator(self.0, |number| $name(number).name())
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(&name.to_string_lossy()),
                    None => write!(f, "{}({})", stringify!($name), self.0),
                }
            }
        }
    };
}

macro_rules! record {
    (struct $name:ident { $($field:ident: $type:ty,)* }) => {
        record!(@common #[derive(Debug)] struct $name { $($field: $type,)* });

        impl $crate::Inspect for $name {
            #[inline]
            fn inspect(&self) -> $crate::Value {
                $crate::Value::Fields(&[$(stringify!($field)),*], Box::new([$($crate::Inspect::inspect(&self.$field)),*]))
            }
        }
    };
    (union $name:ident $fields:tt) => {
        record!(@common union $name $fields);

        impl $crate::Inspect for $name {
            #[inline]
            fn inspect(&self) -> $crate::Value {
                $crate::Value::Union
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
    (@common $(#[$attribute:meta])? $kind:ident $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$attribute])?
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub $kind $name {
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an optional function, for which zero is valid.
                unsafe { std::mem::zeroed() }
            }
        }

        // SAFETY: a record is plain data. Following one of its pointers is the unsafe act.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}
    };
}

macro_rules! declare {
    (
        constants { $($constant:ident: $integer:ty = $number:literal;)* }
        enums { $($enum:ident { $($variant:ident = $value:literal,)* })* }
        records { $($kind:ident $record:ident { $($field:ident: $type:ty,)* })* }
    ) => {
        $(pub const $constant: $integer = $number;)*
        $(enumeration!($enum { $($variant = $value,)* });)*
        $(record!($kind $record { $($field: $type,)* });)*

        pub(crate) const AREA: Declarations = Declarations {
            constants: &[$((stringify!($constant), $number),)* $($((stringify!($variant), $value),)*)*],
            records: &[$(Record {
                name: stringify!($record),
                size: size_of::<$record>(),
                fields: &[$(Field {
                    name: stringify!($field),
                    offset: std::mem::offset_of!($record, $field),
                    size: size_of::<$type>(),
                }),*],
            }),*],
        };
    };
}
