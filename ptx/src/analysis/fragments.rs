//! Finds whether a function treats its `wmma` fragments as opaque, so that they may have another layout than NVIDIA's.
//!
//! PTX leaves the layout open, but some programs rely on it. They pass elements to other instructions, or mix them
//! with values that differ by lane. A program that only treats the elements of a lane differently goes unnoticed.

use super::divergence::{Fork, Varies, forks_and_registers};
use crate::ir::{Function, Instruction, Op, Operand, RegisterId, Shape, Type, Value};

/// The analysis gives up after this many rounds.
const MAX_ROUNDS: usize = 16;

/// Also false if there is no `wmma`, or one of a shape or type that the matrix unit lacks.
pub fn fragments_are_opaque(function: &Function, unit_takes: impl Fn(Type) -> bool) -> bool {
    let is_common = |one: &Instruction| {
        let is_known = |ty: &Type| matches!(ty, Type::F16 | Type::Bf16 | Type::F32) && unit_takes(*ty);
        one.form.shape == Shape { m: 16, n: 16, k: 16 } && one.form.types.iter().all(is_known)
    };
    let mut all = function.instructions().filter(|one| is_wmma(one)).peekable();
    all.peek().is_some() && all.all(is_common) && Elements::of(function).is_some_and(|elements| elements.are_opaque())
}

fn is_wmma(instruction: &Instruction) -> bool {
    matches!(instruction.form.op, Op::WmmaLoad | Op::WmmaStore | Op::WmmaMma)
}

/// The registers that hold elements of fragments, or what is computed from them.
struct Elements<'f> {
    function: &'f Function,
    is_element: Vec<bool>,
    forks: Vec<Fork>,
    varies: Vec<Varies>,
}

impl<'f> Elements<'f> {
    fn of(function: &'f Function) -> Option<Self> {
        let (forks, varies) = forks_and_registers(function, |_| true)?;
        let mut elements = Self { function, is_element: vec![false; function.registers.len()], forks, varies };
        for _ in 0..MAX_ROUNDS {
            let before = elements.is_element.clone();
            let chosen =
                elements.forks.iter().filter(|fork| elements.decides(fork)).flat_map(|fork| elements.within(fork));
            for register in chosen.flat_map(Instruction::writes).collect::<Vec<_>>() {
                elements.is_element[register] = true;
            }
            for one in function.instructions() {
                if is_wmma(one) || elements.any(one.reads()) {
                    one.writes().for_each(|register| elements.is_element[register] = true);
                }
            }
            if elements.is_element == before {
                return Some(elements);
            }
        }
        None
    }

    fn any(&self, registers: impl IntoIterator<Item = RegisterId>) -> bool {
        registers.into_iter().any(|register| self.is_element[register])
    }

    /// Whether an element decides the branch.
    fn decides(&self, fork: &Fork) -> bool {
        self.any(self.function.blocks[fork.block].terminator.condition())
    }

    fn within<'s>(&'s self, fork: &'s Fork) -> impl Iterator<Item = &'f Instruction> + use<'f, 's> {
        fork.sides.iter().flatten().flat_map(|block| &self.function.blocks[*block].instructions)
    }

    /// Whether the operand is made of elements, and of values that all lanes share.
    fn is_blind(&self, operand: &Operand) -> bool {
        operand.parts.iter().all(|part| match *part {
            Value::Register(register) => self.is_element[register] || self.varies[register] <= Varies::ByWarp,
            Value::Special(_) => false,
            _ => true,
        })
    }

    fn are_opaque(&self) -> bool {
        let keeps_secret = |one: &Instruction| match one.form.op {
            Op::WmmaLoad => !self.any(one.reads()),
            Op::WmmaStore => self.is_blind(&one.inputs[1]),
            _ if self.any(one.reads().chain(one.writes())) => {
                (is_wmma(one) || one.form.op.is_arithmetic()) && one.inputs.iter().all(|input| self.is_blind(input))
            }
            _ => true,
        };
        let is_harmless = |fork: &Fork| match self.decides(fork) {
            true => self.within(fork).all(|one| one.form.op.is_arithmetic()),
            // A branch around a whole `wmma` cannot part a warp.
            false if fork.varies <= Varies::ByWarp || self.within(fork).any(is_wmma) => true,
            false => !self.any(self.within(fork).flat_map(Instruction::writes)),
        };
        self.function.instructions().all(keeps_secret)
            && self.forks.iter().all(is_harmless)
            && !self.any(self.function.results.iter().flat_map(Operand::registers))
    }
}
