//! Makes comparisons of addresses in shared or local memory signed.
//!
//! A loop may step below the first variable, which has the address 0 here and not on NVIDIA's GPUs.

use crate::analysis::short_addresses;
use crate::ir::{Function, Op, Operand, Space, Type, Value};

/// It sees no address that has come through a parameter or through memory, so it runs both before and after functions
/// become part of the kernel.
pub fn compare_with_signs(function: &mut Function) {
    let is_short = |space| matches!(space, Space::Shared | Space::Local);
    if !function.variables.iter().any(|variable| is_short(variable.space)) {
        return;
    }
    let (registers, variables) = (short_addresses(function), &function.variables);
    let is_address = |operand: &Operand| match operand.parts[..] {
        [Value::Register(register)] => registers[register],
        [Value::Variable(id, _)] => is_short(variables[id].space),
        _ => false,
    };
    for one in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        if matches!(one.form.op, Op::Setp | Op::Set) && one.inputs[..2].iter().all(is_address) {
            for input in &mut one.inputs[..2] {
                input.ty = match input.ty {
                    Type::U32 => Type::S32,
                    Type::U64 => Type::S64,
                    other => other,
                };
            }
        }
    }
}
