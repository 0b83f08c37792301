//! The transcendental unit, on `f64` values that the caller rounds to its format.
//!
//! Hardware's tables are not public. These series are accurate far beyond `f32`, so results lie
//! within the manual's bounds but may differ from a real GPU's in the last place. They use no host
//! library, so every host gives the same bits.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::arithmetic::frexp;
use super::exact::Exact;
use super::{Env, Float, integer_bits, power_of_two};

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    let x = x.clamp(-200.0, 200.0);
    let whole = x.round_ties_even();
    let series = polynomial((x - whole) * LN_2, &const { taylor::<10>(0, 1, 1.0) });
    series * power_of_two((integer_bits(whole) as i32).clamp(-200, 200))
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let (mantissa, exponent) = frexp(x);
    let is_small = mantissa < SQRT_2 / 2.0;
    let (mantissa, exponent) = if is_small { (2.0 * mantissa, exponent - 1) } else { (mantissa, exponent) };
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(s * s, &[1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0]);
    if x == 0.0 {
        f64::NEG_INFINITY
    } else if x < 0.0 {
        f64::NAN
    } else if x.is_finite() {
        f64::from(exponent) + 2.0 * LOG2_E * s * series
    } else {
        x
    }
}

/// The sine of an angle given in whole turns.
#[inline(always)]
pub fn sin(turns: f64) -> f64 {
    let angle = turns - turns.round_ties_even();
    let folded = if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle };
    if turns == 0.0 { turns } else { sin_of_quarter(folded) }
}

/// The cosine of an angle given in whole turns.
#[inline(always)]
pub fn cos(turns: f64) -> f64 {
    sin_of_quarter(0.25 - (turns - turns.round_ties_even()).abs())
}

#[inline(always)]
fn sin_of_quarter(turns: f64) -> f64 {
    let x = turns * TAU;
    x * polynomial(x * x, &const { taylor::<8>(1, 2, -1.0) })
}

/// The coefficients are lowest first.
#[inline(always)]
fn polynomial<const TERMS: usize>(x: f64, coefficients: &[f64; TERMS]) -> f64 {
    let mut sum = coefficients[TERMS - 1];
    for index in 2..TERMS + 1 {
        sum = sum.mul_add(x, coefficients[TERMS - index]);
    }
    sum
}

/// The reciprocals of `first!`, `(first + step)!` and so on, each with one more factor `sign`.
const fn taylor<const TERMS: usize>(first: usize, step: usize, sign: f64) -> [f64; TERMS] {
    let (mut coefficients, mut n) = ([0.0; TERMS], 0);
    let mut value = 1.0;
    while n < first + TERMS * step {
        if n >= first && (n - first).is_multiple_of(step) {
            coefficients[(n - first) / step] = value;
            value *= sign;
        }
        n += 1;
        value /= n as f64;
    }
    coefficients
}

/// `1 / sqrt(x)` to little more than half a unit in the last place, for an `x` that is no denormal.
/// One Newton step in `f32` is several times as fast as the same in `f64`.
#[inline(always)]
pub fn reciprocal_root(x: f32) -> f32 {
    let y = 1.0 / x.sqrt();
    let root = x * y;
    let error = (-x.mul_add(y, -root)).mul_add(y, (-root).mul_add(y, 1.0));
    if error.is_nan() { y } else { (0.5 * y).mul_add(error, y) }
}

/// Coarsens an `f64` reciprocal or root to the 2^29 ulp that hardware promises, so that code which
/// omits the refinement fails here too. The last bit stays: Newton's iteration cannot reach the
/// reciprocal of an all-ones mantissa from any other estimate.
#[inline(always)]
pub fn estimate(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & !0x0fff_fffe)
}

/// The first 1201 bits of the fraction of 2/π, most significant first.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// 53 bits of 2/π, in their place, from where they first matter for reducing `x`.
pub fn trig_preop(x: f64, segment: u32) -> f64 {
    let exponent = x.biased_exponent();
    let shift = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let first = shift as usize / 64;
    let bits = (word(first) << 64 | word(first + 1)) << (shift % 64) >> (128 - 53);
    let power = -53 - shift + if exponent >= 1968 { 128 } else { 0 };
    Exact::new(bits as f64).scaled(power).round(Env::TOWARD_ZERO.mode)
}
