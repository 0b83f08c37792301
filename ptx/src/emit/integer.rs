//! Integer arithmetic.

use super::{Emitter, pacing};
use crate::ir::{Instruction, Mod, Op, Type};
use crate::llvm::{Builder, I1, I32, IntoVal, Ty, Val};

/// The two inputs, as vectors if the type is packed.
fn lanewise(e: &Emitter, i: &Instruction) -> [Val; 2] {
    let ty = i.form.ty();
    e.inputs(i).map(|input| e.bitcast(input, Ty::int(ty.element().bits()).times(ty.lanes())))
}

pub fn add(e: &Emitter, i: &Instruction) -> Val {
    let [a, b] = lanewise(e, i);
    match (i.form.op, i.form.has(Mod::Sat)) {
        (Op::Add, false) => e.add(a, b),
        (Op::Add, true) => e.intrinsic("sadd.sat", &[a, b]),
        (_, false) => e.sub(a, b),
        (_, true) => e.intrinsic("ssub.sat", &[a, b]),
    }
}

/// The part of the product of the first two inputs that `.lo`, `.hi` or `.wide` names.
pub fn product(e: &Emitter, i: &Instruction) -> Val {
    let is_signed = i.form.ty().is_signed();
    let is_24_bit = matches!(i.form.op, Op::Mul24 | Op::Mad24);
    let [a, b] = e
        .inputs(i)
        .map(|input| if is_24_bit { e.resize(e.unsigned(input, Ty::int(24)), I32, is_signed) } else { input });
    let b = if a == b { pacing::second_factor_of_square(e, b) } else { b };
    if i.form.has(Mod::Lo) {
        return e.mul(a, b);
    }
    let wide = Ty::int(2 * a.ty.width());
    let whole = e.mul(e.resize(a, wide, is_signed), e.resize(b, wide, is_signed));
    if i.form.has(Mod::Wide) {
        whole
    } else {
        e.unsigned(e.lshr(whole, if is_24_bit { 16 } else { a.ty.width() }), a.ty)
    }
}

pub fn multiply(e: &Emitter, i: &Instruction) -> Val {
    let product = product(e, i);
    match e.optional(i, 2) {
        Some(addend) if i.form.has(Mod::Sat) => e.intrinsic("sadd.sat", &[product, addend]),
        Some(addend) => e.add(product, addend),
        None => product,
    }
}

/// PTX leaves a division by zero unspecified, but to LLVM it is undefined behaviour.
pub fn divide(e: &Emitter, i: &Instruction) -> Val {
    let [a, b] = e.inputs(i);
    let opcode = match (i.form.op, i.form.ty().is_signed()) {
        (Op::Div, true) => "sdiv",
        (Op::Div, false) => "udiv",
        (_, true) => "srem",
        (_, false) => "urem",
    };
    let is_signed = i.form.ty().is_signed();
    match b.constant() {
        // The lowest number over -1 would be undefined too.
        Some(divisor) if is_signed && divisor == u64::MAX >> (64 - b.ty.width()) => {
            if i.form.op == Op::Div {
                e.sub(0, a)
            } else {
                0.of(a.ty)
            }
        }
        _ => e.binary(opcode, a, e.umax(b, 1)),
    }
}

pub fn change_sign(e: &Emitter, i: &Instruction) -> Val {
    let [a] = e.inputs(i);
    if i.form.op == Op::Neg { e.sub(0, a) } else { e.intrinsic("abs", &[a, false.of(I1)]) }
}

pub fn extreme(e: &Emitter, i: &Instruction) -> Val {
    let ([a, b], is_signed) = (lanewise(e, i), i.form.ty().is_signed());
    let result = if i.form.op == Op::Min { e.min(a, b, is_signed) } else { e.max(a, b, is_signed) };
    if i.form.has(Mod::Relu) { e.smax(result, 0) } else { result }
}

pub fn sum_of_difference(e: &Emitter, i: &Instruction) -> Val {
    let ([a, b, c], is_signed) = (e.inputs(i), i.form.ty().is_signed());
    e.add(e.sub(e.max(a, b, is_signed), e.min(a, b, is_signed)), c)
}

/// `sum` plus the products of the elements, each list with whether it is signed.
pub fn sum_of_products(b: &Builder, x: (&[Val], bool), y: (&[Val], bool), sum: Val) -> Val {
    x.0.iter().zip(y.0).fold(sum, |sum, (p, q)| b.add(sum, b.mul(b.resize(*p, sum.ty, x.1), b.resize(*q, sum.ty, y.1))))
}

/// `sum` plus the dot product of two words of bytes.
pub fn dot4(e: &Emitter, x: (Val, bool), y: (Val, bool), sum: Val) -> Val {
    e.target
        .dot4(e, x, y, sum)
        .unwrap_or_else(|| sum_of_products(e, (&e.split(x.0, 8), x.1), (&e.split(y.0, 8), y.1), sum))
}

pub fn dot_product(e: &Emitter, i: &Instruction) -> Val {
    let [a, b, c] = e.inputs(i);
    let (a_signed, b_signed) = (i.form.types[0].is_signed(), i.form.types[1].is_signed());
    if i.form.op == Op::Dp4a {
        return dot4(e, (a, a_signed), (b, b_signed), c);
    }
    let first = if i.form.has(Mod::Hi) { 2 } else { 0 };
    sum_of_products(e, (&e.split(a, 16), a_signed), (&e.split(b, 8)[first..], b_signed), c)
}

/// Measured: there is one flag, and a subtraction is `a + !b + flag`, so it leaves *not* borrow there.
pub fn with_carry(e: &Emitter, i: &Instruction) {
    let op = i.form.op;
    let (a, b) = match op {
        Op::MadCarry => (product(e, i), e.read(&i.inputs[2])),
        _ => e.inputs(i).into(),
    };
    let flag = i.inputs.last().filter(|last| last.ty == Type::Pred).map(|flag| e.read(flag));
    let (result, carry) = if op == Op::SubCarry {
        let borrow = e.unsigned(flag.map_or(false.of(I1), |flag| e.not(flag)), a.ty);
        let difference = e.sub(a, b);
        (e.sub(difference, borrow), e.not(e.or(e.ult(a, b), e.ult(difference, borrow))))
    } else {
        let sum = e.add(a, b);
        let result = e.add(sum, e.unsigned(flag.unwrap_or(false.of(I1)), a.ty));
        (result, e.or(e.ult(sum, a), e.ult(result, sum)))
    };
    for (output, value) in i.outputs.iter().zip([result, carry]) {
        e.write(output, value);
    }
}

/// Clamps an integer to the range of `bits` bits, and keeps its width.
pub fn saturate(b: &Builder, (value, from_signed): (Val, bool), bits: u32, to_signed: bool) -> Val {
    let (from_magnitude, to_magnitude) = (value.ty.width() - u32::from(from_signed), bits - u32::from(to_signed));
    let narrows = to_magnitude < from_magnitude;
    let raised = match (from_signed, to_signed) {
        (true, false) => b.smax(value, 0),
        (true, true) if narrows => b.smax(value, -1i64 << to_magnitude),
        _ => value,
    };
    if narrows { b.min(raised, u64::MAX >> (u64::BITS - to_magnitude), from_signed) } else { raised }
}
