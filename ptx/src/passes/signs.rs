//! Takes `.ftz` off an `abs` or a `neg` whose result only goes to instructions that flush their inputs themselves.
//! It then costs nothing, being a modifier of their operands.

use std::sync::Arc;

use crate::ir::{Function, Instruction, Mod, Op, Operand, Type};

pub fn drop_flushes(function: &mut Function) {
    if !function.instructions().any(is_flushed_sign) {
        return;
    }
    let is_seen = seen_registers(function);
    for one in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if is_flushed_sign(one) && !one.writes().any(|result| is_seen[result]) {
            Arc::make_mut(&mut one.form).modifiers.retain(|modifier| *modifier != Mod::Ftz);
        }
    }
}

fn is_flushed_sign(one: &Instruction) -> bool {
    matches!(one.form.op, Op::FloatAbs | Op::FloatNeg) && flushes_singles(one)
}

fn flushes_singles(one: &Instruction) -> bool {
    one.form.has(Mod::Ftz) && one.form.types[..] == [Type::F32]
}

/// For each register, whether a subnormal in it could be told from a zero.
fn seen_registers(function: &Function) -> Vec<bool> {
    use Op::*;
    let mut pending: Vec<_> = function.results.iter().flat_map(Operand::registers).collect();
    let mut copies = vec![Vec::new(); function.registers.len()];
    for one in function.instructions() {
        match one.form.op {
            FloatAdd | FloatSub | FloatMul | Fma | FloatMin | FloatMax | Setp | DivApprox | RcpApprox | SqrtApprox
            | Rsqrt | FloatAbs | FloatNeg
                if flushes_singles(one) => {}
            Mov | Selp if one.form.ty() == Type::F32 => one.writes().for_each(|result| copies[result].push(one)),
            _ => pending.extend(one.reads()),
        }
    }
    let mut is_seen = vec![false; function.registers.len()];
    while let Some(register) = pending.pop() {
        is_seen[register] = true;
        pending.extend(copies[register].drain(..).flat_map(Instruction::reads));
    }
    is_seen
}
