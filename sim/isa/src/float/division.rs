//! The three helpers around a Newton-Raphson division.
//!
//! The manual's pseudo-code does not yield a correct quotient as printed. Where it cannot be meant
//! literally, a comment says so. The tests hold the whole sequence against IEEE division.

use super::arithmetic::{exact_ldexp, scaled_fma};
use super::{Env, Float};

/// The power of two by which the helpers scale.
const fn scale_of<F: Float>() -> i32 {
    if F::BITS == 64 { 128 } else { 64 }
}

/// Scales `x`, which is the numerator or the denominator, clear of denormal intermediate values.
/// The flag says that only one of the two gets scaled, which [`fmas`] must undo.
#[inline(always)]
pub fn scale<F: Float>(x: F, denominator: F, numerator: F) -> (F, bool) {
    let (huge_gap, tiny_exponent) = if F::BITS == 64 { (768, 53) } else { (96, 23) };
    let (up, down) = (scale_of::<F>(), -scale_of::<F>());
    let only = |chosen: F, power| if x.bits() == chosen.bits() { power } else { 0 };

    let quotient_is_denormal = F::narrow(numerator.widen() / denominator.widen()).biased_exponent() == 0;
    let reciprocal_is_denormal =
        denominator.magnitude() > F::INFINITY - 2 * F::MIN_NORMAL && !denominator.not_a_number();
    let gap = numerator.biased_exponent() - denominator.biased_exponent();

    let (power, flag) = if gap >= huge_gap {
        (only(denominator, up), true)
    } else if denominator.biased_exponent() == 0 {
        (up, false)
    } else if reciprocal_is_denormal && quotient_is_denormal {
        // The manual scales up here, which would always overflow.
        (only(denominator, down), true)
    } else if reciprocal_is_denormal {
        (down, false)
    } else if quotient_is_denormal {
        (only(numerator, up), true)
    } else if numerator.biased_exponent() <= tiny_exponent {
        (up, false)
    } else {
        (0, false)
    };

    if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        (F::default_nan(), false)
    } else if x.not_a_number() {
        (x.quieted(), flag)
    } else {
        (F::narrow(x.widen() * F::with_bits(((F::BIAS + power) as u64) << F::FRACTION_BITS).widen()), flag)
    }
}

/// The last step of the iteration, `a * b + quotient`, with the scaling undone before rounding.
/// The manual shows one direction only; a large quotient was scaled down and a small one up.
#[inline(always)]
pub fn fmas<F: Float>(a: F, b: F, quotient: F, was_scaled: bool, env: Env) -> F {
    if env.quick {
        return if was_scaled { F::default_nan() } else { a.fused(b, quotient) };
    }
    let direction = if quotient.biased_exponent() > F::BIAS { 1 } else { -1 };
    scaled_fma(a, b, quotient, i32::from(was_scaled) * direction * scale_of::<F>(), env.mode)
}

/// Replaces `quotient` where the operands are special or the result is out of range.
#[inline(always)]
pub fn fixup<F: Float>(quotient: F, denominator: F, numerator: F, env: Env) -> F {
    let sign = (denominator.bits() ^ numerator.bits()) & F::SIGN;
    let signed = |magnitude| F::with_bits(sign | magnitude);
    let out_of_range = |power| {
        let one = if sign == 0 { 1.0 } else { -1.0 };
        if env.quick { F::default_nan() } else { exact_ldexp(F::narrow(one), power, env.mode) }
    };
    let (top, bottom) = (numerator.magnitude(), denominator.magnitude());
    let gap = numerator.biased_exponent() - denominator.biased_exponent();

    if numerator.not_a_number() {
        numerator.quieted()
    } else if denominator.not_a_number() {
        denominator.quieted()
    } else if top == bottom && (top == 0 || top == F::INFINITY) {
        F::default_nan()
    } else if bottom == 0 || top == F::INFINITY {
        signed(F::INFINITY)
    } else if bottom == F::INFINITY || top == 0 {
        signed(0)
    } else if F::BITS == 16 {
        signed(quotient.magnitude())
    } else if gap < -F::BIAS - F::FRACTION_BITS as i32 {
        out_of_range(-4 * F::BIAS)
    } else if quotient.magnitude() >= F::INFINITY {
        // The manual tests the denominator here, which an earlier case has already taken.
        out_of_range(4 * F::BIAS)
    } else {
        signed(quotient.magnitude())
    }
}
