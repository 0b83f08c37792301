//! Floating-point formats as bits: taking them apart, widening them, and rounding to them in any mode.

use crate::ir::{Rounding, Type};
use crate::llvm::{Builder, F16, F32, I1, I8, I16, I32, IntoVal, Ty, Val};

/// The layout of `f16`, `bf16`, `f32`, `f64` or an 8-bit format. Its methods take and give integers unless they say so.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    ty: Type,
    fraction_bits: u32,
}

/// Whether a result lies above or below the exact one, in magnitude.
pub struct Inexact {
    pub too_large: Val,
    pub too_small: Val,
}

impl Format {
    /// The format of a type's elements.
    pub fn of(ty: Type) -> Self {
        let fraction_bits = match ty.element() {
            Type::E5m2 => 2,
            Type::E4m3 => 3,
            Type::Bf16 => 7,
            Type::F16 => 10,
            Type::F64 => 52,
            _ => 23,
        };
        Self { ty: ty.element(), fraction_bits }
    }

    pub fn width(self) -> u32 {
        self.ty.bits()
    }

    pub fn sign(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// The NaN that NVIDIA's hardware makes.
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    pub fn largest(self) -> u64 {
        if self.ty == Type::E4m3 { self.nan() - 1 } else { self.infinity() - 1 }
    }

    fn bias(self) -> i32 {
        (self.infinity() >> self.fraction_bits >> 1) as i32
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    pub fn smallest_normal(self) -> f64 {
        2f64.powi(1 - self.bias())
    }

    pub fn magnitude(self, b: &Builder, bits: Val) -> Val {
        b.and(bits, self.nan())
    }

    pub fn is_nan(self, b: &Builder, bits: Val) -> Val {
        b.ugt(self.magnitude(b, bits), if self.ty == Type::E4m3 { self.largest() } else { self.infinity() })
    }

    /// The exact value, as the narrowest LLVM float that holds it.
    pub fn value(self, b: &Builder, bits: Val) -> Val {
        match self.ty {
            Type::Bf16 => b.bitcast(b.shl(b.unsigned(bits, I32), 16), F32),
            Type::E5m2 => b.bitcast(b.shl(b.unsigned(bits, I16), 8), F16),
            Type::E4m3 => {
                let aligned = b.and(b.shl(b.signed(bits, I16), 7), 0xBF80);
                b.select(self.is_nan(b, bits), F16.with_bits(0x7FFF), b.fmul(b.bitcast(aligned, F16), 256.0))
            }
            _ => b.bitcast(bits, Ty::float(self.width())),
        }
    }

    /// Rounds an LLVM float of any width to this format, which has 16 bits or more.
    pub fn round(self, b: &Builder, x: Val, rounding: Rounding) -> Val {
        let nearest = match (self.ty, x.ty.width()) {
            (Type::Bf16, 64) => return self.round(b, round_to_odd(b, x), rounding),
            (Type::Bf16, 16) => return self.round(b, b.resize_float(x, F32), rounding),
            (Type::Bf16, _) => {
                let rounded = b.unsigned(shift_to_nearest(b, b.bits(x), 16), I16);
                b.select(b.compare("fcmp uno", x, x), self.nan(), rounded)
            }
            _ => b.bits(b.resize_float(x, Ty::float(self.width()))),
        };
        if rounding == Rounding::Nearest || x.ty.width() <= self.width() {
            return nearest;
        }
        self.redirect(b, nearest, &inexact(b, self.value(b, nearest), x), rounding)
    }

    /// Turns a result that was rounded to nearest into one that is rounded in another direction.
    pub fn redirect(self, b: &Builder, nearest: Val, error: &Inexact, rounding: Rounding) -> Val {
        let is_away_from_zero = match rounding {
            Rounding::Nearest => return nearest,
            Rounding::Zero => false.of(I1),
            Rounding::Down => b.slt(nearest, 0),
            Rounding::Up => b.sge(nearest, 0),
        };
        let (up, down) = (b.unsigned(error.too_small, nearest.ty), b.signed(error.too_large, nearest.ty));
        b.add(nearest, b.select(is_away_from_zero, up, down))
    }

    /// Rounds an `f32` to the nearest finite value of this 8-bit format.
    pub fn round_to_byte(self, b: &Builder, x: Val) -> Val {
        let (single, size) = (Self::of(Type::F32), b.fabs(x));
        let rebias = (single.bias() - self.bias()) << self.fraction_bits;
        let normal = b.sub(shift_to_nearest(b, b.bits(size), single.fraction_bits - self.fraction_bits), rebias);
        let units =
            b.intrinsic("roundeven", &[b.fmul(size, f64::from(1 << self.fraction_bits) / self.smallest_normal())]);
        let is_subnormal = b.compare("fcmp olt", size, self.smallest_normal());
        let magnitude = b.select(is_subnormal, b.cast("fptoui", units, I32), b.umin(normal, self.largest()));
        let signed = b.or(magnitude, b.and(b.lshr(b.bits(x), 24), self.sign()));
        b.unsigned(b.select(b.compare("fcmp uno", x, x), self.nan(), signed), I8)
    }

    /// `.satfinite`
    pub fn make_finite(self, b: &Builder, bits: Val, step: u64) -> Val {
        b.select(b.eq(self.magnitude(b, bits), self.infinity()), b.sub(bits, step), bits)
    }

    /// `.relu`: a negative number, or -0, becomes +0, and a NaN the canonical one.
    pub fn rectify(self, b: &Builder, bits: Val) -> Val {
        b.select(self.is_nan(b, bits), self.nan(), b.smax(bits, 0))
    }
}

/// Drops low bits, rounding to nearest with ties to even.
pub fn shift_to_nearest(b: &Builder, bits: Val, dropped: u32) -> Val {
    let is_odd = b.and(b.lshr(bits, dropped), 1);
    b.lshr(b.add(b.add(bits, (1u32 << (dropped - 1)) - 1), is_odd), dropped)
}

/// Compares two LLVM floats by their bits, so that no denormal mode matters.
fn inexact(b: &Builder, rounded: Val, exact: Val) -> Inexact {
    let (got, wanted) = (b.bits(b.fabs(b.resize_float(rounded, exact.ty))), b.bits(b.fabs(exact)));
    let is_number = b.compare("fcmp ord", exact, exact);
    Inexact { too_large: b.and(is_number, b.ugt(got, wanted)), too_small: b.and(is_number, b.ult(got, wanted)) }
}

/// An `f64` as the `f32` that is odd unless it is exact, so that a second rounding gives what one would.
fn round_to_odd(b: &Builder, x: Val) -> Val {
    let nearest = b.resize_float(x, F32);
    let error = inexact(b, nearest, x);
    let truncated = Format::of(Type::F32).redirect(b, b.bits(nearest), &error, Rounding::Zero);
    b.bitcast(b.or(truncated, b.unsigned(b.or(error.too_large, error.too_small), I32)), F32)
}
