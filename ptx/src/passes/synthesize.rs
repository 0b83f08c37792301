//! Writes instructions for passes.

use std::slice::from_ref;
use std::sync::Arc;

use crate::ir::{Form, Instruction, Op, Operand, Position, RegisterId, Type, Value};
use crate::isa;

pub fn register(ty: Type, register: RegisterId) -> Operand {
    Operand::scalar(ty, Value::Register(register))
}

pub fn word(value: u32) -> Operand {
    Operand::scalar(Type::B32, Value::Immediate(value.into()))
}

pub fn instruction(form: Form, outputs: &[Operand], inputs: &[Operand], position: Position) -> Instruction {
    Instruction { form: Arc::new(form), outputs: outputs.to_vec(), inputs: inputs.to_vec(), position }
}

pub fn copy(to: &Operand, from: &Operand, position: Position) -> Instruction {
    instruction(isa::internal(Op::Mov), from_ref(to), from_ref(from), position)
}
