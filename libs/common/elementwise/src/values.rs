//! A thread's values. Each operation on them adds an instruction to its kernel, and each plain number a parameter.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use crate::Thread;
use crate::thread::Register;

/// A signed integer of 64 bits.
#[derive(Clone, Copy)]
pub struct Int<'t>(pub(crate) &'t Thread, pub(crate) Register);

/// A float of the thread's precision.
#[derive(Clone, Copy)]
pub struct Real<'t>(pub(crate) &'t Thread, pub(crate) Register);

#[derive(Clone, Copy)]
pub struct Flag<'t>(pub(crate) &'t Thread, pub(crate) Register);

/// A value of the thread's, or a plain number that becomes one.
pub trait Operand<'t, T> {
    fn on(self, thread: &'t Thread) -> T;
}

impl<'t> Operand<'t, Int<'t>> for i64 {
    fn on(self, thread: &'t Thread) -> Int<'t> {
        thread.int(self)
    }
}

impl<'t> Operand<'t, Real<'t>> for f64 {
    fn on(self, thread: &'t Thread) -> Real<'t> {
        thread.real(self)
    }
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $opcode:literal),*) => {$(
        impl<'t, T: Operand<'t, Self>> $trait<T> for $type<'t> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary($opcode, other.on(self.0))
            }
        }
    )*};
}

/// What both kinds of number have.
macro_rules! number {
    ($type:ident, |$thread:ident| $kind:expr, $differs:literal) => {
        impl<'t> Operand<'t, Self> for $type<'t> {
            fn on(self, _: &'t Thread) -> Self {
                self
            }
        }

        impl<'t> $type<'t> {
            pub(crate) fn kind(self) -> &'static str {
                let $thread = self.0;
                $kind
            }

            pub(crate) fn unary(self, operation: &str) -> Self {
                Self(self.0, self.0.operate(self.kind(), operation, format_args!("{}", self.1)))
            }

            fn binary(self, operation: &str, other: Self) -> Self {
                Self(self.0, self.0.operate(self.kind(), operation, format_args!("{}, {}", self.1, other.1)))
            }

            fn compare(self, relation: &str, other: impl Operand<'t, Self>) -> Flag<'t> {
                let (kind, other) = (self.kind(), other.on(self.0));
                let opcode = format_args!("setp.{relation}.{kind}");
                Flag(self.0, self.0.compute("pred", opcode, format_args!("{}, {}", self.1, other.1)))
            }

            /// A value that can be [set](Self::set) without a change to this one.
            pub fn copy(self) -> Self {
                self.unary("mov")
            }

            pub fn set(self, value: Self) {
                self.0.line(format_args!("mov.{} {}, {};", self.kind(), self.1, value.1));
            }

            /// This value if the condition holds, and else the other.
            pub fn if_else(self, condition: Flag, other: impl Operand<'t, Self>) -> Self {
                let operands = format_args!("{}, {}, {}", self.1, other.on(self.0).1, condition.1);
                Self(self.0, self.0.operate(self.kind(), "selp", operands))
            }

            /// Of a number and NaN it gives the number.
            pub fn min(self, other: impl Operand<'t, Self>) -> Self {
                self.binary("min", other.on(self.0))
            }

            /// Of a number and NaN it gives the number.
            pub fn max(self, other: impl Operand<'t, Self>) -> Self {
                self.binary("max", other.on(self.0))
            }

            number!(@comparisons eq "eq", ne $differs, lt "lt", le "le", gt "gt", ge "ge");
        }

        impl Neg for $type<'_> {
            type Output = Self;

            fn neg(self) -> Self {
                self.unary("neg")
            }
        }
    };
    (@comparisons $($method:ident $relation:literal),*) => {$(
        pub fn $method(self, other: impl Operand<'t, Self>) -> Flag<'t> {
            self.compare($relation, other)
        }
    )*};
}

number!(Int, |_thread| "s64", "ne");
number!(Real, |thread| thread.precision.name(), "neu");
operators!(Int: Add add "add", Sub sub "sub", Mul mul "mul.lo");
operators!(Real: Add add "add", Sub sub "sub", Mul mul "mul", Div div "div.rn");

/// Operators on bits, each with the type of its second operand.
macro_rules! bit_operators {
    ($type:ident $kind:literal: $($trait:ident $method:ident $opcode:literal $second:literal),*) => {$(
        impl $trait for $type<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let other = if $second == $kind { other.1 } else { self.0.convert($second, "s64", other.1) };
                Self(self.0, self.0.operate($kind, $opcode, format_args!("{}, {other}", self.1)))
            }
        }
    )*};
}

bit_operators!(Int "b64": BitAnd bitand "and" "b64", BitOr bitor "or" "b64", BitXor bitxor "xor" "b64");
bit_operators!(Int "b64": Shl shl "shl" "u32", Shr shr "shr" "u32");
bit_operators!(Flag "pred": BitAnd bitand "and" "pred", BitOr bitor "or" "pred");

impl Not for Flag<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0, self.0.operate("pred", "not", format_args!("{}", self.1)))
    }
}

impl<'t> Flag<'t> {
    /// 1 or 0.
    pub fn to_real(self) -> Real<'t> {
        self.0.literal(1.0).if_else(self, self.0.literal(0.0))
    }
}

impl<'t> Int<'t> {
    pub fn to_real(self) -> Real<'t> {
        Real(self.0, self.0.convert(self.0.precision.name(), "s64", self.1))
    }

    /// Whether it is at least 0 and less than `size`.
    pub fn is_within(self, size: impl Operand<'t, Self>) -> Flag<'t> {
        Flag(self.0, self.0.compute("pred", "setp.lt.u64", format_args!("{}, {}", self.1, size.on(self.0).1)))
    }

    /// The index that has this number among all within `shape`, where the last axis is innermost.
    pub fn split(self, shape: &[i64]) -> Vec<Self> {
        // A GPU divides 32-bit numbers several times faster.
        let count = shape.iter().try_fold(1u32, |count, &size| count.checked_mul(size.try_into().ok()?));
        let (thread, kind) = (self.0, if count.is_some() { "u32" } else { "u64" });
        let (mut rest, mut index) = (thread.convert(kind, "s64", self.1), Vec::new());
        for &size in shape.iter().skip(1).rev() {
            let size = thread.parameter(kind, size as u64);
            index.push(thread.operate(kind, "rem", format_args!("{rest}, {size}")));
            rest = thread.operate(kind, "div", format_args!("{rest}, {size}"));
        }
        index.extend(shape.first().map(|_| rest));
        index.into_iter().rev().map(|place| Self(thread, thread.convert("s64", kind, place))).collect()
    }

    /// The quotient and the remainder. They mean something only if both numbers are within 32 bits without a sign.
    pub fn divide(self, divisor: i64) -> (Self, Self) {
        let parts = self.split(&[1, divisor]);
        (parts[0], parts[1])
    }
}

impl<'t> Real<'t> {
    pub fn thread(self) -> &'t Thread {
        self.0
    }

    /// The nearest, or the nearest that there is.
    pub fn to_int(self) -> Int<'t> {
        Int(self.0, self.0.convert("s64", self.kind(), self.1))
    }

    pub fn is_nan(self) -> Flag<'t> {
        self.compare("nan", self)
    }

    pub fn min_or_nan(self, other: Self) -> Self {
        (self + other).if_else(self.compare("nan", other), self.min(other))
    }

    pub fn max_or_nan(self, other: Self) -> Self {
        (self + other).if_else(self.compare("nan", other), self.max(other))
    }

    pub fn abs(self) -> Self {
        self.unary("abs")
    }

    pub fn sqrt(self) -> Self {
        self.unary("sqrt.rn")
    }

    pub fn reciprocal(self) -> Self {
        self.unary("rcp.rn")
    }

    pub fn floor(self) -> Self {
        self.unary(&format!("cvt.rmi.{}", self.kind()))
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        other.binary("copysign", self)
    }
}
