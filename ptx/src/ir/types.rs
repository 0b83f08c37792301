//! PTX's types and state spaces.

/// Declares an enum whose variants have spellings in PTX; the first is the usual one.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $first:literal $(| $other:literal)*,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub fn parse(word: &str) -> Option<Self> {
                match word {
                    $($first $(| $other)* => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $first,)* })
            }
        }
    };
}
pub(crate) use spelled;

spelled! {
    /// The type of a register, a variable or an operand.
    Type {
        Pred = "pred",
        B1 = "b1", B8 = "b8", B16 = "b16", B32 = "b32", B64 = "b64", B128 = "b128",
        U2 = "u2", U4 = "u4", U8 = "u8", U16 = "u16", U32 = "u32", U64 = "u64", U16x2 = "u16x2",
        S2 = "s2", S4 = "s4", S8 = "s8", S16 = "s16", S32 = "s32", S64 = "s64", S16x2 = "s16x2",
        E4m3 = "e4m3", E5m2 = "e5m2", F16 = "f16", Bf16 = "bf16", Tf32 = "tf32", F32 = "f32", F64 = "f64",
        E4m3x2 = "e4m3x2", E5m2x2 = "e5m2x2", F16x2 = "f16x2", Bf16x2 = "bf16x2", F32x2 = "f32x2",
    }
}

impl Type {
    pub fn bits(self) -> u32 {
        use Type::*;
        match self {
            Pred | B1 => 1,
            U2 | S2 => 2,
            U4 | S4 => 4,
            B8 | U8 | S8 | E4m3 | E5m2 => 8,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 => 16,
            B32 | U32 | S32 | F32 | Tf32 | U16x2 | S16x2 | F16x2 | Bf16x2 => 32,
            B64 | U64 | S64 | F64 | F32x2 => 64,
            B128 => 128,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The type of each half of a packed type; any other type is its own element.
    pub fn element(self) -> Self {
        match self {
            Self::U16x2 => Self::U16,
            Self::S16x2 => Self::S16,
            Self::E4m3x2 => Self::E4m3,
            Self::E5m2x2 => Self::E5m2,
            Self::F16x2 => Self::F16,
            Self::Bf16x2 => Self::Bf16,
            Self::F32x2 => Self::F32,
            other => other,
        }
    }

    pub fn lanes(self) -> u32 {
        self.bits() / self.element().bits()
    }

    pub fn is_signed(self) -> bool {
        matches!(self.element(), Self::S2 | Self::S4 | Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self.element(), Self::U2 | Self::U4 | Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    pub fn is_float(self) -> bool {
        matches!(self.element(), Self::E4m3 | Self::E5m2 | Self::F16 | Self::Bf16 | Self::Tf32 | Self::F32 | Self::F64)
    }

    /// The untyped type of a width.
    pub fn untyped(bits: u32) -> Option<Self> {
        [Self::B8, Self::B16, Self::B32, Self::B64, Self::B128].into_iter().find(|ty| ty.bits() == bits)
    }

    /// The result type of `mul.wide`.
    pub fn doubled(self) -> Self {
        match self {
            Self::U16 => Self::U32,
            Self::S16 => Self::S32,
            Self::S32 => Self::S64,
            _ => Self::U64,
        }
    }
}

spelled! {
    /// A state space that has addresses.
    Space {
        Generic = "generic",
        Global = "global",
        Const = "const",
        Shared = "shared" | "shared::cta" | "shared::cluster",
        Local = "local",
        Param = "param" | "param::entry" | "param::func",
    }
}
