//! `cvt`

use super::format::{Format, shift_to_nearest};
use super::{Emitter, float, integer};
use crate::ir::{Form, Instruction, Mod, Rounding, Type};
use crate::llvm::{Builder, F32, F64, I32, I64, IntoVal, Ty, Val};
use crate::target::Arithmetic;

pub fn convert(e: &Emitter, i: &Instruction) -> Val {
    let form = &*i.form;
    let (to, from) = (form.types[0].element(), form.types[1].element());
    // Of two inputs, the first makes the upper half.
    let lanes = i.inputs.iter().rev().flat_map(|input| e.split(e.read(input), from.bits()));
    let convert = |bits| match (to.is_float(), from.is_float()) {
        (false, false) => between_integers(e, form, bits),
        (false, true) => to_integer(e, form, source(e, form, bits)),
        (true, false) => finish(e, form, from_integer(e, form, bits)),
        (true, true) => finish(e, form, between_floats(e, form, bits)),
    };
    e.join(&lanes.map(convert).collect::<Vec<_>>())
}

fn rounding(form: &Form) -> Rounding {
    form.rounding().unwrap_or(Rounding::Nearest)
}

/// A floating-point source. `.ftz` concerns `f32` alone.
fn source(e: &Emitter, form: &Form, bits: Val) -> Val {
    let x = Format::of(form.types[1]).value(e, bits);
    let rounds_to_zero = (!form.ty().is_float() || form.ty() == Type::F16)
        && matches!(rounding(form), Rounding::Nearest | Rounding::Zero);
    let is_computed_with = match form.ty() {
        Type::F32 => form.types[1] == Type::F32 && form.rounding().is_some() || form.has(Mod::Sat),
        to => !to.is_float(),
    };
    match x.ty == F32 && !rounds_to_zero {
        true if is_computed_with => e.flush_input(form, x),
        true => e.flush(form, x),
        false => x,
    }
}

fn between_integers(b: &Builder, form: &Form, value: Val) -> Val {
    let (to, is_signed) = (form.types[0], form.types[1].is_signed());
    let value =
        if form.has(Mod::Sat) { integer::saturate(b, (value, is_signed), to.bits(), to.is_signed()) } else { value };
    b.resize(value, Ty::int(to.bits()), is_signed)
}

fn round_to_whole(b: &Builder, x: Val, rounding: Rounding) -> Val {
    let name = match rounding {
        Rounding::Nearest => "roundeven",
        Rounding::Zero => "trunc",
        Rounding::Down => "floor",
        Rounding::Up => "ceil",
    };
    b.intrinsic(name, &[x])
}

impl Emitter<'_> {
    /// An `f32` or `f64` as an integer, saturating, and 0 for a NaN.
    pub fn truncate(&self, x: Val, ty: Ty, is_signed: bool) -> Val {
        if let Some(word) = (ty.width() <= 32).then(|| self.target.truncate(self, x, is_signed)).flatten() {
            return self.unsigned(integer::saturate(self, (word, is_signed), ty.width(), is_signed), ty);
        }
        let name = if is_signed { "fptosi" } else { "fptoui" };
        self.call(ty, &format!("llvm.{name}.sat.{}.{}", ty.suffix(), x.ty.suffix()), &[x])
    }
}

fn to_integer(e: &Emitter, form: &Form, x: Val) -> Val {
    let (to, ty) = (form.ty(), Ty::int(form.ty().bits()));
    let x = if x.ty == F64 { x } else { e.resize_float(x, F32) };
    let whole = if rounding(form) == Rounding::Zero { x } else { round_to_whole(e, x, rounding(form)) };
    let result = e.truncate(whole, ty, to.is_signed());
    // Measured: where 64 bits are involved, a NaN gives the top bit alone.
    if x.ty == F64 || ty == I64 {
        e.select(e.compare("fcmp uno", x, x), 1u64 << (to.bits() - 1), result)
    } else {
        result
    }
}

fn from_integer(e: &Emitter, form: &Form, value: Val) -> Val {
    let (to, is_signed, rounding) = (form.ty(), form.types[1].is_signed(), rounding(form));
    let opcode = if is_signed { "sitofp" } else { "uitofp" };
    let wide = match to {
        // What an `f32` cannot hold exactly is far past the largest `f16`.
        _ if to == Type::F16 || value.ty.width() <= 16 && to != Type::F64 => e.cast(opcode, value, F32),
        Type::F32 | Type::F64 if rounding == Rounding::Nearest => e.cast(opcode, value, Ty::float(to.bits())),
        _ if value.ty != I64 => e.cast(opcode, value, F64),
        Type::F64 => {
            let halves = e.split(value, 32);
            let parts = [e.fmul(e.cast(opcode, halves[1], F64), 2f64.powi(32)), e.cast("uitofp", halves[0], F64)];
            e.target.rounded(e, Arithmetic::Add, rounding, &parts)
        }
        _ => e.cast(opcode, keep_53_bits(e, value, is_signed), F64),
    };
    Format::of(to).round(e, wide, rounding)
}

/// Rounds a 64-bit integer to odd if an `f64` could not hold it, so that it is rounded only once in effect.
fn keep_53_bits(b: &Builder, value: Val, is_signed: bool) -> Val {
    const DROPPED: u64 = (1 << 11) - 1;
    let magnitude = if is_signed { b.xor(value, b.ashr(value, 63)) } else { value };
    let sticky = b.select(b.eq(b.and(value, DROPPED), 0), 0.of(I64), DROPPED + 1);
    b.select(b.ult(magnitude, 1u64 << 53), value, b.or(b.and(value, !DROPPED), sticky))
}

fn between_floats(e: &Emitter, form: &Form, bits: Val) -> Val {
    let (to, from) = (form.types[0].element(), form.types[1].element());
    let (format, x, rounding) = (Format::of(to), source(e, form, bits), rounding(form));
    match to {
        Type::Tf32 => to_tf32(e, form, bits),
        Type::E4m3 | Type::E5m2 => format.round_to_byte(e, e.resize_float(x, F32)),
        _ if to == from && form.rounding().is_some() => {
            format.round(e, round_to_whole(e, x, rounding), Rounding::Nearest)
        }
        Type::F32 if from == Type::F64 && form.has(Mod::Ftz) => {
            let [result, doubled] = [x, e.fadd(x, x)].map(|x| e.bitcast(format.round(e, x, rounding), F32));
            e.bits(float::flush_result(e, result, doubled))
        }
        // LLVM would merge a product with the conversion, and lose the sign of a zero.
        Type::F16 if from == Type::F32 && x.constant().is_none() => format.round(e, e.target.hide(e, x), rounding),
        _ => format.round(e, x, rounding),
    }
}

/// How many low bits of an `f32` a `tf32` lacks.
const TF32_DROPPED: u32 = 13;

fn to_tf32(b: &Builder, form: &Form, bits: Val) -> Val {
    let kept = match form.rounding() {
        None => b.lshr(b.add(bits, 1 << (TF32_DROPPED - 1)), TF32_DROPPED),
        Some(Rounding::Nearest) => shift_to_nearest(b, bits, TF32_DROPPED),
        Some(_) => b.lshr(bits, TF32_DROPPED),
    };
    let format = Format::of(Type::F32);
    b.shl(b.select(format.is_nan(b, bits), (format.nan() >> TF32_DROPPED).of(I32), kept), TF32_DROPPED)
}

/// Applies `.sat`, `.satfinite` and `.relu` to the bits of a floating-point result.
fn finish(e: &Emitter, form: &Form, mut bits: Val) -> Val {
    let (to, format) = (form.ty().element(), Format::of(form.ty()));
    let step = if to == Type::Tf32 { 1 << TF32_DROPPED } else { 1 };
    if form.has(Mod::Sat) {
        bits = format.round(e, float::saturate(e, format.value(e, bits)), Rounding::Nearest);
    }
    if form.has(Mod::Satfinite) && format.width() > 8 {
        bits = format.make_finite(e, bits, step);
    }
    if form.has(Mod::Relu) {
        bits = e.and(format.rectify(e, bits), step.wrapping_neg());
    }
    bits
}

/// `cvt.pack`
pub fn pack(e: &Emitter, i: &Instruction) -> Val {
    let (to, width) = (i.form.ty(), i.form.ty().bits());
    let [a, b] =
        e.inputs(i).map(|value| e.and(integer::saturate(e, (value, true), width, to.is_signed()), (1u32 << width) - 1));
    let pair = e.or(e.shl(a, width), b);
    e.optional(i, 2).map_or(pair, |rest| e.or(e.shl(rest, 2 * width), pair))
}
