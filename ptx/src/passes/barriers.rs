//! Decides which barriers the hardware's one barrier can stand for: those that the whole block takes.

use crate::ir::{Function, Instruction, Op};

/// The named barriers that some instruction gives a thread count.
#[derive(Clone, Copy, Debug, Default)]
pub struct Barriers {
    /// One bit for each that is named by a constant.
    known: u16,
    any: bool,
    any_reducing: bool,
}

pub fn is_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.form.op, Op::Barrier | Op::BarrierArrive | Op::BarrierReduce)
}

fn has_count(instruction: &Instruction) -> bool {
    instruction.inputs.get(1).is_some_and(|count| count.is_present())
}

/// The barrier's bit, if a constant names it.
fn bit(instruction: &Instruction) -> u16 {
    instruction.inputs.first().and_then(|number| number.immediate()).map_or(0, |number| 1 << (number % 16))
}

impl Barriers {
    pub fn of(functions: &[Function]) -> Self {
        let all = || functions.iter().flat_map(Function::instructions).filter(|one| is_barrier(one));
        Self {
            known: all().filter(|one| has_count(one)).fold(0, |known, one| known | bit(one)),
            any: all().any(has_count),
            any_reducing: all().any(|one| one.form.op == Op::BarrierReduce),
        }
    }

    pub fn any_counted(self) -> bool {
        self.any
    }

    pub fn any_reducing(self) -> bool {
        self.any_reducing
    }

    /// Whether the instruction must meet others at a barrier in shared memory.
    pub fn is_counted(self, instruction: &Instruction) -> bool {
        has_count(instruction) || self.known & bit(instruction) != 0
    }
}
