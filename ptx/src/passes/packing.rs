//! Packs `f32` multiply-adds into one on vectors, if they share a factor and the others came from one load.
//!
//! That is the inner step of a matrix product. LLVM packs too, but across the pairs of registers that loads fill, and
//! then copies so much that the kernel needs half as many registers again. Other multiply-adds are left to it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::pairing::pair_up;
use crate::ir::{Function, Instruction, Mod, Op, Rounding, Type, Value};

pub fn is_packable(one: &Instruction) -> bool {
    let form = &*one.form;
    matches!(form.op, Op::Fma | Op::PackedFma)
        && form.types[..] == [Type::F32]
        && form.rounding() == Some(Rounding::Nearest)
        && form.which(&[Mod::Sat, Mod::Subnormal]).is_none()
        && one.inputs.iter().all(|input| input.registers().count() == input.parts.len())
}

pub fn pack(function: &mut Function) {
    for length in [2, 4] {
        let loads = function.instructions().filter(|one| one.form.op == Op::Ld && one.form.ty().bits() == 32);
        let loaded: FxHashSet<Vec<Value>> =
            loads.flat_map(|load| load.outputs[0].parts.chunks_exact(length)).map(<[Value]>::to_vec).collect();
        let is_half = |one: &Instruction| is_packable(one) && 2 * one.outputs[0].parts.len() == length;
        let join = |first: &Instruction, second: &Instruction| {
            let both = (is_half(second) && first.form == second.form).then(|| packed(first, second))?;
            let [a, b] = [0, 1].map(|factor| &both.inputs[factor].parts[..]);
            let is_shared = |parts: &[Value]| parts.iter().all(|part| *part == parts[0]);
            (is_shared(a) && loaded.contains(b) || is_shared(b) && loaded.contains(a)).then_some(both)
        };
        for block in &mut function.blocks {
            pair_up(&mut block.instructions, is_half, join);
        }
    }
}

fn packed(first: &Instruction, second: &Instruction) -> Instruction {
    let mut both = first.clone();
    Arc::make_mut(&mut both.form).op = Op::PackedFma;
    for (own, other) in both.outputs.iter_mut().chain(&mut both.inputs).zip(second.outputs.iter().chain(&second.inputs))
    {
        own.parts.extend_from_slice(&other.parts);
    }
    both
}
