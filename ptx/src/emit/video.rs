//! Video instructions, by the manual's formulas, in integers wide enough that nothing overflows.

use super::Emitter;
use super::compare::compare_integers;
use super::integer::saturate;
use crate::ir::{Form, Instruction, Mod, Operand, OperandKind, VideoOp};
use crate::llvm::{Builder, I32, I64, Ty, Val};

const I128: Ty = Ty::int(128);

/// Whether the destination and the two sources are signed. `vset` writes no type for its destination.
fn signs(form: &Form) -> [bool; 3] {
    let from_last = |place: usize| form.types.iter().rev().nth(place).is_some_and(|ty| ty.is_signed());
    [from_last(2), from_last(1), from_last(0)]
}

/// The width of the field that an operand selects, and its number.
fn selected(operand: &Operand) -> (u32, usize) {
    match operand.kind {
        OperandKind::Fields { bits, numbers, .. } => (bits.into(), numbers[0].into()),
        _ => (32, 0),
    }
}

fn field(e: &Emitter, operand: &Operand, is_signed: bool, ty: Ty) -> Val {
    let (width, number) = selected(operand);
    e.resize(e.split(e.read(operand), width)[number], ty, is_signed)
}

fn apply(b: &Builder, form: &Form, op: VideoOp, x: Val, y: Val) -> Val {
    let count = || if form.has(Mod::Clamp) { b.umin(y, 32) } else { b.and(y, 31) };
    match op {
        VideoOp::Add => b.add(x, y),
        VideoOp::Sub => b.sub(x, y),
        VideoOp::Average => {
            let sum = b.add(x, y);
            b.ashr(b.add(sum, b.unsigned(b.sge(sum, 0), sum.ty)), 1)
        }
        VideoOp::AbsDiff => b.sub(b.smax(x, y), b.smin(x, y)),
        VideoOp::Min => b.smin(x, y),
        VideoOp::Max => b.smax(x, y),
        VideoOp::Shl => b.shl(x, count()),
        VideoOp::Shr => b.ashr(x, count()),
        VideoOp::Set => b.unsigned(compare_integers(b, form, x, y, true), x.ty),
    }
}

fn saturated(b: &Builder, form: &Form, value: Val, width: u32, is_signed: bool) -> Val {
    if form.has(Mod::Sat) { saturate(b, (value, true), width, is_signed) } else { value }
}

pub fn scalar(e: &Emitter, i: &Instruction, op: VideoOp) -> Val {
    let (form, ty) = (&*i.form, if op == VideoOp::Shl { I128 } else { I64 });
    let [d_signed, a_signed, b_signed] = signs(form);
    let (width, number) = selected(&i.outputs[0]);
    let result = apply(e, form, op, field(e, &i.inputs[0], a_signed, ty), field(e, &i.inputs[1], b_signed, ty));
    let result = saturated(e, form, result, width, d_signed);
    let Some(c) = e.optional(i, 2) else { return e.unsigned(result, I32) };
    let secondary = match form.which(&[Mod::Add, Mod::Min, Mod::Max]) {
        Some(Mod::Add) => VideoOp::Add,
        Some(Mod::Min) => VideoOp::Min,
        Some(_) => VideoOp::Max,
        None => {
            let mut fields = e.split(c, width);
            fields[number] = e.unsigned(result, Ty::int(width));
            return e.join(&fields);
        }
    };
    e.unsigned(apply(e, form, secondary, result, e.resize(c, ty, d_signed)), I32)
}

pub fn multiply_add(e: &Emitter, i: &Instruction) -> Val {
    let (form, [_, a_signed, b_signed]) = (&*i.form, signs(&i.form));
    let (negates_product, negates_addend) = (i.inputs[0].negated != i.inputs[1].negated, i.inputs[2].negated);
    let is_signed = a_signed || b_signed || negates_product || negates_addend;
    let signed = |value, negated| if negated { e.sub(0, value) } else { value };
    let product = e.mul(field(e, &i.inputs[0], a_signed, I128), field(e, &i.inputs[1], b_signed, I128));
    let sum = e.add(signed(product, negates_product), signed(field(e, &i.inputs[2], is_signed, I128), negates_addend));
    let shift = match form.which(&[Mod::Shr7, Mod::Shr15]) {
        Some(Mod::Shr7) => 7,
        Some(_) => 15,
        None => 0,
    };
    e.unsigned(saturated(e, form, e.ashr(e.add(sum, form.has(Mod::Po)), shift), 32, is_signed), I32)
}

pub fn packed(e: &Emitter, i: &Instruction, op: VideoOp, lanes: u32) -> Val {
    let (form, width) = (&*i.form, 32 / lanes);
    let [d_signed, a_signed, b_signed] = signs(form);
    let [a, b, c] = e.inputs(i);
    let fields = [e.split(a, width), e.split(b, width)].concat();
    // The fields that an operand names, or else those of one word in order.
    let numbers = |operand: &Operand, first: u32| -> Vec<usize> {
        match operand.kind {
            OperandKind::Fields { count, numbers, .. } => {
                numbers[..count.into()].iter().map(|number| usize::from(*number)).collect()
            }
            _ => (first as usize..(first + lanes) as usize).collect(),
        }
    };
    let (a_numbers, b_numbers) = (numbers(&i.inputs[0], 0), numbers(&i.inputs[1], lanes));
    let result = |lane: usize| {
        let (x, y) =
            (e.resize(fields[a_numbers[lane]], I32, a_signed), e.resize(fields[b_numbers[lane]], I32, b_signed));
        saturated(e, form, apply(e, form, op, x, y), width, d_signed)
    };
    let written = numbers(&i.outputs[0], 0);
    if form.has(Mod::Add) {
        return written.into_iter().fold(c, |sum, lane| e.add(sum, result(lane)));
    }
    let mut merged = e.split(c, width);
    for lane in written {
        merged[lane] = e.unsigned(result(lane), Ty::int(width));
    }
    e.join(&merged)
}
