//! Finds the products that scale a 32-bit index, only to add it to one or two addresses in global memory.
//!
//! One wide multiply-add makes such an address. LLVM would extend, shift and add instead, in four instructions.

use super::{Pointer, definition_counts};
use crate::ir::{Function, Instruction, Mod, Op, Space};

/// With more, the shift is shared by enough additions to be the faster way.
const MAX_USES: u32 = 2;

/// For each register, whether it is such a product.
pub fn scaled_indices(function: &Function, pointers: &[Option<Pointer>]) -> Vec<bool> {
    let registers = function.registers.len();
    let (definitions, mut uses) = (definition_counts(function), vec![0u32; registers]);
    let is_global = |one: &Instruction| {
        one.writes().all(|sum| pointers[sum.0 as usize].is_some_and(|pointer| pointer.origin == Space::Global))
    };
    for one in function.instructions() {
        let weight = if one.form.op == Op::Add && is_global(one) { 1 } else { MAX_USES + 1 };
        one.reads().for_each(|register| uses[register] = uses[register].saturating_add(weight));
    }

    let (mut is_extended, mut is_scaled) = (vec![false; registers], vec![false; registers]);
    for one in function.instructions() {
        let Some(result) = one.outputs.first().and_then(|output| output.register()) else { continue };
        let (form, constant) = (&*one.form, one.inputs.get(1).and_then(|input| input.immediate()));
        let is_only_definition = definitions[result] == 1 && function.registers[result].bits() == 64;
        let scales = match form.op {
            Op::Mul => form.has(Mod::Wide) && constant.is_some_and(u64::is_power_of_two),
            Op::Shl => constant.is_some_and(|count| count < 31) && one.reads().all(|index| is_extended[index]),
            _ => false,
        };
        is_extended[result] =
            is_only_definition && form.op == Op::Cvt && !form.types[1].is_float() && form.types[1].bits() == 32;
        is_scaled[result] = is_only_definition && scales && uses[result] <= MAX_USES;
    }
    is_scaled
}
