//! Turns each call through a pointer into a switch over the address-taken functions that fit it.
//! A pointer to any other place is a fault.

use super::synthesize::instruction;
use crate::front::{Linked, Signature};
use crate::ir::{Function, FunctionId, Instruction, Op, Operand, Terminator, Type, Value};
use crate::{Error, Kind, isa, limits};

pub fn is_indirect(instruction: &Instruction) -> bool {
    instruction.form.op == Op::Call && instruction.callee().is_none()
}

pub fn make_direct(function: &mut Function, linked: &Linked, address_taken: &[FunctionId]) -> Result<(), Error> {
    let mut total = 0;
    for block in function.block_ids() {
        while let Some(index) = function.blocks[block].instructions.iter().rposition(is_indirect) {
            let after = Terminator::Jump(function.split_block(block, index + 1));
            let call = function.blocks[block].instructions.remove(index);
            let signature = Signature::of_call(function, &call.outputs, &call.inputs[1..]);
            let mut cases = Vec::new();
            for &callee in address_taken.iter().filter(|callee| linked.functions[**callee].signature == signature) {
                let mut direct = call.clone();
                direct.inputs[0] = Operand::scalar(Type::U64, Value::Function(callee));
                cases.push((callee.address(), function.add_block(vec![direct], after.clone(), call.position)));
            }
            total += cases.len();
            if total > limits::INDIRECT_TARGETS {
                let message = format!(
                    "the function's indirect calls pass the limit of {} possible targets",
                    limits::INDIRECT_TARGETS
                );
                return Err(linked.diagnose(call.position, Kind::Invalid, message).into());
            }
            let fault = instruction(isa::internal(Op::BadCall), &[], &[], call.position);
            let default = function.add_block(vec![fault], after, call.position);
            // The pointer is a constant only if it is no function's address.
            let switch = call.inputs[0].register().map(|value| Terminator::Switch { value, cases, default });
            function.blocks[block].terminator = switch.unwrap_or(Terminator::Jump(default));
        }
    }
    Ok(())
}
