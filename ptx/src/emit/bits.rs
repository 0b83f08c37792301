//! Moves, logic, shifts and bit fields.

use super::Emitter;
use crate::ir::{Instruction, Mod, Op};
use crate::llvm::{Builder, I1, I32, I64, IntoVal, Val};

/// `mov`, which also packs and unpacks.
pub fn copy(e: &Emitter, i: &Instruction) {
    let (output, input) = (&i.outputs[0], &i.inputs[0]);
    match (output.parts.len(), input.parts.len()) {
        (1, 1) => e.write(output, e.read(input)),
        (to, from) if to == from => e.write_parts(output, &e.read_parts(input)),
        _ => e.write_parts(output, &e.split(e.join(&e.read_parts(input)), output.ty.bits())),
    }
}

pub fn logic(e: &Emitter, i: &Instruction) -> Val {
    let a = e.read(&i.inputs[0]);
    match i.form.op {
        Op::Not => e.not(a),
        Op::Cnot => e.unsigned(e.eq(a, 0), a.ty),
        Op::And => e.and(a, e.read(&i.inputs[1])),
        Op::Or => e.or(a, e.read(&i.inputs[1])),
        _ => e.xor(a, e.read(&i.inputs[1])),
    }
}

/// The operation that `.and`, `.or` or `.xor` names.
pub fn combine(b: &Builder, operation: Mod, x: Val, y: Val) -> Val {
    b.binary(&operation.to_string(), x, y)
}

/// `lop3`
pub fn lookup(e: &Emitter, i: &Instruction) {
    let table = i.inputs[3].immediate().unwrap_or_default() as u32;
    let result = truth_table(e, table, &e.inputs::<3>(i));
    let predicate = i
        .form
        .which(&[Mod::And, Mod::Or])
        .map(|operation| combine(e, operation, e.ne(result, 0), e.read(&i.inputs[4])));
    for (output, value) in i.outputs.iter().zip([result].into_iter().chain(predicate)) {
        e.write(output, value);
    }
}

/// Splits on the first input, which picks the upper or the lower half of the table.
fn truth_table(b: &Builder, table: u32, inputs: &[Val]) -> Val {
    let Some((&first, rest)) = inputs.split_first() else {
        return (table & 1).wrapping_neg().of(I32);
    };
    let half = 1 << rest.len();
    let all = (1 << half) - 1;
    let (when_clear, when_set) = (table & all, table >> half & all);
    let clear = truth_table(b, when_clear, rest);
    match when_clear ^ when_set {
        0 => clear,
        differing if differing == all => b.xor(first, clear),
        _ => b.or(b.and(first, truth_table(b, when_set, rest)), b.and(b.not(first), clear)),
    }
}

/// Shifts by a 32-bit count, which may be the width or more.
fn clamped(b: &Builder, opcode: &str, value: Val, count: Val) -> Val {
    let last = value.ty.width() - 1;
    if opcode == "ashr" {
        return b.ashr(value, b.unsigned(b.umin(count, last), value.ty));
    }
    b.select(b.ule(count, last), b.binary(opcode, value, b.unsigned(count, value.ty)), 0)
}

fn shift_right(b: &Builder, value: Val, count: Val, is_signed: bool) -> Val {
    clamped(b, if is_signed { "ashr" } else { "lshr" }, value, count)
}

pub fn shift(e: &Emitter, i: &Instruction) -> Val {
    let [value, count] = e.inputs(i);
    if i.form.op == Op::Shl {
        clamped(e, "shl", value, count)
    } else {
        shift_right(e, value, count, i.form.ty().is_signed())
    }
}

pub fn funnel_shift(e: &Emitter, i: &Instruction) -> Val {
    let [low, high, count] = e.inputs(i);
    let (name, shifted_out) = if i.form.has(Mod::Left) { ("fshl", low) } else { ("fshr", high) };
    let wrapped = e.intrinsic(name, &[high, low, count]);
    if i.form.has(Mod::Clamp) { e.select(e.ult(count, 32), wrapped, shifted_out) } else { wrapped }
}

/// The instructions that count, find or reverse bits.
pub fn scan(e: &Emitter, i: &Instruction) -> Val {
    let [a] = e.inputs(i);
    let leading_zeros = |value| e.unsigned(e.intrinsic("ctlz", &[value, false.of(I1)]), I32);
    match i.form.op {
        Op::Brev => e.intrinsic("bitreverse", &[a]),
        Op::Popc => e.unsigned(e.intrinsic("ctpop", &[a]), I32),
        Op::Clz => leading_zeros(a),
        _ => {
            let last = a.ty.width() - 1;
            let significant = if i.form.ty().is_signed() { e.xor(a, e.ashr(a, last)) } else { a };
            let zeros = leading_zeros(significant);
            if i.form.has(Mod::Shiftamt) { e.select(e.eq(significant, 0), -1, zeros) } else { e.sub(last, zeros) }
        }
    }
}

pub fn field(e: &Emitter, i: &Instruction) -> Val {
    let inputs: Vec<_> = i.inputs.iter().map(|input| e.read(input)).collect();
    let is_signed = i.form.ty().is_signed();
    let byte = |index: usize| e.and(inputs[index], 255);
    let wrapped = |index: usize| {
        if i.form.has(Mod::Clamp) { inputs[index] } else { e.and(inputs[index], 31) }
    };
    let ty = inputs[0].ty;
    let ones = |length| e.not(clamped(e, "shl", (-1).of(ty), length));
    let low_bits = |value, length| match is_signed {
        false => e.and(value, ones(length)),
        true => {
            let spare = e.intrinsic("usub.sat", &[ty.width().of(I32), length]);
            shift_right(e, clamped(e, "shl", value, spare), spare, true)
        }
    };
    match i.form.op {
        Op::Bfe => low_bits(shift_right(e, inputs[0], byte(1), is_signed), byte(2)),
        Op::Szext => low_bits(inputs[0], wrapped(1)),
        Op::Bmsk => clamped(e, "shl", ones(wrapped(1)), wrapped(0)),
        _ => {
            let mask = clamped(e, "shl", ones(byte(3)), byte(2));
            e.or(e.and(clamped(e, "shl", inputs[0], byte(2)), mask), e.and(inputs[1], e.not(mask)))
        }
    }
}

/// Each mode of `prmt`, with its four selectors from the last to the first.
const PERMUTATIONS: [(Mod, u64); 6] = [
    (Mod::F4e, 0x6543_5432_4321_3210),
    (Mod::B4e, 0x0123_7012_6701_5670),
    (Mod::Rc8, 0x3333_2222_1111_0000),
    (Mod::Ecl, 0x3333_3222_3211_3210),
    (Mod::Ecr, 0x3210_2210_1110_0000),
    (Mod::Rc16, 0x3232_1010_3232_1010),
];

pub fn permute(e: &Emitter, i: &Instruction) -> Val {
    let [low, high, control] = e.inputs(i);
    let nibbles = match PERMUTATIONS.iter().find(|mode| i.form.has(mode.0)) {
        Some((_, choices)) => e.unsigned(e.lshr(*choices, e.unsigned(e.shl(e.and(control, 3), 4), I64)), I32),
        None => control,
    };
    let pairs = e.or(e.and(nibbles, 0xFF), e.shl(e.and(nibbles, 0xFF00), 8));
    let selectors = e.or(pairs, e.shl(pairs, 4));
    let bytes = e.target.permute_bytes(e, low, high, e.and(selectors, 0x0707_0707));
    // The top bit of a nibble asks for the byte's sign in all its bits.
    let spread = |value, bit: u32| e.mul(e.and(e.lshr(value, bit), 0x0101_0101), 255);
    let wants_sign = spread(selectors, 3);
    e.or(e.and(bytes, e.not(wants_sign)), e.and(spread(bytes, 7), wants_sign))
}
