//! Sums, products, conversions, and the operations that need no rounding.

use super::exact::Exact;
use super::{Env, Float, Mode, integer_bits, power_of_two};

#[inline(always)]
pub fn add<F: Float>(a: F, b: F, env: Env) -> F {
    if env.quick { F::narrow(a.widen() + b.widen()) } else { fma(a, F::narrow(1.0), b, env) }
}

#[inline(always)]
pub fn sub<F: Float>(a: F, b: F, env: Env) -> F {
    if env.quick { F::narrow(a.widen() - b.widen()) } else { exact_sub(a, b, env.mode) }
}

/// The exact paths are never inlined, so that the callers stay small enough to be inlined into loops over lanes.
#[inline(never)]
fn exact_sub<F: Float>(a: F, b: F, mode: Mode) -> F {
    non_finite(&[a, b], a.widen() - b.widen()).unwrap_or_else(|| scaled_fma(b, F::narrow(-1.0), a, 0, mode))
}

#[inline(always)]
pub fn mul<F: Float>(a: F, b: F, env: Env) -> F {
    if env.quick { F::narrow(a.widen() * b.widen()) } else { exact_mul(a, b, env.mode) }
}

#[inline(never)]
fn exact_mul<F: Float>(a: F, b: F, mode: Mode) -> F {
    let (x, y) = (a.widen(), b.widen());
    non_finite(&[a, b], x * y).unwrap_or_else(|| Exact::new(x).times(Exact::new(y)).round(mode))
}

#[inline(always)]
pub fn fma<F: Float>(a: F, b: F, c: F, env: Env) -> F {
    if env.quick { a.fused(b, c) } else { scaled_fma(a, b, c, 0, env.mode) }
}

/// `(a * b + c) * 2^power`, rounded once.
#[inline(never)]
pub fn scaled_fma<F: Float>(a: F, b: F, c: F, power: i32, mode: Mode) -> F {
    let (x, y, z) = (a.widen(), b.widen(), c.widen());
    // A finite product counts for nothing beside an infinity, even if it overflows on the host.
    let unbounded_product = if x.is_finite() && y.is_finite() { 0.0 } else { x * y };
    non_finite(&[a, b, c], unbounded_product + z).unwrap_or_else(|| {
        let sum = Exact::new(x).times(Exact::new(y)).plus(Exact::new(z), mode.rounding::<F>());
        sum.scaled(power).round(mode)
    })
}

/// The result of an operation if an operand is not finite, given what the host makes of it.
fn non_finite<F: Float>(operands: &[F], on_host: f64) -> Option<F> {
    let all_finite = operands.iter().all(|operand| operand.magnitude() < F::INFINITY);
    (!all_finite).then(|| with_gpu_nan(operands, F::narrow(on_host)))
}

/// Replaces a NaN `result` with the first NaN among the operands, or else the default NaN.
fn with_gpu_nan<F: Float>(operands: &[F], result: F) -> F {
    match operands.iter().find(|operand| operand.not_a_number()) {
        Some(nan) => nan.quieted(),
        None if result.not_a_number() => F::default_nan(),
        None => result,
    }
}

/// Rounds a sum that was computed in `f64` to nearest. Any NaN becomes the default one.
#[inline(always)]
pub fn round_sum<F: Float>(sum: f64) -> F {
    if sum.is_nan() { F::default_nan() } else { F::narrow(sum) }
}

/// Applies a function whose result does not depend on the rounding mode.
#[inline(always)]
pub fn apply<F: Float>(x: F, env: Env, function: impl Fn(f64) -> f64) -> F {
    let result = F::narrow(function(x.widen()));
    if env.quick { result } else { with_gpu_nan(&[x], result) }
}

/// Converts between formats. A NaN keeps its sign and the leading bits of its payload.
#[inline(always)]
pub fn convert<From: Float, To: Float>(x: From, env: Env) -> To {
    if env.quick { To::narrow(x.widen()) } else { exact_convert(x, env.mode) }
}

#[inline(never)]
fn exact_convert<From: Float, To: Float>(x: From, mode: Mode) -> To {
    if x.magnitude() == From::INFINITY {
        To::narrow(x.widen())
    } else if x.not_a_number() {
        let payload = x.bits() << (64 - From::FRACTION_BITS) >> (64 - To::FRACTION_BITS);
        let sign = if x.has_sign() { To::SIGN } else { 0 };
        To::with_bits(sign | To::INFINITY | payload).quieted()
    } else {
        Exact::new(x.widen()).round(mode)
    }
}

#[inline(always)]
pub fn from_integer<I: Into<f64>, F: Float>(x: I, env: Env) -> F {
    convert(x.into(), env)
}

/// Truncates and saturates. NaN gives 0.
#[inline(always)]
pub fn to_integer(x: f64, min: impl Into<f64>, max: impl Into<f64>) -> u32 {
    if x.is_nan() { 0 } else { integer_bits(x.trunc().max(min.into()).min(max.into())) }
}

/// Scales the range `min..=1` by `max` and rounds to nearest even. NaN gives 0.
pub fn to_normalized(x: f64, min: f64, max: u32) -> u32 {
    (x.clamp(min, 1.0) * f64::from(max)).round_ties_even() as i64 as u32
}

#[inline(always)]
pub fn ldexp<F: Float>(x: F, power: i32, env: Env) -> F {
    if env.quick {
        let clamped = power.clamp(-1022, 1022);
        let is_out_of_reach = F::BITS == 64 && clamped != power;
        return F::narrow(x.widen() * if is_out_of_reach { f64::NAN } else { power_of_two(clamped) });
    }
    exact_ldexp(x, power, env.mode)
}

#[inline(never)]
pub(super) fn exact_ldexp<F: Float>(x: F, power: i32, mode: Mode) -> F {
    non_finite(&[x], x.widen()).unwrap_or_else(|| Exact::new(x.widen()).scaled(power).round(mode))
}

/// Splits `x` into a mantissa in `0.5..1` and an exponent. Zero, infinity and NaN have exponent 0.
#[inline(always)]
pub fn frexp(x: f64) -> (f64, i32) {
    let (normal, scale) = if x.is_subnormal() { (x * power_of_two(64), 64) } else { (x, 0) };
    let mantissa = f64::from_bits(normal.bits() & !<f64 as Float>::INFINITY | 0.5.bits());
    if normal.is_normal() { (mantissa, normal.biased_exponent() - 1022 - scale) } else { (x, 0) }
}

/// `x - floor(x)`, kept below 1.
#[inline(always)]
pub fn fract<F: Float>(x: F, env: Env) -> F {
    let fraction = sub(x, apply(x, env, f64::floor), env);
    let one = F::narrow(1.0).bits();
    if fraction.bits() == one { F::with_bits(one - 1) } else { fraction }
}

#[inline(always)]
pub fn min<F: Float>(a: F, b: F, env: Env) -> F {
    choose(a, b, is_below(a, b), env)
}

#[inline(always)]
pub fn max<F: Float>(a: F, b: F, env: Env) -> F {
    choose(a, b, is_below(b, a), env)
}

/// IEEE 754's `minimumNumber`: a number beats any NaN.
#[inline(always)]
pub fn min_number<F: Float>(a: F, b: F) -> F {
    number_or_nan(a, b, is_below(a, b))
}

#[inline(always)]
pub fn max_number<F: Float>(a: F, b: F) -> F {
    number_or_nan(a, b, is_below(b, a))
}

#[inline(always)]
fn number_or_nan<F: Float>(a: F, b: F, prefer_a: bool) -> F {
    let chosen = if b.not_a_number() || prefer_a { a } else { b };
    if chosen.not_a_number() { chosen.quieted() } else { chosen }
}

/// IEEE 754's `minimum`: a NaN beats any number.
pub fn minimum<F: Float>(a: F, b: F) -> F {
    first_nan(a, b).unwrap_or(min_number(a, b))
}

pub fn maximum<F: Float>(a: F, b: F) -> F {
    first_nan(a, b).unwrap_or(max_number(a, b))
}

/// A signaling one goes first.
fn first_nan<F: Float>(a: F, b: F) -> Option<F> {
    let signaling = [a, b].into_iter().find(|x| x.is_signaling());
    signaling.or([a, b].into_iter().find(|x| x.not_a_number())).map(F::quieted)
}

#[inline(always)]
pub fn median<F: Float>(a: F, b: F, c: F, env: Env) -> F {
    let largest = max(max(a, b, env), c, env).widen();
    if a.not_a_number() || b.not_a_number() || c.not_a_number() {
        min(min(a, b, env), c, env)
    } else if largest == a.widen() {
        max(b, c, env)
    } else {
        max(a, if largest == b.widen() { c } else { b }, env)
    }
}

/// `a < b`, with -0 below +0.
#[inline(always)]
pub fn is_below<F: Float>(a: F, b: F) -> bool {
    a.widen() < b.widen() || a.widen() == b.widen() && a.has_sign() && !b.has_sign()
}

/// The NaN rules of minimum and maximum: a number beats a NaN, but in IEEE mode not a signaling one.
#[inline(always)]
fn choose<F: Float>(a: F, b: F, prefer_a: bool, env: Env) -> F {
    let signals = |x: F| env.mode.has(Mode::IEEE) && x.is_signaling();
    if env.quick {
        if a.not_a_number() || prefer_a { a } else { b }
    } else if signals(a) {
        a.quieted()
    } else if signals(b) {
        b.quieted()
    } else if b.not_a_number() || prefer_a {
        a
    } else {
        b
    }
}

/// The bit that stands for `x` in the mask of `v_cmp_class`.
#[inline(always)]
pub fn class<F: Float>(x: F) -> u32 {
    let magnitude = x.magnitude();
    // Zero, denormal, normal and infinity spread out from the middle of the mask.
    let distance =
        u32::from(magnitude != 0) + u32::from(magnitude >= F::MIN_NORMAL) + u32::from(magnitude >= F::INFINITY);
    if x.not_a_number() {
        u32::from(!x.is_signaling())
    } else if x.has_sign() {
        5 - distance
    } else {
        6 + distance
    }
}

/// The clamp modifier.
#[inline(always)]
pub fn clamp<F: Float>(x: F, env: Env) -> F {
    if x.not_a_number() && (env.quick || !env.mode.has(Mode::DX10_CLAMP)) {
        x
    } else if x.widen() > 1.0 {
        F::narrow(1.0)
    } else if x.widen() > 0.0 {
        x
    } else {
        F::with_bits(0)
    }
}

/// The output modifier, which IEEE mode and enabled denormal results each switch off before RDNA4.
pub fn output_modifier<F: Float>(x: F, power: i32, env: Env) -> F {
    if !env.mode.has(Mode::ALWAYS_SCALES) && (env.mode.has(Mode::IEEE) || !env.mode.flushes_results::<F>()) {
        return x;
    }
    let scaled = ldexp(x, power, env);
    if scaled.biased_exponent() == 0 { F::with_bits(0) } else { scaled }
}
