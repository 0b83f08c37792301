//! Exact floating-point arithmetic.
//!
//! If the kernel runs with `f32` subnormals flushed, `.ftz` costs only a check of some products. Otherwise each
//! instruction flushes for itself.

use super::Emitter;
use super::format::{Format, Inexact};
use crate::ir::{Form, Instruction, Mod, Op, Operand, Rounding, Type};
use crate::llvm::{Builder, F16, F32, F64, I32, IntoVal, Ty, Val};
use crate::passes::Denormals;
use crate::target::Arithmetic;

fn format_of(ty: Ty) -> Format {
    Format::of(match ty.width() {
        16 => Type::F16,
        32 => Type::F32,
        _ => Type::F64,
    })
}

/// The value of an `f32` constant.
fn single(x: Val) -> Option<f32> {
    x.constant().filter(|_| x.ty == F32).map(|bits| f32::from_bits(bits as u32))
}

/// Whether it is a constant with which LLVM may leave out an operation, and so its flush.
fn may_be_neutral(x: Val) -> bool {
    x.constant().is_some() && single(x).is_none_or(|x| !x.is_normal() || x.abs() == 1.0)
}

/// Whether `|x| < bound`.
pub fn is_below(b: &Builder, x: Val, bound: f64) -> Val {
    b.compare("fcmp olt", b.fabs(x), bound)
}

/// Keeps the sign alone. With `copysign`, LLVM 21 takes it from the wrong half of a register.
fn zero_if(b: &Builder, condition: Val, x: Val) -> Val {
    let bits = b.bitcast(x, Ty::int(x.ty.width()).times(x.ty.lanes));
    let kept = b.select(condition, format_of(x.ty).sign().of(bits.ty), -1);
    b.bitcast(b.and(bits, kept), x.ty)
}

/// Turns a subnormal into a zero of its sign.
pub fn flush(b: &Builder, x: Val) -> Val {
    zero_if(b, is_below(b, x, format_of(x.ty).smallest_normal()), x)
}

/// `.sat`: NaN and -0 become +0.
pub fn saturate(e: &Emitter, x: Val) -> Val {
    e.intrinsic("minnum", &[e.intrinsic("maxnum", &[e.quiet(x), 0.0.of(x.ty)]), 1.0.of(x.ty)])
}

/// The fraction in `[0.5, 1)` and the exponent.
pub fn decompose(b: &Builder, x: Val) -> (Val, Val) {
    let parts = b.values(&[x.ty, I32], format_args!("call {{{}, i32}} @llvm.frexp.{}.i32({x})", x.ty, x.ty.suffix()));
    (parts[0], parts[1])
}

/// `x * 2^exponent`
pub fn scale(b: &Builder, x: Val, exponent: Val) -> Val {
    b.call(x.ty, &format!("llvm.ldexp.{}.i32", x.ty.suffix()), &[x, exponent])
}

impl Emitter<'_> {
    fn hardware_flushes(&self, ty: Ty) -> bool {
        self.module.program.denormals != Denormals::Kept && ty.scalar == F32.scalar
    }

    /// Flushes a subnormal, if the instruction has `.ftz`.
    pub fn flush(&self, form: &Form, x: Val) -> Val {
        match form.has(Mod::Ftz) {
            false => x,
            true if self.hardware_flushes(x.ty) => self.intrinsic("canonicalize", &[x]),
            true => flush(self, x),
        }
    }

    /// The same for an input or a result of arithmetic, which the hardware may flush by itself.
    pub fn flush_input(&self, form: &Form, x: Val) -> Val {
        let is_normal_or_zero = |x: f32| !x.is_subnormal() && !x.is_nan();
        match self.hardware_flushes(x.ty) && x.constant().is_none() || single(x).is_some_and(is_normal_or_zero) {
            true => x,
            false => self.flush(form, x),
        }
    }

    /// An operand of a minimum or a maximum, which must ignore a signalling NaN like a quiet one.
    fn quiet(&self, x: Val) -> Val {
        if self.target.ignores_signalling_nans() && x.constant().is_none() {
            x
        } else {
            self.intrinsic("canonicalize", &[x])
        }
    }

    /// Applies an operation to the bits of each lane of the inputs, and packs the results.
    pub fn each_lane(&self, i: &Instruction, ty: Type, operation: impl Fn(&[Val]) -> Val) -> Val {
        let present = i.inputs.iter().filter(|input| input.is_present() && input.ty != Type::Pred);
        let inputs: Vec<_> = present.map(|input| self.split(self.read(input), input.ty.bits() / ty.lanes())).collect();
        let lane = |lane: usize| self.bits(operation(&inputs.iter().map(|lanes| lanes[lane]).collect::<Vec<_>>()));
        self.join(&(0..ty.lanes() as usize).map(lane).collect::<Vec<_>>())
    }
}

/// Measured: `.ftz` rounds with an unbounded exponent and then flushes. So a result that IEEE rounds up to the smallest
/// normal may still be flushed; `doubled`, the same operation with twice the exact result, tells.
pub fn flush_result(b: &Builder, result: Val, doubled: Val) -> Val {
    let smallest = format_of(result.ty).smallest_normal();
    zero_if(b, b.or(is_below(b, result, smallest), is_below(b, doubled, 2.0 * smallest)), result)
}

/// `add`, `sub`, `mul` and `fma`
pub fn arithmetic(e: &Emitter, i: &Instruction) -> Val {
    let form = &*i.form;
    let (ty, format) = (form.ty(), Format::of(form.ty()));
    let rectified = |bits| if form.has(Mod::Relu) { format.rectify(e, bits) } else { bits };
    if ty == Type::F16x2 {
        let inputs: Vec<_> = i.inputs.iter().map(|input| e.bitcast(e.read(input), F16.times(2))).collect();
        return rectified(e.bitcast(compute(e, form, inputs), Ty::int(16).times(2)));
    }
    e.each_lane(i, ty, |bits| {
        let value = |(bits, input): (&Val, &Operand)| {
            let value = Format::of(input.ty).value(e, *bits);
            if ty == Type::F32 { e.resize_float(value, F32) } else { value }
        };
        let inputs: Vec<_> = bits.iter().zip(&i.inputs).map(value).collect();
        let result = if ty.element() == Type::Bf16 && form.op == Op::Fma {
            fma_to_odd(e, &inputs)
        } else {
            compute(e, form, inputs)
        };
        rectified(format.round(e, result, Rounding::Nearest))
    })
}

pub fn packed_fma(e: &Emitter, i: &Instruction) {
    let ty = F32.times(i.outputs[0].parts.len() as u32);
    let inputs = i.inputs.iter().map(|input| e.bitcast(e.vector(&e.read_parts(input)), ty)).collect();
    // Hidden, the sums must lie side by side in registers, and leave no gaps that are too small for a load.
    e.write_parts(&i.outputs[0], &e.split(e.target.hide(e, compute(e, &i.form, inputs)), 32));
}

/// An `f32` fused multiply-add that can be rounded again. Sums and products of `bf16` need no such care.
fn fma_to_odd(e: &Emitter, inputs: &[Val]) -> Val {
    let [down, up] =
        [Rounding::Down, Rounding::Up].map(|rounding| e.target.rounded(e, Arithmetic::Fma, rounding, inputs));
    e.select(e.eq(e.and(e.bits(down), 1), 1), down, up)
}

fn compute(e: &Emitter, form: &Form, mut inputs: Vec<Val>) -> Val {
    let has_constant = inputs.iter().copied().any(may_be_neutral);
    for input in &mut inputs {
        *input = e.flush_input(form, *input);
    }
    let operation = match form.op {
        Op::FloatMul => Arithmetic::Mul,
        Op::Fma | Op::PackedFma => Arithmetic::Fma,
        _ => Arithmetic::Add,
    };
    if form.op == Op::FloatSub {
        inputs[1] = e.fneg(inputs[1]);
    }
    // Only an operation without a rounding modifier may be fused with another.
    let rounding = form.rounding().or((form.ty().element() == Type::Bf16).then_some(Rounding::Nearest));
    if form.has(Mod::Subnormal) {
        return e.target.with_subnormals(e, operation, rounding.unwrap_or(Rounding::Nearest), &inputs);
    }
    let mut result = rounded(e, operation, rounding, &inputs);
    if form.has(Mod::Ftz) {
        // A tiny sum is exact. LLVM folds `x * 1` to `x` even where the hardware would flush it.
        result = if operation != Arithmetic::Add && !form.has(Mod::Approx) {
            inputs.iter_mut().step_by(2).for_each(|input| *input = e.fadd(*input, *input));
            let doubled = rounded(e, operation, rounding, &inputs);
            match e.hardware_flushes(result.ty) {
                true => zero_if(e, is_below(e, doubled, 2.0 * format_of(result.ty).smallest_normal()), result),
                false => flush_result(e, result, doubled),
            }
        } else if has_constant {
            e.flush(form, result)
        } else {
            e.flush_input(form, result)
        };
    }
    if form.has(Mod::Sat) { saturate(e, result) } else { result }
}

pub fn rounded(e: &Emitter, operation: Arithmetic, rounding: Option<Rounding>, inputs: &[Val]) -> Val {
    match (operation, rounding) {
        (_, Some(rounding)) if rounding != Rounding::Nearest => e.target.rounded(e, operation, rounding, inputs),
        (Arithmetic::Fma, _) => e.intrinsic("fma", inputs),
        (Arithmetic::Add, Some(_)) => e.fadd(inputs[0], inputs[1]),
        (Arithmetic::Mul, Some(_)) => e.fmul(inputs[0], inputs[1]),
        (Arithmetic::Add, None) => e.binary("fadd contract", inputs[0], inputs[1]),
        (Arithmetic::Mul, None) => e.binary("fmul contract", inputs[0], inputs[1]),
    }
}

/// The inputs as LLVM floats, flushed if the instruction has `.ftz`.
fn flushed_inputs(e: &Emitter, i: &Instruction) -> Vec<Val> {
    i.inputs.iter().map(|input| e.flush(&i.form, Format::of(input.ty).value(e, e.read(input)))).collect()
}

/// Applies a correctly rounded `operation` in any rounding mode. An `f32` result comes from the `f64` one, which is never
/// so near an `f32` that it misleads. For `f64`, `residual` says on which side of the nearest result the exact one lies.
fn directed(
    e: &Emitter,
    form: &Form,
    inputs: &[Val],
    operation: impl Fn(&[Val]) -> Val,
    residual: impl Fn(Val) -> Val,
) -> Val {
    let (ty, rounding) = (inputs[0].ty, form.rounding().unwrap_or(Rounding::Nearest));
    if rounding == Rounding::Nearest {
        return operation(inputs);
    }
    let double = operation(&inputs.iter().map(|input| e.resize_float(*input, F64)).collect::<Vec<_>>());
    if ty == F32 {
        return e.bitcast(format_of(ty).round(e, double, rounding), ty);
    }
    let residual = residual(double);
    let error =
        Inexact { too_large: e.compare("fcmp olt", residual, 0.0), too_small: e.compare("fcmp ogt", residual, 0.0) };
    e.bitcast(format_of(ty).redirect(e, e.bits(double), &error, rounding), ty)
}

/// `div` and `rcp`
pub fn divide(e: &Emitter, i: &Instruction) -> Val {
    let inputs = flushed_inputs(e, i);
    let divisor = inputs[inputs.len() - 1];
    let dividend = if i.form.op == Op::Rcp { 1.0.of(divisor.ty) } else { inputs[0] };
    let quotient = |dividend: Val| {
        // Scaling to the fractions keeps the residual clear of underflow.
        let residual = |quotient| {
            let ((a, a_exponent), (b, b_exponent)) = (decompose(e, e.fabs(dividend)), decompose(e, e.fabs(divisor)));
            e.intrinsic("fma", &[e.fneg(scale(e, e.fabs(quotient), e.sub(b_exponent, a_exponent))), b, a])
        };
        directed(e, &i.form, &[dividend, divisor], |x| e.fdiv(x[0], x[1]), residual)
    };
    let result = quotient(dividend);
    match i.form.has(Mod::Ftz) {
        true => flush_result(e, result, quotient(e.fadd(dividend, dividend))),
        false => result,
    }
}

pub fn square_root(e: &Emitter, i: &Instruction) -> Val {
    let inputs = flushed_inputs(e, i);
    let residual = |root| {
        let (fraction, exponent) = decompose(e, root);
        e.intrinsic("fma", &[e.fneg(fraction), fraction, scale(e, inputs[0], e.mul(exponent, -2))])
    };
    directed(e, &i.form, &inputs, |x| e.intrinsic("sqrt", x), residual)
}

/// `abs`, `neg` and `copysign`
pub fn change_sign(e: &Emitter, i: &Instruction) -> Val {
    let ty = i.form.ty();
    // The sign of a `bf16` is where that of an `f16` is.
    let float = |input| e.flush(&i.form, e.bitcast(e.read(input), Ty::float(ty.element().bits()).times(ty.lanes())));
    match i.form.op {
        Op::FloatAbs => e.fabs(float(&i.inputs[0])),
        Op::FloatNeg => e.fneg(float(&i.inputs[0])),
        _ => e.intrinsic("copysign", &[float(&i.inputs[1]), float(&i.inputs[0])]),
    }
}

/// `min` and `max`
pub fn extreme(e: &Emitter, i: &Instruction) -> Val {
    e.each_lane(i, i.form.ty(), |bits| extreme_of(e, &i.form, i.form.op == Op::FloatMin, bits))
}

/// The least or the greatest of some lanes.
pub fn extreme_of(e: &Emitter, form: &Form, is_min: bool, bits: &[Val]) -> Val {
    let format = Format::of(form.ty());
    let value = |bits: &Val| {
        let x = e.quiet(e.flush_input(form, format.value(e, *bits)));
        if form.has(Mod::Abs) { e.fabs(x) } else { x }
    };
    let name = if is_min { "minnum" } else { "maxnum" };
    let chosen = bits[1..].iter().map(value).fold(value(&bits[0]), |a, b| e.intrinsic(name, &[a, b]));
    // Against an infinity or a NaN, LLVM takes the other operand as it is.
    let is_extreme = |bits: u64| format.width() != 32 || !f32::from_bits(bits as u32).is_finite();
    let has_extreme = bits.iter().any(|bits| bits.constant().is_some_and(is_extreme));
    let chosen = e.bits(if has_extreme && e.hardware_flushes(chosen.ty) { e.flush(form, chosen) } else { chosen });
    let mut result = e.unsigned(e.lshr(chosen, chosen.ty.width() - format.width()), bits[0].ty);
    if form.has(Mod::Xorsign) {
        result = e.or(result, e.and(e.xor(bits[0], bits[1]), format.sign()));
    }
    if form.has(Mod::NaN) {
        result = bits.iter().fold(result, |result, bits| e.select(format.is_nan(e, *bits), format.nan(), result));
    }
    result
}
