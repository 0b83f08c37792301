//! Replaces a register by its value where its only definition moves a constant into it. Compilers pass every operand
//! of a warp instruction so, and later passes look for constants there. Addresses and branches keep their registers.

use crate::analysis::definition_counts;
use crate::ir::{Function, Op, OperandKind, Value};

pub fn propagate(function: &mut Function) {
    let definitions = definition_counts(function);
    let mut constants = vec![None; function.registers.len()];
    for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        for input in
            instruction.inputs.iter_mut().filter(|input| input.kind == OperandKind::Plain && input.ty.bits() <= 64)
        {
            for part in &mut input.parts {
                if let Value::Register(register) = *part
                    && let Some(bits) = constants[register]
                {
                    *part = Value::Immediate(bits & u64::MAX >> (64 - input.ty.bits()));
                }
            }
        }
        if instruction.form.op == Op::Mov
            && let Some(register) = instruction.outputs[0].register().filter(|register| definitions[*register] == 1)
        {
            constants[register] = instruction.inputs[0].immediate().filter(|_| !instruction.inputs[0].negated);
        }
    }
}
