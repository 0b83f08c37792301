//! Models of the vector instructions on floats. Transcendental ones use the host's library.

use std::f64::consts::TAU;

use rustc_apfloat::Round;

use super::real::{Real, bf16_nearest, bf16_value, rounding};
use super::vector::{Lane, Model};
use super::{Kind, division, field, signed_field};

/// The sources of an opcode whose operands all have one format.
#[derive(Clone, Copy)]
pub struct Reals {
    pub a: Real,
    pub b: Real,
    pub c: Real,
    pub round: Round,
    is_ieee: bool,
}

impl Reals {
    pub fn new(bits: u32, lane: Lane) -> Self {
        let [a, b, c] = [lane.a, lane.b, lane.c].map(|raw| Real::new(bits, raw));
        Self { a, b, c, round: rounding(lane.mode, bits), is_ieee: lane.mode & 0x200 != 0 }
    }

    fn min(self, a: Real, b: Real) -> Real {
        a.extreme(b, true, self.is_ieee)
    }

    fn max(self, a: Real, b: Real) -> Real {
        a.extreme(b, false, self.is_ieee)
    }

    fn of(self, value: f64) -> Real {
        Real::nearest(self.a.bits, value)
    }

    fn has_zero_factor(self) -> bool {
        self.a.value() == 0.0 || self.b.value() == 0.0
    }
}

pub fn model(name: &str) -> Option<Model> {
    conversion(name).or_else(|| irregular(name)).or_else(|| {
        let (stem, of) = name.rsplit_once('_')?;
        let bits = Kind::parse(of).filter(|kind| kind.letter == 'f')?.bits;
        match stem.strip_prefix("cmp_") {
            Some("class") => Some(class(of, bits)),
            Some(predicate) => comparison(predicate, of, bits),
            None => arithmetic(stem, of, bits)
                .or_else(|| function(stem, of, bits))
                .or_else(|| division::model(stem, of, bits)),
        }
    })
}

fn comparison(predicate: &str, of: &str, bits: u32) -> Option<Model> {
    let (is_negated, base) = predicate.strip_prefix('n').map_or((false, predicate), |base| (true, base));
    let test: fn(f64, f64) -> bool = match base {
        "f" => |_, _| false,
        "lt" => |a, b| a < b,
        "eq" => |a, b| a == b,
        "le" => |a, b| a <= b,
        "gt" => |a, b| a > b,
        "lg" => |a, b| a.partial_cmp(&b).is_some_and(|order| order.is_ne()),
        "ge" => |a, b| a >= b,
        "o" => |a, b| a.partial_cmp(&b).is_some(),
        "u" => |a, b| a.partial_cmp(&b).is_none(),
        "t" => |_, _| true,
        _ => return None,
    };
    Some(Model::flagged(&format!("- {of} {of}"), move |lane| {
        let x = Reals::new(bits, lane);
        (0, test(x.a.value(), x.b.value()) != is_negated)
    }))
}

fn class(of: &str, bits: u32) -> Model {
    let model = Model::flagged(&format!("- {of} u32"), move |lane| {
        let x = Real::new(bits, lane.a);
        let by_sign = |negative, positive| if x.value().is_sign_negative() { negative } else { positive };
        let position = match x.value() {
            _ if x.is_signaling() => 0,
            _ if x.is_nan() => 1,
            _ if x.is_denormal() => by_sign(4, 7),
            0.0 => by_sign(5, 6),
            value if value.is_infinite() => by_sign(2, 9),
            _ => by_sign(3, 8),
        };
        (0, field(lane.b, position, 1) == 1)
    });
    Model { flushes: (false, false), ..model }
}

fn arithmetic(stem: &str, of: &str, bits: u32) -> Option<Model> {
    let (count, function): (usize, fn(Reals) -> Real) = match stem {
        "add" => (2, |x| x.a.plus(x.b, x.round)),
        "sub" => (2, |x| x.a.minus(x.b, x.round).or_nan_of(&[x.a, x.b])),
        "subrev" => (2, |x| x.b.minus(x.a, x.round)),
        "mul" => (2, |x| x.a.times(x.b, x.round)),
        "fma" | "fma_mix" => (3, |x| x.a.fused(x.b, x.c, 0, x.round)),
        "mul_dx9_zero" => (2, |x| if x.has_zero_factor() { x.of(0.0) } else { x.a.times(x.b, x.round) }),
        "fma_dx9_zero" => (3, |x| if x.has_zero_factor() { x.c } else { x.a.fused(x.b, x.c, 0, x.round) }),
        "mullit" => (3, |x| match (x.b.value(), x.c.value()) {
            (b, c) if b <= f32::MIN.into() || b.is_nan() || c <= 0.0 || c.is_nan() => x.of(f32::MIN.into()),
            _ if x.has_zero_factor() => x.of(0.0),
            _ => x.a.times(x.b, x.round),
        }),
        "fract" => (1, |x| match x.a.minus(x.of(x.a.value().floor()), x.round) {
            one if one.value() == 1.0 => Real { raw: one.raw - 1, ..one },
            fraction => fraction.or_nan_of(&[x.a]),
        }),
        "min" => (2, |x| x.min(x.a, x.b)),
        "max" => (2, |x| x.max(x.a, x.b)),
        "min3" => (3, |x| x.min(x.min(x.a, x.b), x.c)),
        "max3" => (3, |x| x.max(x.max(x.a, x.b), x.c)),
        "maxmin" => (3, |x| x.min(x.max(x.a, x.b), x.c)),
        "minmax" => (3, |x| x.max(x.min(x.a, x.b), x.c)),
        "med3" => (3, |x| match x.max(x.max(x.a, x.b), x.c).value() {
            _ if [x.a, x.b, x.c].iter().any(|source| source.is_nan()) => x.min(x.min(x.a, x.b), x.c),
            largest if largest == x.a.value() => x.max(x.b, x.c),
            largest if largest == x.b.value() => x.max(x.a, x.c),
            _ => x.max(x.a, x.b),
        }),
        "cubeid" => (3, |x| x.of(cube_face(x) as f64)),
        "cubesc" => (3, |x| [negated(x.c), x.c, x.a, x.a, x.a, negated(x.a)][cube_face(x)]),
        "cubetc" => (3, |x| [negated(x.b), negated(x.b), x.c, negated(x.c), negated(x.b), negated(x.b)][cube_face(x)]),
        "cubema" => (3, |x| [x.a, x.b, x.c][cube_face(x) / 2].times(x.of(2.0), x.round)),
        _ => return None,
    };
    let model = Model::new(&vec![of; count + 1].join(" "), move |lane| function(Reals::new(bits, lane)).raw as i128);
    let selects = ["min", "max", "med"].iter().any(|start| stem.starts_with(start));
    Some(Model { flushes: (true, !selects), ..model })
}

fn negated(x: Real) -> Real {
    Real { raw: x.raw ^ x.sign_bit(), ..x }
}

fn cube_face(x: Reals) -> usize {
    let [a, b, c] = [x.a, x.b, x.c].map(Real::value);
    let axis = if c.abs() >= a.abs() && c.abs() >= b.abs() { 2 } else { usize::from(b.abs() >= a.abs()) };
    2 * axis + usize::from([a, b, c][axis] < 0.0)
}

/// Functions of one source, with the manual's bounds on their errors.
fn function(stem: &str, of: &str, bits: u32) -> Option<Model> {
    let (function, is_exact): (fn(f64) -> f64, bool) = match stem {
        "trunc" => (f64::trunc, true),
        "ceil" => (f64::ceil, true),
        "floor" => (f64::floor, true),
        "rndne" => (f64::round_ties_even, true),
        "frexp_mant" => (|x| frexp(x).0, true),
        "rcp" | "rcp_iflag" => (f64::recip, false),
        "rsq" => (|x| x.sqrt().recip(), false),
        "sqrt" => (f64::sqrt, false),
        "exp" => (f64::exp2, false),
        "log" => (f64::log2, false),
        // Whole and half turns would otherwise miss zero by the error in π.
        "sin" => (|x| if x != 0.0 && x % 0.5 == 0.0 { 0.0 } else { (x % 1.0 * TAU).sin() }, false),
        "cos" => (|x| if x.abs() % 0.5 == 0.25 { 0.0 } else { (x % 1.0 * TAU).cos() }, false),
        _ => return None,
    };
    let always_flushes = bits == 32 && !is_exact && !matches!(stem, "sin" | "cos");
    let flush = move |x: Real| if always_flushes { x.flushed() } else { x };
    let model = Model::new(&format!("{of} {of}"), move |lane| {
        let x = flush(Real::new(bits, lane.a));
        flush(Real::nearest(bits, function(x.value())).or_nan_of(&[x])).raw as i128
    });
    Some(Model {
        ulps: if is_exact {
            0
        } else if bits == 64 {
            1 << 29
        } else {
            1
        },
        ..model
    })
}

fn frexp(x: f64) -> (f64, i128) {
    let (mut mantissa, mut exponent) = (x, 0);
    while mantissa.is_finite() && mantissa != 0.0 && !(0.5..1.0).contains(&mantissa.abs()) {
        (mantissa, exponent) =
            if mantissa.abs() < 0.5 { (mantissa * 2.0, exponent - 1) } else { (mantissa / 2.0, exponent + 1) };
    }
    (mantissa, exponent)
}

/// `cvt`, then how to round, then the result's type and the source's. With `pk`, two are packed.
fn conversion(name: &str) -> Option<Model> {
    let words: Vec<_> = name.strip_prefix("cvt_")?.split('_').collect();
    let [ways @ .., to_name, from_name] = &words[..] else { return None };
    let (to, from) =
        (Kind::parse(to_name).filter(|to| to.bits > 8)?, Kind::parse(from_name).filter(|from| from.bits > 8)?);
    let [is_pair, is_normalized, is_truncated, is_floor, is_nearest] =
        ["pk", "norm", "rtz", "floor", "nearest"].map(|way| ways.contains(&way));
    let convert = move |raw: i128, mode: u32| {
        let round = if is_truncated { Round::TowardZero } else { rounding(mode, to.bits) };
        if from.letter != 'f' {
            return Real::rounded(to.bits, raw as f64, round).raw as i128;
        }
        let x = Real::new(from.bits, raw);
        let largest = to.saturate(i128::MAX) as f64;
        match x.value() {
            _ if to.letter == 'f' => x.converted(to.bits, round).raw as i128,
            value if is_normalized => to.saturate((value.clamp(-1.0, 1.0) * largest).round_ties_even() as i128),
            value if is_floor => to.saturate(value.floor() as i128),
            value if is_nearest => to.saturate((value + 0.5).floor() as i128),
            value => to.saturate(value as i128),
        }
    };
    Some(if is_pair {
        Model::new(&format!("u32 {from_name} {from_name}"), move |x| {
            field(convert(x.a, x.mode), 0, 16) + (convert(x.b, x.mode) << 16)
        })
    } else {
        Model::new(&format!("{to_name} {from_name}"), move |x| convert(x.a, x.mode))
    })
}

fn irregular(name: &str) -> Option<Model> {
    let of = &name[name.len().saturating_sub(3)..];
    let bits = Kind::parse(of).map_or(0, |kind| kind.bits);
    let single = |value: f64| Real::nearest(32, value).raw as i128;
    let half_value = |raw| Real::new(16, raw).value();
    let dot2 = |x: Lane, value: fn(i128) -> f64| value(x.a) * value(x.b) + value(x.a >> 16) * value(x.b >> 16);
    Some(match name {
        "ldexp_f16" | "ldexp_f32" | "ldexp_f64" => Model::new(&format!("{of} {of} i{}", bits.min(32)), move |x| {
            Real::new(bits, x.a).scaled(x.b, rounding(x.mode, bits)).raw as i128
        }),
        "frexp_exp_i16_f16" | "frexp_exp_i32_f32" | "frexp_exp_i32_f64" => {
            Model::new(&format!("i{} {of}", bits.min(32)), move |x| frexp(Real::new(bits, x.a).value()).1)
        }
        _ if let Some(byte) = name.strip_prefix("cvt_f32_ubyte") => {
            let at = 8 * byte.parse::<i128>().unwrap();
            Model::new("f32 u32", move |x| single(field(x.a, at, 8) as f64))
        }
        "cvt_off_f32_i4" => Model::new("f32 u32", move |x| single(0.0625 * signed_field(x.a, 0, 4) as f64)),
        "cvt_pk_u8_f32" => Model::new("u32 f32 u32 u32", |x| {
            let at = 8 * (x.b % 4);
            x.c + (((Real::new(32, x.a).value() as i128).clamp(0, 255) - field(x.c, at, 8)) << at)
        }),
        "pack_b32_f16" => Model::new("u32 f16 f16", |x| x.a + (x.b << 16)),
        "fma_mixlo_f16" | "fma_mixhi_f16" => Model::new("f16 f32 f32 f32", |lane| {
            let x = Reals::new(32, lane);
            x.a.fused(x.b, x.c, 0, x.round).converted(16, rounding(lane.mode, 16)).raw as i128
        }),
        "dot2_f32_f16" => {
            Model::new("f32 u32 u32 f32", move |x| single(dot2(x, half_value) + Real::new(32, x.c).value()))
        }
        "dot2_f32_bf16" => {
            Model::new("f32 u32 u32 f32", move |x| single(dot2(x, bf16_value) + Real::new(32, x.c).value()))
        }
        "dot2_f16_f16" => {
            Model::new("u16 u32 u32 u16", move |x| Real::nearest(16, dot2(x, half_value) + half_value(x.c)).raw as i128)
        }
        "dot2_bf16_bf16" => Model::new("u16 u32 u32 u16", move |x| {
            let flushed = |raw| Real::new(32, raw << 16).flushed().value();
            Real::new(32, bf16_nearest(dot2(x, flushed) + flushed(x.c)) << 16).flushed().raw as i128 >> 16
        }),
        "trig_preop_f64" => Model::new("f64 f64 u32", |x| trig_preop(Real::new(64, x.a).exponent(), x.b % 32)),
        _ => return None,
    })
}

fn trig_preop(exponent: i128, segment: i128) -> i128 {
    let shift = 53 * segment + (exponent - 1077).max(0);
    let bit = |at: i128| TWO_OVER_PI.with(|bits| bits.get(at as usize).is_some_and(|&bit| bit));
    let whole = (0..53).fold(0.0, |sum, at| 2.0 * sum + f64::from(bit(shift + at)));
    Real::nearest(64, whole).scaled(-53 - shift + if exponent >= 1968 { 128 } else { 0 }, Round::TowardZero).raw as i128
}

thread_local! {
    static TWO_OVER_PI: Vec<bool> = two_over_pi();
}

/// The first 1201 bits of 2/π, by long division. π/2 is the sum of k!/(2k+1)!!, in fixed point.
fn two_over_pi() -> Vec<bool> {
    use num_bigint::BigUint;
    let one: BigUint = BigUint::from(1u8) << 1400u32;
    let (mut half_pi, mut term) = (BigUint::ZERO, one.clone());
    for k in 1u32..1400 {
        half_pi += &term;
        term = term * k / (2 * k + 1);
    }
    let quotient: BigUint = (one << 1201) / half_pi;
    (0..1201).rev().map(|at| quotient.bit(at)).collect()
}
