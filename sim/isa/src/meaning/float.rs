//! Vector instructions on floats.

use super::Format::{Vop1, Vop2, Vop3};
use super::vector::Rows;
use super::vector::Trait::{
    Accumulates, KeepsDenormalInputs, KeepsDenormalResult, LiteralAddend, LiteralFactor, NoDpp, NoScale, NoVop3,
};
use crate::bits::pack;
use crate::float::arithmetic::{
    add, apply, convert, fma, fract, frexp, from_integer, ldexp, max, median, min, mul, sub, to_integer, to_normalized,
};
use crate::float::transcendental::{cos, estimate, exp2, log2, reciprocal_root, sin, trig_preop};
use crate::float::{Env, F16, Float, division};
use crate::lanes::{Lanewise, Output, Source, serial, vectorized};

pub(super) fn declare(rows: &mut Rows) {
    arithmetic(rows);
    extremes(rows);
    parts(rows);
    functions(rows);
    conversions(rows);
    graphics_arithmetic(rows);
}

/// A format that operands can have.
trait Operand: Float + Source + Output {}
impl<F: Float + Source + Output> Operand for F {}

#[rustfmt::skip]
fn arithmetic(rows: &mut Rows) {
    rows.add(Vop2, 50, "v_add_f16", vectorized(add::<F16>));
    rows.add(Vop2, 3, "v_add_f32", vectorized(add::<f32>));
    rows.add(Vop3, 807, "v_add_f64", vectorized(add::<f64>));
    rows.add(Vop2, 51, "v_sub_f16", vectorized(sub::<F16>));
    rows.add(Vop2, 4, "v_sub_f32", vectorized(sub::<f32>));
    rows.add(Vop2, 52, "v_subrev_f16", serial(|a: F16, b: F16, env| sub(b, a, env)));
    rows.add(Vop2, 5, "v_subrev_f32", vectorized(|a: f32, b: f32, env| sub(b, a, env)));
    rows.add(Vop2, 53, "v_mul_f16", vectorized(mul::<F16>));
    rows.add(Vop2, 8, "v_mul_f32", vectorized(mul::<f32>));
    rows.add(Vop3, 808, "v_mul_f64", vectorized(mul::<f64>));
    rows.add(Vop3, 584, "v_fma_f16", vectorized(fma::<F16>));
    rows.add(Vop3, 531, "v_fma_f32", vectorized(fma::<f32>));
    rows.add(Vop3, 532, "v_fma_f64", vectorized(fma::<f64>));
    for (first, suffix) in [(54, "f16"), (43, "f32")] {
        let fma = &format!("v_fma_{suffix}");
        rows.copy(Vop2, first, &format!("v_fmac_{suffix}"), fma).with(Accumulates);
        rows.copy(Vop2, first + 1, &format!("v_fmamk_{suffix}"), fma).with(LiteralFactor).with(NoVop3).with(NoDpp);
        rows.copy(Vop2, first + 2, &format!("v_fmaak_{suffix}"), fma).with(LiteralAddend).with(NoVop3).with(NoDpp);
    }
    rows.add(Vop3, 764, "v_div_scale_f32", vectorized(division::scale::<f32>)).with(KeepsDenormalResult).with(NoDpp);
    rows.add(Vop3, 765, "v_div_scale_f64", vectorized(division::scale::<f64>)).with(KeepsDenormalResult);
    rows.add(Vop3, 567, "v_div_fmas_f32", vectorized(division::fmas::<f32>)).with(KeepsDenormalInputs).with(NoDpp);
    rows.add(Vop3, 568, "v_div_fmas_f64", vectorized(division::fmas::<f64>)).with(KeepsDenormalInputs);
    rows.add(Vop3, 596, "v_div_fixup_f16", serial(division::fixup::<F16>));
    rows.add(Vop3, 551, "v_div_fixup_f32", vectorized(division::fixup::<f32>)).with(NoDpp);
    rows.add(Vop3, 552, "v_div_fixup_f64", vectorized(division::fixup::<f64>));
}

#[rustfmt::skip]
fn extremes(rows: &mut Rows) {
    for (format, number, name, lanewise) in [
        (Vop2, 58, "v_min_f16", vectorized(min::<F16>)),
        (Vop2, 15, "v_min_f32", vectorized(min::<f32>)),
        (Vop3, 809, "v_min_f64", vectorized(min::<f64>)),
        (Vop2, 57, "v_max_f16", vectorized(max::<F16>)),
        (Vop2, 16, "v_max_f32", vectorized(max::<f32>)),
        (Vop3, 810, "v_max_f64", vectorized(max::<f64>)),
        (Vop3, 585, "v_min3_f16", serial(|a: F16, b, c, env| min(min(a, b, env), c, env))),
        (Vop3, 537, "v_min3_f32", vectorized(|a: f32, b, c, env| min(min(a, b, env), c, env))),
        (Vop3, 588, "v_max3_f16", serial(|a: F16, b, c, env| max(max(a, b, env), c, env))),
        (Vop3, 540, "v_max3_f32", vectorized(|a: f32, b, c, env| max(max(a, b, env), c, env))),
        (Vop3, 591, "v_med3_f16", serial(median::<F16>)),
        (Vop3, 543, "v_med3_f32", vectorized(median::<f32>)),
        (Vop3, 608, "v_maxmin_f16", serial(|a: F16, b, c, env| min(max(a, b, env), c, env))),
        (Vop3, 606, "v_maxmin_f32", vectorized(|a: f32, b, c, env| min(max(a, b, env), c, env))),
        (Vop3, 609, "v_minmax_f16", serial(|a: F16, b, c, env| max(min(a, b, env), c, env))),
        (Vop3, 607, "v_minmax_f32", vectorized(|a: f32, b, c, env| max(min(a, b, env), c, env))),
    ] {
        rows.add(format, number, name, lanewise).with(KeepsDenormalResult);
    }
}

/// Instructions that take a number apart or put one together.
#[rustfmt::skip]
fn parts(rows: &mut Rows) {
    in_all_formats(rows, "trunc", [93, 33, 23], f64::trunc);
    in_all_formats(rows, "ceil", [92, 34, 24], f64::ceil);
    in_all_formats(rows, "rndne", [94, 35, 25], f64::round_ties_even);
    in_all_formats(rows, "floor", [91, 36, 26], f64::floor);
    in_all_formats(rows, "frexp_mant", [89, 64, 61], |x| frexp(x).0);
    rows.add(Vop1, 95, "v_fract_f16", serial(fract::<F16>));
    rows.add(Vop1, 32, "v_fract_f32", vectorized(fract::<f32>));
    rows.add(Vop1, 62, "v_fract_f64", vectorized(fract::<f64>));
    rows.add(Vop1, 90, "v_frexp_exp_i16_f16", serial(|x: F16| frexp(x.widen()).1 as i16));
    rows.add(Vop1, 63, "v_frexp_exp_i32_f32", vectorized(|x: f32| frexp(x.widen()).1)).with(NoScale);
    rows.add(Vop1, 60, "v_frexp_exp_i32_f64", vectorized(|x: f64| frexp(x).1));
    rows.add(Vop2, 59, "v_ldexp_f16", serial(|x: F16, power: i16, env| ldexp(x, power.into(), env)));
    rows.add(Vop3, 796, "v_ldexp_f32", vectorized(ldexp::<f32>));
    rows.add(Vop3, 811, "v_ldexp_f64", vectorized(ldexp::<f64>));
}

#[rustfmt::skip]
fn functions(rows: &mut Rows) {
    let reciprocal = |x: f64| 1.0 / x;
    rows.add(Vop1, 42, "v_rcp_f32", flushing(reciprocal));
    rows.copy(Vop1, 43, "v_rcp_iflag_f32", "v_rcp_f32");
    rows.add(Vop1, 46, "v_rsq_f32", flushing(|x| reciprocal_root(x as f32).into()));
    rows.add(Vop1, 51, "v_sqrt_f32", flushing(f64::sqrt));
    rows.add(Vop1, 37, "v_exp_f32", flushing(exp2));
    rows.add(Vop1, 39, "v_log_f32", flushing(log2));
    rows.add(Vop1, 53, "v_sin_f32", unary::<f32>(sin));
    rows.add(Vop1, 54, "v_cos_f32", unary::<f32>(cos));
    rows.add(Vop1, 84, "v_rcp_f16", unary_f16(reciprocal));
    rows.add(Vop1, 86, "v_rsq_f16", unary_f16(|x| 1.0 / x.sqrt()));
    rows.add(Vop1, 85, "v_sqrt_f16", unary_f16(f64::sqrt));
    rows.add(Vop1, 88, "v_exp_f16", unary_f16(exp2));
    rows.add(Vop1, 87, "v_log_f16", unary_f16(log2));
    rows.add(Vop1, 96, "v_sin_f16", unary_f16(sin));
    rows.add(Vop1, 97, "v_cos_f16", unary_f16(cos));
    rows.add(Vop1, 47, "v_rcp_f64", unary::<f64>(|x| estimate(1.0 / x)));
    rows.add(Vop1, 49, "v_rsq_f64", unary::<f64>(|x| estimate(1.0 / x.sqrt())));
    rows.add(Vop1, 52, "v_sqrt_f64", unary::<f64>(|x| estimate(x.sqrt())));
    rows.add(Vop3, 815, "v_trig_preop_f64", serial(trig_preop));
}

#[rustfmt::skip]
fn conversions(rows: &mut Rows) {
    rows.add(Vop1, 10, "v_cvt_f16_f32", vectorized(convert::<f32, F16>));
    rows.add(Vop1, 11, "v_cvt_f32_f16", vectorized(convert::<F16, f32>));
    rows.add(Vop1, 15, "v_cvt_f32_f64", vectorized(convert::<f64, f32>));
    rows.add(Vop1, 16, "v_cvt_f64_f32", vectorized(convert::<f32, f64>));
    rows.add(Vop1, 80, "v_cvt_f16_u16", serial(from_integer::<u16, F16>));
    rows.add(Vop1, 81, "v_cvt_f16_i16", serial(from_integer::<i16, F16>));
    rows.add(Vop1, 6, "v_cvt_f32_u32", vectorized(from_integer::<u32, f32>));
    rows.add(Vop1, 5, "v_cvt_f32_i32", vectorized(from_integer::<i32, f32>));
    rows.add(Vop1, 22, "v_cvt_f64_u32", vectorized(|a: u32| f64::from(a)));
    rows.add(Vop1, 4, "v_cvt_f64_i32", vectorized(|a: i32| f64::from(a)));
    for byte in 0..4 {
        let lanewise = vectorized(move |a: u32| f32::from((a >> (8 * byte)) as u8));
        rows.add(Vop1, 17 + byte, &format!("v_cvt_f32_ubyte{byte}"), lanewise);
    }
    rows.add(Vop1, 14, "v_cvt_off_f32_i4", serial(|a: i32| (a << 28 >> 28) as f32 / 16.0));
    rows.add(Vop1, 82, "v_cvt_u16_f16", serial(|x: F16| to_u16(x) as u16));
    rows.add(Vop1, 83, "v_cvt_i16_f16", serial(|x: F16| to_i16(x) as u16));
    rows.add(Vop1, 7, "v_cvt_u32_f32", vectorized(to_u32::<f32>));
    rows.add(Vop1, 8, "v_cvt_i32_f32", vectorized(to_i32::<f32>));
    rows.add(Vop1, 21, "v_cvt_u32_f64", vectorized(to_u32::<f64>));
    rows.add(Vop1, 3, "v_cvt_i32_f64", vectorized(to_i32::<f64>));
    rows.add(Vop1, 12, "v_cvt_nearest_i32_f32", serial(|x: f32| to_i32((x.widen() + 0.5).floor()))).with(NoScale);
    rows.add(Vop1, 13, "v_cvt_floor_i32_f32", serial(|x: f32| to_i32(x.floor()))).with(NoScale);
    rows.add(Vop1, 99, "v_cvt_norm_i16_f16", serial(|x: F16| to_snorm(x) as u16));
    rows.add(Vop1, 100, "v_cvt_norm_u16_f16", serial(|x: F16| to_unorm(x) as u16));
    rows.add(Vop3, 774, "v_cvt_pk_i16_f32", pair::<f32>(to_i16));
    rows.add(Vop3, 775, "v_cvt_pk_u16_f32", pair::<f32>(to_u16));
    rows.add(Vop3, 786, "v_cvt_pk_norm_i16_f16", pair::<F16>(to_snorm));
    rows.add(Vop3, 787, "v_cvt_pk_norm_u16_f16", pair::<F16>(to_unorm));
    rows.add(Vop3, 801, "v_cvt_pk_norm_i16_f32", pair::<f32>(to_snorm));
    rows.add(Vop3, 802, "v_cvt_pk_norm_u16_f32", pair::<f32>(to_unorm));
    rows.add(Vop2, 47, "v_cvt_pk_rtz_f16_f32", serial(|a: f32, b: f32| [a, b].map(|x| convert::<_, F16>(x, Env::TOWARD_ZERO))));
    rows.add(Vop3, 785, "v_pack_b32_f16", vectorized(|a: F16, b: F16| pack(a.0.into(), b.0.into())));
    rows.add(Vop3, 550, "v_cvt_pk_u8_f32", serial(|x: f32, position: u32, word: u32| {
        let mut bytes = word.to_le_bytes();
        bytes[position as usize & 3] = x as u8;
        u32::from_le_bytes(bytes)
    }));
}

/// Arithmetic made for shaders, which needs no graphics state.
#[rustfmt::skip]
fn graphics_arithmetic(rows: &mut Rows) {
    rows.add(Vop2, 7, "v_mul_dx9_zero_f32", serial(mul_dx9));
    rows.add(Vop3, 521, "v_fma_dx9_zero_f32", serial(|a: f32, b: f32, c: f32, env| {
        if a == 0.0 || b == 0.0 { c } else { fma(a, b, c, env) }
    })).with(NoDpp);
    rows.copy(Vop2, 6, "v_fmac_dx9_zero_f32", "v_fma_dx9_zero_f32").with(Accumulates);
    rows.add(Vop3, 536, "v_mullit_f32", serial(|a: f32, b: f32, c: f32, env| {
        if b > f32::MIN && c > 0.0 { mul_dx9(a, b, env) } else { f32::MIN }
    }));
    rows.add(Vop3, 524, "v_cubeid_f32", serial(|x, y, z| cube_face(x, y, z).id));
    rows.add(Vop3, 525, "v_cubesc_f32", serial(|x, y, z| cube_face(x, y, z).s));
    rows.add(Vop3, 526, "v_cubetc_f32", serial(|x, y, z| cube_face(x, y, z).t));
    rows.add(Vop3, 527, "v_cubema_f32", serial(|x, y, z, env| mul(cube_face(x, y, z).major, 2.0, env)));
}

/// Declares `v_{stem}_f16`, `_f32` and `_f64`.
fn in_all_formats(rows: &mut Rows, stem: &str, numbers: [u32; 3], function: impl Function) {
    rows.add(Vop1, numbers[0], &format!("v_{stem}_f16"), unary_f16(function));
    rows.add(Vop1, numbers[1], &format!("v_{stem}_f32"), unary::<f32>(function));
    rows.add(Vop1, numbers[2], &format!("v_{stem}_f64"), unary::<f64>(function));
}

trait Function: Fn(f64) -> f64 + Copy + Sync + 'static {}
impl<T: Fn(f64) -> f64 + Copy + Sync + 'static> Function for T {}

fn unary<F: Operand>(function: impl Function) -> Lanewise {
    vectorized(
        #[inline(always)]
        move |x: F, env| apply(x, env, function),
    )
}

fn unary_f16(function: impl Function) -> Lanewise {
    serial(move |x: F16, env| apply(x, env, function))
}

/// An `f32` function that flushes denormal inputs and results, whatever the mode.
fn flushing(function: impl Function) -> Lanewise {
    vectorized(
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
