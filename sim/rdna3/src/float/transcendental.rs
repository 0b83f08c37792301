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
    let y = (x - whole) * LN_2;
    let mut series = 1.0;
    for n in (1..=9).rev() {
        series = 1.0 + series * (y * (1.0 / f64::from(n)));
    }
    if x.is_nan() {
        x
    } else {
        series * power_of_two((integer_bits(whole) as i32).clamp(-200, 200))
    }
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let (mantissa, exponent) = frexp(x);
    let is_small = mantissa < SQRT_2 / 2.0;
    let (mantissa, exponent) =
        if is_small { (2.0 * mantissa, exponent - 1) } else { (mantissa, exponent) };
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 0.0;
    for n in (0..7).rev() {
        series = series * (s * s) + 1.0 / f64::from(2 * n + 1);
    }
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
    let mut series = 1.0;
    for n in (1..=7).rev() {
        series = 1.0 - series * (x * x * (1.0 / f64::from(2 * n * (2 * n + 1))));
    }
    x * series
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
