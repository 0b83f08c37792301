//! The `.approx` instructions. The hardware's approximations flush subnormals, so without `.ftz` values are scaled.

use std::f64::consts::LOG2_E;

use super::Emitter;
use super::float::{decompose, is_below, scale};
use super::format::Format;
use crate::ir::{Form, Instruction, Mod, Op, Rounding, Type};
use crate::llvm::{F32, F64, IntoVal, Val};
use crate::target::Approximation::{self, Cos, Exp2, Log2, Reciprocal, ReciprocalSqrt, Sin, Sqrt};

pub fn function(e: &Emitter, i: &Instruction) -> Val {
    let (form, format) = (&*i.form, Format::of(i.form.ty()));
    e.each_lane(i, form.ty(), |bits| match form.ty() {
        Type::F64 => double(e, form, bits[0]),
        ty => {
            let needs_subnormals = !form.has(Mod::Ftz) && ty.element() != Type::F16;
            let is_flushed = form.op != Op::Tanh && e.target.flushes(approximation(form.op));
            let flush = |x: Val| if is_flushed && x.constant().is_none() { x } else { e.flush_input(form, x) };
            let x = flush(e.resize_float(format.value(e, bits[0]), F32));
            let result = if needs_subnormals { scaled(e, form.op, x) } else { single(e, form.op, x) };
            format.round(e, flush(result), Rounding::Nearest)
        }
    })
}

fn approximation(op: Op) -> Approximation {
    match op {
        Op::RcpApprox => Reciprocal,
        Op::SqrtApprox => Sqrt,
        Op::Rsqrt => ReciprocalSqrt,
        Op::Sin => Sin,
        Op::Cos => Cos,
        Op::Lg2 => Log2,
        _ => Exp2,
    }
}

fn single(e: &Emitter, op: Op, x: Val) -> Val {
    if op != Op::Tanh {
        return e.target.approximate(e, approximation(op), x);
    }
    // Near zero the formula cancels, and `x` itself is within the bound of 2^-11.
    let power = e.target.approximate(e, Exp2, e.fmul(x, 2.0 * LOG2_E));
    let inverse = e.target.approximate(e, Reciprocal, e.fadd(power, 1.0));
    e.select(is_below(e, x, 1.0 / 128.0), x, e.intrinsic("fma", &[inverse, (-2.0).of(F32), 1.0.of(F32)]))
}

/// The same, for subnormal arguments and results too.
fn scaled(e: &Emitter, op: Op, x: Val) -> Val {
    // A negative argument gives a NaN whether it is scaled or not.
    let is_tiny = || e.compare("fcmp olt", x, f64::from(f32::MIN_POSITIVE));
    let scale_if = |condition, x, exponent: i32| e.select(condition, e.fmul(x, 2f64.powi(exponent)), x);
    match op {
        Op::RcpApprox => {
            let (fraction, exponent) = decompose(e, x);
            scale(e, single(e, op, fraction), e.sub(0, exponent))
        }
        Op::SqrtApprox | Op::Rsqrt => {
            let is_tiny = is_tiny();
            scale_if(is_tiny, single(e, op, scale_if(is_tiny, x, 32)), if op == Op::Rsqrt { 16 } else { -16 })
        }
        Op::Lg2 => {
            let is_tiny = is_tiny();
            e.fsub(single(e, op, scale_if(is_tiny, x, 32)), e.select(is_tiny, 32.0.of(F32), 0.0))
        }
        Op::Ex2 => {
            let underflows = e.compare("fcmp olt", x, -126.0);
            scale_if(underflows, single(e, op, e.select(underflows, e.fadd(x, 64.0), x)), -64)
        }
        _ => single(e, op, x),
    }
}

/// With `.ftz`, only the high words of the argument and the result count.
fn double(e: &Emitter, form: &Form, bits: Val) -> Val {
    if !form.has(Mod::Ftz) {
        return e.fdiv(1.0, e.intrinsic("sqrt", &[e.bitcast(bits, F64)]));
    }
    let high_word = |bits| e.flush(form, e.bitcast(e.and(bits, u64::MAX << 32), F64));
    high_word(e.bits(e.target.approximate(e, approximation(form.op), high_word(bits))))
}

/// `div.approx` gives 0 for a divisor above 2^126, whose reciprocal is flushed. `div.full` does not.
pub fn divide(e: &Emitter, i: &Instruction) -> Val {
    let [a, b] = e.inputs(i).map(|bits| e.flush_input(&i.form, e.bitcast(bits, F32)));
    let quotient = |a, b| e.fmul(a, e.target.approximate(e, Reciprocal, b));
    if !i.form.has(Mod::Full) {
        return e.flush_input(&i.form, quotient(a, b));
    }
    let [(a, a_exponent), (b, b_exponent)] = [a, b].map(|x| decompose(e, e.flush(&i.form, x)));
    e.flush_input(&i.form, scale(e, quotient(a, b), e.sub(a_exponent, b_exponent)))
}
