//! Writes instructions for passes.

use std::sync::Arc;

use crate::ir::{Form, Instruction, Operand, Position, RegisterId, Type, Value};

pub fn register(ty: Type, register: RegisterId) -> Operand {
    Operand::scalar(ty, Value::Register(register))
}

pub fn word(value: u32) -> Operand {
    Operand::scalar(Type::B32, Value::Immediate(value.into()))
}

pub fn instruction(form: Form, outputs: &[Operand], inputs: &[Operand], position: Position) -> Instruction {
    Instruction { form: Arc::new(form), outputs: outputs.to_vec(), inputs: inputs.to_vec(), position }
}
