//! Vector instructions on floats.

use super::halves;
use super::vector::Operations;
use super::vector::Trait::{
    Accumulates, KeepsDenormalInputs, KeepsDenormalResult, LiteralAddend, LiteralFactor, NoDpp, NoScale, NoVop3,
    Scalar, Transcendental,
};
use crate::bits::pack;
use crate::float::arithmetic::{
    add, apply, convert, fma, fract, frexp, from_integer, ldexp, max, max_number, maximum, median, min, min_number,
    minimum, mul, sub, to_integer, to_normalized,
};
use crate::float::transcendental::{cos, estimate, exp2, log2, reciprocal_root, sin, trig_preop};
use crate::float::{Bf16, Env, F16, Float, Mode, directed, division};
use crate::lanes::{Lanewise, Output, Source, in_any_mode, serial, vectorized, with_plain_nans};

pub(super) fn declare(ops: &mut Operations) {
    arithmetic(ops);
    extremes(ops);
    ieee_extremes::<F16>(ops, "f16");
    ieee_extremes::<f32>(ops, "f32");
    ieee_extremes::<f64>(ops, "f64");
    parts(ops);
    functions(ops);
    conversions(ops);
    graphics_arithmetic(ops);
}

/// A format that operands can have.
trait Operand: Float + Source + Output {}
impl<F: Float + Source + Output> Operand for F {}

#[rustfmt::skip]
fn arithmetic(ops: &mut Operations) {
    for stem in ["add", "sub", "mul", "fma"] {
        ops.add(&format!("v_{stem}_f16"), half(stem));
    }
    ops.add("v_add_f32", in_any_mode(add::<f32>, #[inline(always)] |a: f32, b: f32, env: Env| {
        if env.quick { directed::sum(a.into(), b.into(), env.mode) } else { add(a, b, env) }
    }));
    ops.add("v_add_f64", vectorized(add::<f64>));
    ops.add("v_sub_f32", in_any_mode(sub::<f32>, #[inline(always)] |a: f32, b: f32, env: Env| {
        if env.quick { directed::sum(a.into(), -b.widen(), env.mode) } else { sub(a, b, env) }
    }));
    ops.add("v_subrev_f16", serial(|a: F16, b: F16, env| sub(b, a, env)));
    ops.add("v_subrev_f32", vectorized(|a: f32, b: f32, env| sub(b, a, env)));
    ops.add("v_mul_f32", in_any_mode(mul::<f32>, #[inline(always)] |a: f32, b: f32, env: Env| {
        if env.quick { directed::round(a.widen() * b.widen(), env.mode) } else { mul(a, b, env) }
    }));
    ops.add("v_mul_f64", vectorized(mul::<f64>));
    ops.add("v_fma_f32", in_any_mode(fma::<f32>, #[inline(always)] |a: f32, b: f32, c: f32, env: Env| {
        if env.quick { directed::sum(a.widen() * b.widen(), c.into(), env.mode) } else { fma(a, b, c, env) }
    }));
    ops.add("v_fma_f64", vectorized(fma::<f64>));
    ops.add("v_mad_f16", serial(unfused::<F16>));
    ops.add("v_mad_f32", vectorized(unfused::<f32>));
    ops.copy("v_fmac_f64", "v_fma_f64").with(Accumulates);
    for (stem, accumulating) in [("fma", "fmac"), ("mad", "mac")] {
        for suffix in ["f16", "f32"] {
            let original = &format!("v_{stem}_{suffix}");
            ops.copy(&format!("v_{accumulating}_{suffix}"), original).with(Accumulates);
            ops.copy(&format!("v_{stem}mk_{suffix}"), original).with(LiteralFactor).with(NoVop3).with(NoDpp);
            ops.copy(&format!("v_{stem}ak_{suffix}"), original).with(LiteralAddend).with(NoVop3).with(NoDpp);
        }
    }
    ops.add("v_div_scale_f32", vectorized(division::scale::<f32>)).with(KeepsDenormalResult).with(NoDpp);
    ops.add("v_div_scale_f64", vectorized(division::scale::<f64>)).with(KeepsDenormalResult);
    ops.add("v_div_fmas_f32", vectorized(division::fmas::<f32>)).with(KeepsDenormalInputs).with(NoDpp);
    ops.add("v_div_fmas_f64", vectorized(division::fmas::<f64>)).with(KeepsDenormalInputs);
    ops.add("v_div_fixup_f16", serial(division::fixup::<F16>));
    ops.add("v_div_fixup_f32", vectorized(division::fixup::<f32>)).with(NoDpp);
    ops.add("v_div_fixup_f64", vectorized(division::fixup::<f64>));
}

#[rustfmt::skip]
fn extremes(ops: &mut Operations) {
    for (name, lanewise) in [
        ("v_min_f16", half("min")),
        ("v_min_f32", vectorized(min::<f32>)),
        ("v_min_f64", vectorized(min::<f64>)),
        ("v_max_f16", half("max")),
        ("v_max_f32", vectorized(max::<f32>)),
        ("v_max_f64", vectorized(max::<f64>)),
        ("v_min3_f16", serial(|a: F16, b, c, env| min(min(a, b, env), c, env))),
        ("v_min3_f32", vectorized(|a: f32, b, c, env| min(min(a, b, env), c, env))),
        ("v_max3_f16", serial(|a: F16, b, c, env| max(max(a, b, env), c, env))),
        ("v_max3_f32", vectorized(|a: f32, b, c, env| max(max(a, b, env), c, env))),
        ("v_med3_f16", serial(median::<F16>)),
        ("v_med3_f32", vectorized(median::<f32>)),
        ("v_maxmin_f16", serial(|a: F16, b, c, env| min(max(a, b, env), c, env))),
        ("v_maxmin_f32", vectorized(|a: f32, b, c, env| min(max(a, b, env), c, env))),
        ("v_minmax_f16", serial(|a: F16, b, c, env| max(min(a, b, env), c, env))),
        ("v_minmax_f32", vectorized(|a: f32, b, c, env| max(min(a, b, env), c, env))),
    ] {
        ops.add(name, lanewise).with(KeepsDenormalResult);
    }
}

/// The minima and maxima of IEEE 754-2019, which replace the others from RDNA4 on.
#[rustfmt::skip]
fn ieee_extremes<F: Operand>(ops: &mut Operations, suffix: &str) {
    let without_signals = Env { mode: Mode(0), quick: false };
    for (stem, lanewise) in [
        ("min_num", vectorized(min_number::<F>)),
        ("max_num", vectorized(max_number::<F>)),
        ("min3_num", vectorized(|a: F, b, c| min_number(min_number(a, b), c))),
        ("max3_num", vectorized(|a: F, b, c| max_number(max_number(a, b), c))),
        ("med3_num", serial(move |a: F, b, c| median(a, b, c, without_signals))),
        ("minmax_num", vectorized(|a: F, b, c| max_number(min_number(a, b), c))),
        ("maxmin_num", vectorized(|a: F, b, c| min_number(max_number(a, b), c))),
        ("minimum", serial(minimum::<F>)),
        ("maximum", serial(maximum::<F>)),
        ("minimum3", serial(|a: F, b, c| minimum(minimum(a, b), c))),
        ("maximum3", serial(|a: F, b, c| maximum(maximum(a, b), c))),
        ("minimummaximum", serial(|a: F, b, c| maximum(minimum(a, b), c))),
        ("maximumminimum", serial(|a: F, b, c| minimum(maximum(a, b), c))),
    ] {
        let quicker = halves::forms(stem).filter(|_| F::BITS == 16);
        ops.add(&format!("v_{stem}_{suffix}"), quicker.map_or(lanewise, |forms| forms.single)).with(KeepsDenormalResult);
    }
}

/// Instructions that take a number apart or put one together.
#[rustfmt::skip]
fn parts(ops: &mut Operations) {
    in_all_formats(ops, "trunc", f64::trunc);
    in_all_formats(ops, "ceil", f64::ceil);
    in_all_formats(ops, "rndne", f64::round_ties_even);
    in_all_formats(ops, "floor", f64::floor);
    in_all_formats(ops, "frexp_mant", |x| frexp(x).0);
    ops.add("v_fract_f16", serial(fract::<F16>));
    ops.add("v_fract_f32", vectorized(fract::<f32>));
    ops.add("v_fract_f64", vectorized(fract::<f64>));
    ops.add("v_frexp_exp_i16_f16", serial(|x: F16| frexp(x.widen()).1 as i16));
    ops.add("v_frexp_exp_i32_f32", vectorized(|x: f32| frexp(x.widen()).1)).with(NoScale);
    ops.add("v_frexp_exp_i32_f64", vectorized(|x: f64| frexp(x).1));
    ops.add("v_ldexp_f16", serial(|x: F16, power: i16, env| ldexp(x, power.into(), env)));
    ops.add("v_ldexp_f32", vectorized(ldexp::<f32>));
    ops.add("v_ldexp_f64", vectorized(ldexp::<f64>));
}

#[rustfmt::skip]
fn functions(ops: &mut Operations) {
    let reciprocal = |x: f64| 1.0 / x;
    ops.add("v_rcp_f32", flushing(reciprocal));
    ops.copy("v_rcp_iflag_f32", "v_rcp_f32");
    ops.add("v_rsq_f32", flushing(|x| reciprocal_root(x as f32).into()));
    ops.add("v_sqrt_f32", flushing(f64::sqrt));
    ops.add("v_exp_f32", flushing(exp2));
    ops.add("v_log_f32", flushing(log2));
    ops.add("v_sin_f32", unary::<f32>(sin));
    ops.add("v_cos_f32", unary::<f32>(cos));
    ops.add("v_rcp_f16", unary_f16(reciprocal));
    ops.add("v_rsq_f16", unary_f16(|x| 1.0 / x.sqrt()));
    ops.add("v_sqrt_f16", unary_f16(f64::sqrt));
    ops.add("v_exp_f16", unary_f16(exp2));
    ops.add("v_log_f16", unary_f16(log2));
    ops.add("v_sin_f16", unary_f16(sin));
    ops.add("v_cos_f16", unary_f16(cos));
    ops.add("v_rcp_f64", unary::<f64>(|x| estimate(1.0 / x)));
    ops.add("v_rsq_f64", unary::<f64>(|x| estimate(1.0 / x.sqrt())));
    ops.add("v_sqrt_f64", unary::<f64>(|x| estimate(x.sqrt())));
    ops.add("v_trig_preop_f64", serial(trig_preop));
    ops.mark("v_rcp_iflag_f32 v_sin_f32 v_cos_f32 v_sin_f16 v_cos_f16 v_rcp_f64 v_rsq_f64 v_sqrt_f64", Transcendental);
    for stem in ["exp", "log", "rcp", "rsq", "sqrt"] {
        for suffix in ["f16", "f32"] {
            let name = format!("v_{stem}_{suffix}");
            ops.mark(&name, Transcendental);
            ops.copy(&format!("v_s_{stem}_{suffix}"), &name).with(Scalar).with(NoDpp);
        }
    }
}

#[rustfmt::skip]
fn conversions(ops: &mut Operations) {
    ops.add("v_cvt_f16_f32", halves::narrow());
    ops.add("v_cvt_f32_f16", halves::widen());
    ops.add("v_cvt_f32_f64", in_any_mode(convert::<f64, f32>, #[inline(always)] |a: f64, env: Env| {
        if env.quick { directed::round(a, env.mode) } else { convert(a, env) }
    }));
    ops.add("v_cvt_f64_f32", vectorized(convert::<f32, f64>));
    ops.add("v_cvt_f16_u16", vectorized(from_integer::<u16, F16>));
    ops.add("v_cvt_f16_i16", vectorized(from_integer::<i16, F16>));
    ops.add("v_cvt_f32_u32", in_any_mode(from_integer::<u32, f32>, #[inline(always)] |a: u32, env: Env| {
        if env.quick { directed::round(a.into(), env.mode) } else { from_integer(a, env) }
    }));
    ops.add("v_cvt_f32_i32", in_any_mode(from_integer::<i32, f32>, #[inline(always)] |a: i32, env: Env| {
        if env.quick { directed::round(a.into(), env.mode) } else { from_integer(a, env) }
    }));
    ops.add("v_cvt_f64_u32", vectorized(|a: u32| f64::from(a)));
    ops.add("v_cvt_f64_i32", vectorized(|a: i32| f64::from(a)));
    for byte in 0..4 {
        let lanewise = vectorized(move |a: u32| f32::from((a >> (8 * byte)) as u8));
        ops.add(&format!("v_cvt_f32_ubyte{byte}"), lanewise);
    }
    ops.add("v_cvt_off_f32_i4", serial(|a: i32| (a << 28 >> 28) as f32 / 16.0));
    ops.add("v_cvt_u16_f16", serial(|x: F16| to_u16(x) as u16));
    ops.add("v_cvt_i16_f16", serial(|x: F16| to_i16(x) as u16));
    ops.add("v_cvt_u32_f32", vectorized(to_u32::<f32>));
    ops.add("v_cvt_i32_f32", vectorized(to_i32::<f32>));
    ops.add("v_cvt_u32_f64", vectorized(to_u32::<f64>));
    ops.add("v_cvt_i32_f64", vectorized(to_i32::<f64>));
    ops.add("v_cvt_nearest_i32_f32", serial(|x: f32| to_i32((x.widen() + 0.5).floor()))).with(NoScale);
    ops.add("v_cvt_floor_i32_f32", vectorized(|x: f32| to_i32(x.floor()))).with(NoScale);
    ops.add("v_cvt_norm_i16_f16", serial(|x: F16| to_snorm(x) as u16));
    ops.add("v_cvt_norm_u16_f16", serial(|x: F16| to_unorm(x) as u16));
    ops.add("v_cvt_pk_i16_f32", pair::<f32>(to_i16));
    ops.add("v_cvt_pk_u16_f32", pair::<f32>(to_u16));
    ops.add("v_cvt_pk_norm_i16_f16", pair::<F16>(to_snorm));
    ops.add("v_cvt_pk_norm_u16_f16", pair::<F16>(to_unorm));
    ops.add("v_cvt_pk_norm_i16_f32", pair::<f32>(to_snorm));
    ops.add("v_cvt_pk_norm_u16_f32", pair::<f32>(to_unorm));
    ops.add("v_cvt_pk_rtz_f16_f32", serial(|a: f32, b: f32| [a, b].map(|x| convert::<_, F16>(x, Env::TOWARD_ZERO))));
    ops.add("v_cvt_pk_f16_f32", serial(|a: f32, b: f32| [a, b].map(|x| convert::<_, F16>(x, Env::NEAREST))));
    ops.add("v_cvt_pk_bf16_f32", serial(|a: f32, b: f32| [a, b].map(|x| convert::<_, Bf16>(x, Env::NEAREST))));
    ops.add("v_cvt_f32_bf16", vectorized(|a: Bf16| f32::from_bits(u32::from(a.0) << 16))).with(KeepsDenormalResult);
    ops.add("v_pack_b32_f16", vectorized(|a: F16, b: F16| pack(a.0.into(), b.0.into())));
    ops.add("v_cvt_pk_u8_f32", serial(|x: f32, position: u32, word: u32| {
        let mut bytes = word.to_le_bytes();
        bytes[position as usize & 3] = x as u8;
        u32::from_le_bytes(bytes)
    }));
    ops.copy("v_cvt_pkaccum_u8_f32", "v_cvt_pk_u8_f32").with(Accumulates);
}

/// Arithmetic made for shaders, which needs no graphics state.
#[rustfmt::skip]
fn graphics_arithmetic(ops: &mut Operations) {
    ops.add("v_mul_dx9_zero_f32", serial(mul_dx9));
    ops.add("v_fma_dx9_zero_f32", serial(|a: f32, b: f32, c: f32, env| {
        if a == 0.0 || b == 0.0 { c } else { fma(a, b, c, env) }
    })).with(NoDpp);
    ops.copy("v_fmac_dx9_zero_f32", "v_fma_dx9_zero_f32").with(Accumulates);
    ops.add("v_mad_legacy_f32", serial(|a: f32, b: f32, c: f32, env| add(mul_dx9(a.flushed(), b.flushed(), env).flushed(), c.flushed(), env).flushed()));
    ops.add("v_mullit_f32", serial(|a: f32, b: f32, c: f32, env| {
        if b > f32::MIN && c > 0.0 { mul_dx9(a, b, env) } else { f32::MIN }
    }));
    ops.add("v_cubeid_f32", serial(|x, y, z| cube_face(x, y, z).id));
    ops.add("v_cubesc_f32", serial(|x, y, z| cube_face(x, y, z).s));
    ops.add("v_cubetc_f32", serial(|x, y, z| cube_face(x, y, z).t));
    ops.add("v_cubema_f32", serial(|x, y, z, env| mul(cube_face(x, y, z).major, 2.0, env)));
}

fn half(stem: &str) -> Lanewise {
    halves::forms(stem).expect("it is declared there").single
}

/// Declares `v_{stem}_f16`, `_f32` and `_f64`.
fn in_all_formats(ops: &mut Operations, stem: &str, function: impl Function) {
    ops.add(&format!("v_{stem}_f16"), unary_f16(function));
    let single = move |x: f32, env| apply(x, env, function);
    ops.add(&format!("v_{stem}_f32"), in_any_mode(single, single));
    ops.add(&format!("v_{stem}_f64"), unary::<f64>(function));
}

trait Function: Fn(f64) -> f64 + Copy + Sync + 'static {}
impl<T: Fn(f64) -> f64 + Copy + Sync + 'static> Function for T {}

fn unary<F: Operand>(function: impl Function) -> Lanewise {
    with_plain_nans(
        #[inline(always)]
        move |x: F, env| apply(x, env, function),
    )
}

fn unary_f16(function: impl Function) -> Lanewise {
    serial(move |x: F16, env| apply(x, env, function))
}

/// An `f32` function that flushes denormal inputs and results, whatever the mode.
fn flushing(function: impl Function) -> Lanewise {
    with_plain_nans(
        #[inline(always)]
        move |x: f32, env| apply(x.flushed(), env, function).flushed(),
    )
}

/// Converts two sources to 16 bits each and packs them.
fn pair<F: Operand>(convert: fn(F) -> u32) -> Lanewise {
    serial(move |a: F, b: F| pack(convert(a), convert(b)))
}

#[inline(always)]
fn to_u32<F: Float>(x: F) -> u32 {
    to_integer(x.widen(), 0, u32::MAX)
}

#[inline(always)]
fn to_i32<F: Float>(x: F) -> u32 {
    to_integer(x.widen(), i32::MIN, i32::MAX)
}

fn to_u16<F: Float>(x: F) -> u32 {
    to_integer(x.widen(), 0, u16::MAX)
}

fn to_i16<F: Float>(x: F) -> u32 {
    to_integer(x.widen(), i16::MIN, i16::MAX)
}

fn to_unorm<F: Float>(x: F) -> u32 {
    to_normalized(x.widen(), 0.0, 0xffff)
}

fn to_snorm<F: Float>(x: F) -> u32 {
    to_normalized(x.widen(), -1.0, 0x7fff)
}

/// A product and then a sum, each rounded, which flush denormals whatever the mode.
#[inline(always)]
fn unfused<F: Float>(a: F, b: F, c: F, env: Env) -> F {
    add(mul(a.flushed(), b.flushed(), env).flushed(), c.flushed(), env).flushed()
}

/// A product in which zero beats even infinity and NaN.
fn mul_dx9(a: f32, b: f32, env: Env) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { mul(a, b, env) }
}

/// The face of a cube map that a direction points at, and the coordinates on it.
struct CubeFace {
    id: f32,
    s: f32,
    t: f32,
    major: f32,
}

fn cube_face(x: f32, y: f32, z: f32) -> CubeFace {
    let face = |id, s, t, major| CubeFace { id, s, t, major };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { face(5.0, -x, -y, z) } else { face(4.0, x, -y, z) }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { face(3.0, x, -z, y) } else { face(2.0, x, z, y) }
    } else if x < 0.0 {
        face(1.0, z, -y, x)
    } else {
        face(0.0, -z, -y, x)
    }
}
