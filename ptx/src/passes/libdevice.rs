//! Recognises the code that NVIDIA's math library expands to, where it has a cheaper form on other hardware.
//!
//! `expf` and its kin split their argument into a whole power of two and a rest, with an `fma.rm` on magic constants.
//! Rounding down takes four instructions here. Rounding to nearest centres the rest on zero, which serves as well.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{Function, Instruction, Mod, Op, Type};

/// The steps that the saturated argument is cut into, and the addend that leaves their number in the low bits.
const STEPS: f32 = 252.0;
const SHIFTER: f32 = 12_582_913.0;
/// What the next instruction subtracts, to get the power.
const BIASED_SHIFTER: f32 = SHIFTER + 126.0;

pub fn relax_rounding(function: &mut Function) {
    for block in &mut function.blocks {
        // By its result, each instruction so far that looks like the split.
        let mut splits = FxHashMap::default();
        for index in 0..block.instructions.len() {
            let instruction = &block.instructions[index];
            let split = takes_power(instruction).then(|| splits.remove(&instruction.inputs[0].register())).flatten();
            if is_split(instruction) {
                splits.insert(instruction.outputs[0].register(), index);
            }
            if let Some(split) = split {
                let form = Arc::make_mut(&mut block.instructions[split].form);
                form.modifiers
                    .iter_mut()
                    .filter(|modifier| **modifier == Mod::Rm)
                    .for_each(|modifier| *modifier = Mod::Rn);
            }
        }
    }
}

fn has_constant(instruction: &Instruction, input: usize, value: f32) -> bool {
    instruction.form.ty() == Type::F32 && instruction.inputs[input].immediate() == Some(value.to_bits().into())
}

fn is_split(one: &Instruction) -> bool {
    one.form.op == Op::Fma && one.form.has(Mod::Rm) && has_constant(one, 1, STEPS) && has_constant(one, 2, SHIFTER)
}

fn takes_power(one: &Instruction) -> bool {
    one.form.op == Op::FloatAdd && has_constant(one, 1, -BIASED_SHIFTER)
}
