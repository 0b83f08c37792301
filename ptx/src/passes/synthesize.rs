//! Writes instructions for passes.

use std::slice::from_ref;
use std::sync::Arc;

use crate::ir::{BlockId, Form, Function, Instruction, Op, Operand, Position, RegisterId, Terminator, Type, Value};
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

/// Writes a run of instructions, with new registers for their results.
pub struct Writer<'f> {
    pub function: &'f mut Function,
    pub position: Position,
    written: Vec<Instruction>,
}

impl<'f> Writer<'f> {
    pub fn new(function: &'f mut Function, position: Position) -> Self {
        Self { function, position, written: Vec::new() }
    }

    pub fn fresh(&mut self, ty: Type) -> Operand {
        register(ty, self.function.add_register(ty))
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.written.push(instruction);
    }

    /// An instruction of the table, or of [`isa::internal`].
    pub fn write(&mut self, form: Form, outputs: &[Operand], inputs: &[Operand]) {
        self.push(instruction(form, outputs, inputs, self.position));
    }

    /// An instruction with one result.
    pub fn value(&mut self, ty: Type, form: Form, inputs: &[&Operand]) -> Operand {
        let result = self.fresh(ty);
        let mut outputs = vec![result.clone()];
        let mut inputs: Vec<_> = inputs.iter().copied().cloned().collect();
        if form.op == Op::Setp {
            outputs.push(Operand::absent(Type::Pred));
            inputs.push(Operand::absent(Type::Pred));
        }
        self.write(form, &outputs, &inputs);
        result
    }

    pub fn word(&mut self, mnemonic: &str, inputs: &[&Operand]) -> Operand {
        self.value(Type::B32, isa::known(mnemonic), inputs)
    }

    pub fn test(&mut self, mnemonic: &str, inputs: &[&Operand]) -> Operand {
        self.value(Type::Pred, isa::known(mnemonic), inputs)
    }

    /// Does nothing if the two are one, or if there is no destination.
    pub fn copy(&mut self, to: &Operand, from: &Operand) {
        if to != from && to.is_present() {
            self.push(copy(to, from, self.position));
        }
    }

    /// What has been written since the last block.
    pub fn take(&mut self) -> Vec<Instruction> {
        std::mem::take(&mut self.written)
    }

    /// A new block with that.
    pub fn block(&mut self, terminator: Terminator) -> BlockId {
        let instructions = self.take();
        self.function.add_block(instructions, terminator, self.position)
    }

    /// An empty block, for [`Self::fill`].
    pub fn label(&mut self) -> BlockId {
        self.function.add_block(Vec::new(), Terminator::Exit, self.position)
    }

    /// Adds what has been written to a block, and replaces its terminator.
    pub fn fill(&mut self, block: BlockId, terminator: Terminator) {
        self.function.blocks[block].instructions.append(&mut self.written);
        self.function.blocks[block].terminator = terminator;
    }
}

/// To the first block if the predicate, which is a register, holds.
pub fn branch(predicate: &Operand, targets: [BlockId; 2]) -> Terminator {
    Terminator::Branch(predicate.register().expect("a pass branches on its own registers"), targets)
}

/// On a register that has one of the cases' values.
pub fn switch(value: &Operand, mut cases: Vec<(u64, BlockId)>) -> Terminator {
    let value = value.register().expect("a pass branches on its own registers");
    cases.pop().map_or(Terminator::Exit, |(_, default)| Terminator::Switch { value, cases, default })
}
