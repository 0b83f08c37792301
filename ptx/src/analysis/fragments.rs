//! Proves that a function cannot tell the layout of its `wmma` fragments, so that they may have the hardware's.
//!
//! PTX leaves the layout open, but programs rely on NVIDIA's. The proof holds if fragments only pass whole from one `wmma`
//! to another of the same matrix, and if all that happens between treats every element of every lane alike.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::divergence::{Divergence, Varies};
use crate::ir::{BlockId, Function, Instruction, Op, Operand, RegisterId, Shape, Type, Value};
use crate::isa::matrix::Matrix;

/// Also false if there is no `wmma`, or one of a shape or type that the matrix unit lacks.
pub fn fragments_are_opaque(function: &Function, unit_takes: impl Fn(Type) -> bool) -> bool {
    let is_common = |one: &Instruction| {
        let is_known = |ty: &Type| matches!(ty, Type::F16 | Type::Bf16 | Type::F32) && unit_takes(*ty);
        one.form.shape == Shape { m: 16, n: 16, k: 16 } && one.form.types.iter().all(is_known)
    };
    let mut all = function.instructions().filter(|one| is_wmma(one)).peekable();
    all.peek().is_some() && all.all(is_common) && Proof::new(function).and_then(Proof::complete).is_some()
}

fn is_wmma(instruction: &Instruction) -> bool {
    matches!(instruction.form.op, Op::WmmaLoad | Op::WmmaStore | Op::WmmaMma)
}

/// A matrix, with D as C, and the type of its elements.
type Kind = (Matrix, Type);

/// An instruction with its block, and its place among all those of the function.
#[derive(Clone, Copy)]
struct Step<'f> {
    instruction: &'f Instruction,
    block: BlockId,
    order: usize,
}

struct Proof<'f> {
    function: &'f Function,
    divergence: Divergence,
    definitions: FxHashMap<RegisterId, Vec<Step<'f>>>,
    /// The fragments that something needs, and those of them whose definitions are yet to be looked at.
    fragments: FxHashSet<(Kind, Vec<RegisterId>)>,
    pending: Vec<(Kind, Vec<RegisterId>)>,
    /// The instructions that work on one register of a fragment, as others do on the rest.
    elementwise: FxHashSet<*const Instruction>,
}

fn steps(function: &Function) -> impl Iterator<Item = Step<'_>> {
    let placed =
        function.block_ids().flat_map(|block| function.blocks[block].instructions.iter().map(move |one| (one, block)));
    placed.enumerate().map(|(order, (instruction, block))| Step { instruction, block, order })
}

fn kind(wmma: &Instruction, matrix: Matrix) -> Kind {
    (if matrix == Matrix::D { Matrix::C } else { matrix }, matrix.element(&wmma.form))
}

impl<'f> Proof<'f> {
    fn new(function: &'f Function) -> Option<Self> {
        let mut definitions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for step in steps(function) {
            step.instruction.writes().for_each(|register| definitions.entry(register).or_default().push(step));
        }
        let divergence = Divergence::everywhere(function)?;
        Some(Self {
            function,
            divergence,
            definitions,
            fragments: <_>::default(),
            pending: Vec::new(),
            elementwise: <_>::default(),
        })
    }

    fn complete(mut self) -> Option<()> {
        for step in steps(self.function) {
            let one = step.instruction;
            let taken = match one.form.op {
                Op::WmmaMma => &[(0, Matrix::A), (1, Matrix::B), (2, Matrix::C)][..],
                Op::WmmaStore => &[(1, Matrix::C)],
                _ => &[],
            };
            for &(index, matrix) in taken {
                self.require(kind(one, matrix), one.inputs[index].parts.iter().map(|part| (*part, step)).collect())?;
            }
        }
        while let Some((kind, registers)) = self.pending.pop() {
            let places: Vec<_> = registers.iter().map(|register| self.definitions_of(*register).to_vec()).collect();
            places.iter().all(|own| own.len() == places[0].len() && !own.is_empty()).then_some(())?;
            for number in 0..places[0].len() {
                self.check_definition(kind, &registers, &places.iter().map(|own| own[number]).collect::<Vec<_>>())?;
            }
        }
        self.leaks_nothing().then_some(())
    }

    fn definitions_of(&self, register: RegisterId) -> &[Step<'f>] {
        self.definitions.get(&register).map_or(&[], Vec::as_slice)
    }

    /// What a value is a copy of, if the copy is in the same block. That is how compilers fill a fragment.
    fn origin<'s>(&'s self, (value, step): (Value, Step<'s>)) -> (Value, Step<'s>) {
        let Value::Register(register) = value else { return (value, step) };
        let definitions = self.definitions_of(register);
        let last = definitions[..definitions.partition_point(|it| it.order < step.order)].last();
        match last.filter(|it| it.block == step.block && it.instruction.form.op == Op::Mov) {
            Some(copy) if copy.instruction.writes().count() == 1 && copy.instruction.inputs[0].parts.len() == 1 => {
                (copy.instruction.inputs[0].parts[0], *copy)
            }
            _ => (value, step),
        }
    }

    /// The values, each with the step that reads it, must be a fragment, or else one value that all lanes share.
    fn require(&mut self, kind: Kind, parts: Vec<(Value, Step)>) -> Option<()> {
        let age = |(value, step): &(Value, Step)| match *value {
            Value::Register(register) => self.definitions_of(register).partition_point(|it| it.order < step.order),
            _ => 0,
        };
        let origins: Vec<_> = parts.iter().map(|part| self.origin(*part)).collect();
        if origins.iter().all(|origin| origin.0 == origins[0].0 && age(origin) == age(&origins[0])) {
            return self.is_shared(origins[0].0, kind.1).then_some(());
        }
        parts.iter().all(|part| age(part) == age(&parts[0])).then_some(())?;
        let register =
            |part: &(Value, Step)| if let Value::Register(register) = part.0 { Some(register) } else { None };
        let fragment = (kind, parts.iter().map(register).collect::<Option<Vec<_>>>()?);
        if self.fragments.insert(fragment.clone()) {
            self.pending.push(fragment);
        }
        Some(())
    }

    /// Whether all lanes have one value, in both halves of the word if it holds two elements.
    fn is_shared(&self, value: Value, element: Type) -> bool {
        match value {
            Value::Immediate(bits) => element.bits() == 32 || bits >> 16 == bits & 0xffff,
            Value::Register(register) => {
                let repeats_half = |step: &Step| {
                    step.instruction.form.op == Op::Mov
                        && matches!(step.instruction.inputs[0].parts[..], [low, high] if low == high)
                };
                self.divergence.of_register(register) < Varies::ByLane
                    && (element.bits() == 32 || self.definitions_of(register).iter().all(repeats_half))
            }
            _ => false,
        }
    }

    /// `group` has the instruction that writes each of the registers.
    fn check_definition(&mut self, kind: Kind, registers: &[RegisterId], group: &[Step<'f>]) -> Option<()> {
        let first = group[0].instruction;
        if is_wmma(first) {
            let matrix = if first.form.op == Op::WmmaMma { Matrix::D } else { Matrix::moved_by(&first.form) };
            let is_one = group.iter().all(|step| ptr::eq(step.instruction, first));
            return (is_one && self::kind(first, matrix) == kind && first.writes().eq(registers.iter().copied()))
                .then_some(());
        }
        let is_alike = |step: &Step<'f>| {
            let (one, signs) = (step.instruction, |one: &'f Instruction| one.inputs.iter().map(|input| input.negated));
            step.block == group[0].block
                && one.form == first.form
                && one.writes().count() == 1
                && one.inputs.iter().all(|input| input.parts.len() <= 1)
                && signs(one).eq(signs(first))
        };
        // An instruction on a word of two elements must treat them alike, too.
        let keeps_halves =
            kind.1.bits() == 32 || first.form.op == Op::Mov || first.form.types.iter().all(|ty| ty.lanes() == 2);
        (first.form.op.is_arithmetic() && keeps_halves && group.iter().all(is_alike)).then_some(())?;
        self.elementwise.extend(group.iter().map(|step| ptr::from_ref(step.instruction)));
        for index in (0..first.inputs.len()).filter(|index| first.inputs[*index].is_present()) {
            let part = |step: &Step<'f>| Some((*step.instruction.inputs[index].parts.first()?, *step));
            self.require(kind, group.iter().map(part).collect::<Option<_>>()?)?;
        }
        Some(())
    }

    /// Whether nothing else sees an element, and no branch has some lanes change theirs while others do not.
    fn leaks_nothing(&self) -> bool {
        let made = self.function.instructions().filter(|one| is_wmma(one)).flat_map(Instruction::writes);
        let elements: FxHashSet<_> = self.fragments.iter().flat_map(|it| it.1.iter().copied()).chain(made).collect();
        let has_element = |operand: &Operand| operand.registers().any(|register| elements.contains(&register));
        let is_elementwise = |one: &Instruction| self.elementwise.contains(&ptr::from_ref(one));
        let is_blind = |one: &Instruction| match one.form.op {
            Op::WmmaMma => true,
            Op::WmmaStore => !one.inputs.iter().step_by(2).any(has_element),
            _ => is_elementwise(one) || !one.inputs.iter().any(has_element),
        };
        let mut tests = self.function.blocks.iter().filter_map(|block| block.terminator.condition());
        let parting = self.divergence.forks.iter().filter(|fork| fork.varies == Varies::ByLane);
        let mut within =
            parting.map(|fork| move || fork.blocks().flat_map(|block| &self.function.blocks[block].instructions));
        self.function.instructions().all(is_blind)
            && !tests.any(|test| elements.contains(&test))
            && !self.function.results.iter().any(has_element)
            // A branch around a whole `wmma` cannot part a warp.
            && within.all(|instructions| instructions().any(is_wmma) || !instructions().any(is_elementwise))
    }
}
