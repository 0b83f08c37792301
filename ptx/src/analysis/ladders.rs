//! Finds loops over a table in the kernel's arguments that a compiler has unrolled to the table's full length.
//!
//! Such a *ladder* is a chain of blocks, its *rungs*, each of which may leave for one and the same block. PyTorch has one of 25
//! rungs for each index into a tensor, and takes as many as the tensor has dimensions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::registers::{definition_counts, read_counts};
use crate::ir::{
    BlockId, Form, Function, Instruction, Op, Operand, OperandKind, Place, RegisterId, Space, Terminator, Type, Value,
};

/// The first rungs are the ones that run, and are left alone.
const KEPT: usize = 4;
/// The pattern may begin later, where compilers have hoisted the loads of the first rungs.
const LATEST_START: usize = 16;
/// Fewer rungs than this are not worth a loop.
const FEWEST: usize = 12;
/// Neighbouring rungs differ where their loads were merged by alignment.
const LONGEST_TURN: usize = 4;
/// The loop counts them in the bits of a word.
pub const MOST_TURNS: u32 = u32::BITS;

/// Rungs that are turns of one loop: they differ only in their own registers, and in numbers that grow evenly.
pub struct Repetition {
    /// The rung that leads to the first turn.
    pub before: BlockId,
    pub last_turn: Vec<BlockId>,
    pub exit: BlockId,
    pub turns: u32,
    /// What a turn adds to each [`number`] of its instructions' inputs, in their order.
    pub steps: Vec<i32>,
    pub carried: Vec<Carried>,
}

/// A register that the last turn reads from the one before it.
pub struct Carried {
    pub register: RegisterId,
    /// What the first turn reads in its place, and what a further one would.
    pub first: RegisterId,
    pub next: RegisterId,
}

pub fn repetitions(function: &Function) -> Vec<Repetition> {
    if !function.is_kernel || function.blocks.len() < KEPT + FEWEST {
        return Vec::new();
    }
    let predecessors = Graph::of(function).reversed().successors;
    let mut is_taken = vec![false; function.blocks.len()];
    let mut chains = Vec::new();
    for start in function.block_ids() {
        let Terminator::Branch(_, targets) = function.blocks[start].terminator else { continue };
        let Some(exit) = targets.into_iter().find(|target| predecessors[*target].len() > 1) else { continue };
        let mut chain = vec![start];
        while let Some(&block) = chain.last()
            && !is_taken[block]
            && let Some(next) = next_rung(function, block, exit).filter(|next| predecessors[*next].len() == 1)
        {
            is_taken[block] = true;
            chain.push(next);
        }
        chains.extend((chain.len() > KEPT + FEWEST).then_some((chain, exit)));
    }
    if chains.is_empty() {
        return Vec::new();
    }
    let (definitions, reads) = (definition_counts(function), read_counts(function));
    let is_read_only = |register: RegisterId, count| definitions[register] == 1 && reads[register] == count;
    chains.into_iter().filter_map(|(chain, exit)| Ladder::new(function, chain, exit, is_read_only).longest()).collect()
}

/// Where a block goes if not to `exit`.
fn next_rung(function: &Function, block: BlockId, exit: BlockId) -> Option<BlockId> {
    match function.blocks[block].terminator {
        Terminator::Branch(_, [out, next] | [next, out]) if out == exit && next != exit => Some(next),
        _ => None,
    }
}

/// The immediate or the offset of an input, if a register could supply it.
pub fn number(function: &Function, form: &Form, input: &Operand) -> Option<i64> {
    match (input.kind, &input.parts[..]) {
        (OperandKind::Address(offset), &[Value::Register(base)]) => {
            (function.registers[base].bits() == 64).then_some(offset)
        }
        (OperandKind::Address(offset), &[Value::Variable(base, more)]) => {
            matches!(function.variables[base].place, Place::Argument(_)).then_some(offset.wrapping_add(more))
        }
        (OperandKind::Plain, &[Value::Immediate(bits)]) => {
            let takes_registers = matches!(form.op, Op::Mov | Op::Add | Op::Sub | Op::Setp | Op::Selp);
            (takes_registers && matches!(input.ty.element().bits(), 32 | 64)).then_some(bits as i64)
        }
        _ => None,
    }
}

/// What an address adds its [`number`] to.
pub fn base(address: &Operand) -> Value {
    match address.parts[0] {
        Value::Variable(variable, _) => Value::Variable(variable, 0),
        register => register,
    }
}

/// A register that is written once, and read only later in that rung and in the next few.
#[derive(Clone, Copy)]
struct Own {
    rung: usize,
    /// Its place among the rung's results.
    place: usize,
    last_read: usize,
    reads: u32,
}

#[derive(PartialEq)]
enum Token<'f> {
    Instruction(&'f Form),
    Operand(Type, bool),
    Kind(OperandKind),
    Own { rungs_back: usize, place: usize, ty: Type },
    Value(Value),
    Branch { leaves_if: bool },
}

/// A rung without the names of its own registers, and with its numbers set apart.
#[derive(Default)]
struct Shape<'f> {
    tokens: Vec<Token<'f>>,
    numbers: Vec<i64>,
    /// Which of the numbers are offsets of loads.
    offsets: Vec<usize>,
}

struct Ladder<'f> {
    function: &'f Function,
    /// The rungs, and the block that the last one leads to.
    blocks: Vec<BlockId>,
    exit: BlockId,
    own: FxHashMap<RegisterId, Own>,
}

impl<'f> Ladder<'f> {
    /// `is_read_only` says whether a register has one definition, and no more than so many reads.
    fn new(
        function: &'f Function,
        blocks: Vec<BlockId>,
        exit: BlockId,
        is_read_only: impl Fn(RegisterId, u32) -> bool,
    ) -> Self {
        let mut own = FxHashMap::<_, Own>::default();
        for (rung, block) in blocks.iter().map(|id| &function.blocks[*id]).enumerate() {
            let read = |own: &mut FxHashMap<_, Own>, register| {
                own.entry(register).and_modify(|it| (it.last_read, it.reads) = (rung, it.reads + 1));
            };
            let mut places = 0..;
            for one in &block.instructions {
                one.reads().for_each(|register| read(&mut own, register));
                let written = one.writes().zip(&mut places);
                own.extend(written.map(|(register, place)| (register, Own { rung, place, last_read: rung, reads: 0 })));
            }
            block.terminator.condition().into_iter().for_each(|register| read(&mut own, register));
        }
        own.retain(|register, it| is_read_only(*register, it.reads) && it.last_read - it.rung <= LONGEST_TURN);
        Self { function, blocks, exit, own }
    }

    fn instructions(&self, rung: usize) -> &'f [Instruction] {
        &self.function.blocks[self.blocks[rung]].instructions
    }

    fn results(&self, rung: usize) -> impl Iterator<Item = RegisterId> {
        self.instructions(rung).iter().flat_map(Instruction::writes)
    }

    /// `None` if the rung does more than compute and read arguments.
    fn shape(&self, rung: usize) -> Option<Shape<'f>> {
        let token = |value: Value| match value {
            Value::Register(register) if self.own.contains_key(&register) => {
                let own = self.own[&register];
                Token::Own { rungs_back: rung - own.rung, place: own.place, ty: self.function.registers[register] }
            }
            _ => Token::Value(value),
        };
        let mut shape = Shape::default();
        for one in self.instructions(rung) {
            let form = &*one.form;
            (form.op.is_arithmetic() || form.op == Op::Ld && form.space == Space::Param).then_some(())?;
            shape.tokens.push(Token::Instruction(form));
            for operand in one.outputs.iter().chain(&one.inputs) {
                let number = number(self.function, form, operand);
                shape.tokens.push(Token::Operand(operand.ty, operand.negated));
                if number.is_none() {
                    shape.tokens.push(Token::Kind(operand.kind));
                    shape.tokens.extend(operand.parts.iter().copied().map(token));
                } else if operand.kind != OperandKind::Plain {
                    shape.tokens.push(token(base(operand)));
                    shape.offsets.push(shape.numbers.len());
                }
                shape.numbers.extend(number);
            }
        }
        let Terminator::Branch(condition, [taken, _]) = self.function.blocks[self.blocks[rung]].terminator else {
            return None;
        };
        shape.tokens.extend([token(Value::Register(condition)), Token::Branch { leaves_if: taken == self.exit }]);
        Some(shape)
    }

    /// The repetition that spares the most rungs.
    fn longest(&self) -> Option<Repetition> {
        let shapes: Vec<_> = (0..self.blocks.len() - 1).map(|rung| self.shape(rung)).collect();
        let choices = (1..=LONGEST_TURN).flat_map(|turn| (KEPT..=LATEST_START).map(move |start| (start, turn)));
        let found = choices.filter_map(|(start, turn)| self.repetition(&shapes, start, turn));
        found.max_by_key(|it| (it.turns as usize - 1) * it.last_turn.len())
    }

    /// The turns of `length` rungs that follow each other from `start`.
    fn repetition(&self, shapes: &[Option<Shape>], start: usize, length: usize) -> Option<Repetition> {
        let steps_of = |rung: usize| steps(shapes.get(rung)?.as_ref()?, shapes.get(rung + length)?.as_ref()?);
        let steps: Vec<_> = (start..start + length).map(steps_of).collect::<Option<_>>()?;
        let repeats = (start..).zip(steps.iter().cycle()).take_while(|(rung, it)| steps_of(*rung).as_ref() == Some(it));
        let turns = (repeats.count() / length + 1).min(MOST_TURNS as usize);
        let end = start + turns * length;
        let walks = |(shape, steps): (&Shape, &Vec<i32>)| shape.offsets.iter().any(|index| steps[*index] != 0);
        // The turns before the last will be gone, so only the next turn may read them.
        let stays_near =
            |register| self.own.get(&register).is_none_or(|it| it.last_read < end && it.last_read - it.rung <= length);
        (turns * length >= FEWEST
            && shapes[start..end].iter().flatten().zip(&steps).any(walks)
            && (start..end - length).flat_map(|rung| self.results(rung)).all(stays_near))
        .then_some(())?;
        Some(Repetition {
            before: self.blocks[start - 1],
            last_turn: self.blocks[end - length..end].to_vec(),
            exit: self.exit,
            turns: turns as u32,
            steps: steps.concat(),
            carried: self.carried(end - 2 * length..end - length, start)?,
        })
    }

    /// The registers that the rungs of `turn` leave to the last turn, which follows it.
    fn carried(&self, turn: Range<usize>, start: usize) -> Option<Vec<Carried>> {
        let results = turn.clone().flat_map(|rung| self.results(rung));
        let owned = results.filter_map(|register| Some((register, self.own.get(&register)?)));
        let carried = |(register, own): (RegisterId, &Own)| {
            let of = |rung| self.results(rung).nth(own.place);
            Some(Carried { register, first: of(start - (turn.end - own.rung))?, next: of(own.rung + turn.len())? })
        };
        owned.filter(|(_, own)| own.last_read >= turn.end).map(carried).collect()
    }
}

/// What each number grows by from one rung to another, if they differ in nothing else.
fn steps(from: &Shape, to: &Shape) -> Option<Vec<i32>> {
    (from.tokens == to.tokens).then_some(())?;
    from.numbers.iter().zip(&to.numbers).map(|(from, to)| to.wrapping_sub(*from).try_into().ok()).collect()
}
