//! Finds how values vary among threads that run in step, and the branches at which they may part.
//!
//! Only the way to some goals is looked at: a side of a branch that leads to none is as good as an exit.

use rustc_hash::FxHashMap;

use super::definition_counts;
use super::graph::Graph;
use super::loops::Loops;
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, Place, RegisterId, Space, Special, Value};

/// The analysis gives up after this many rounds,
const MAX_ROUNDS: usize = 128;
/// or once the sides of all forks add up to this many times the function's size, and this many blocks more.
const MAX_OVERLAP: (usize, usize) = (64, 1 << 20);

/// How a value varies among the active lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Varies {
    Never,
    ByWarp,
    ByLane,
}

/// What is known of the block's shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rows {
    Any,
    /// Its size along x is a multiple of 32.
    WholeWarps,
}

/// A branch at which threads may part, with a goal after more than one of its sides.
pub struct Fork {
    pub block: BlockId,
    pub varies: Varies,
    /// Each successor, with the blocks that it leads to before the *join*, where lanes in step are together again.
    pub sides: Vec<(BlockId, Vec<BlockId>)>,
}

impl Fork {
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.sides.iter().flat_map(|(_, side)| side).copied()
    }

    /// Whether lanes may come to it again before the join, as at the exit of a loop.
    pub fn repeats(&self) -> bool {
        self.sides.iter().any(|(_, side)| side.binary_search(&self.block).is_ok())
    }
}

pub struct Divergence {
    pub forks: Vec<Fork>,
    /// For each block, how the condition of its terminator varies.
    pub conditions: Vec<Varies>,
    registers: Vec<Option<Fact>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Any(Varies),
    /// A multiple of 32.
    Round(Varies),
    /// The lane's number plus a multiple of 32 that the warp shares.
    Linear,
}

impl Fact {
    const BY_LANE: Self = Self::Any(Varies::ByLane);

    fn varies(self) -> Varies {
        match self {
            Self::Any(varies) | Self::Round(varies) => varies,
            Self::Linear => Varies::ByLane,
        }
    }

    fn either(self, other: Self) -> Self {
        match (self, other) {
            (Self::Round(a), Self::Round(b)) => Self::Round(a.max(b)),
            (Self::Linear, Self::Linear) => Self::Linear,
            _ => Self::Any(self.varies().max(other.varies())),
        }
    }

    /// For a value that depends on a choice.
    fn under(self, choice: Varies) -> Self {
        match self {
            Self::Any(varies) => Self::Any(varies.max(choice)),
            Self::Round(varies) => Self::Round(varies.max(choice)),
            Self::Linear if choice < Varies::ByLane => Self::Linear,
            Self::Linear => Self::BY_LANE,
        }
    }

    fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Linear, Self::Round(varies)) | (Self::Round(varies), Self::Linear) => Self::Linear.under(varies),
            (Self::Linear, Self::Linear) => Self::BY_LANE,
            _ => self.either(other),
        }
    }

    fn times(self, other: Self) -> Self {
        let varies = self.varies().max(other.varies());
        if matches!(self, Self::Round(_)) || matches!(other, Self::Round(_)) {
            Self::Round(varies)
        } else {
            Self::Any(varies)
        }
    }
}

/// How the decisions vary whether to run a block, and how often.
#[derive(Clone, Copy)]
struct Control {
    whether: Varies,
    how_often: Varies,
}

impl Divergence {
    /// `leads_to_goal` is closed backwards. In the `drifting` blocks lanes keep no step at all. The function's loops must
    /// have one entry each. Gives `None` if it is too tangled to follow.
    pub fn of(function: &Function, leads_to_goal: &[bool], rows: Rows, drifting: &[BlockId]) -> Option<Self> {
        let mut graph = Graph::of(function);
        let loops = Loops::of(&graph.reversed());
        for successors in &mut graph.successors {
            successors.retain(|next| leads_to_goal[next.0 as usize]);
            successors.sort_unstable();
            successors.dedup();
        }
        let (joins, definitions) = (graph.postdominators(), definition_counts(function));
        let rules = Rules::new(function, rows);
        let mut registers = vec![None; function.registers.len()];
        function.parameters.iter().flat_map(Operand::registers).for_each(|it| registers[it] = Some(Fact::BY_LANE));
        let mut controls = vec![Control { whether: Varies::Never, how_often: Varies::Never }; function.blocks.len()];
        drifting.iter().for_each(|it| controls[*it] = Control { whether: Varies::ByLane, how_often: Varies::ByLane });
        let mut conditions = vec![Varies::Never; function.blocks.len()];
        let mut forks: Vec<Option<Fork>> = function.blocks.iter().map(|_| None).collect();
        let mut budget = MAX_OVERLAP.0 * function.blocks.len() + MAX_OVERLAP.1;
        for _ in 0..MAX_ROUNDS {
            let mut has_changed = false;
            for block in function.block_ids().filter(|block| leads_to_goal[block.0 as usize]) {
                // What a block has itself written is known exactly, whatever else the register holds elsewhere.
                let mut written = FxHashMap::default();
                let held = |written: &FxHashMap<_, _>, registers: &Vec<Option<Fact>>, register: RegisterId| {
                    written.get(&register).copied().or(registers[register]).unwrap_or(Fact::Round(Varies::Never))
                };
                for instruction in &function.blocks[block].instructions {
                    let result = rules.result(|register| held(&written, &registers, register), instruction);
                    for (index, register) in instruction.writes().enumerate() {
                        // Only the first output can be more than a predicate beside it.
                        let result = if index == 0 { result } else { rules.other_output(result, instruction) };
                        written.insert(register, result);
                        let later = match controls[block] {
                            // Threads that took different paths have met different definitions.
                            Control { whether, .. } if definitions[register] > 1 => result.under(whether),
                            // Those that left a loop at different times have seen different memory.
                            Control { how_often, .. } if !instruction.form.op.is_arithmetic() => {
                                result.under(how_often)
                            }
                            _ => result,
                        };
                        let joined = Some(registers[register].map_or(later, |old| old.either(later)));
                        has_changed |= std::mem::replace(&mut registers[register], joined) != joined;
                    }
                }
                let Some(condition) = function.blocks[block].terminator.condition() else { continue };
                let varies = held(&written, &registers, condition).varies();
                if varies <= conditions[block] {
                    continue;
                }
                conditions[block] = varies;
                if graph.successors[block].len() > 1 {
                    let fork = fork_at(block, varies, &graph, &loops, &joins, &mut budget)?;
                    let how_often = if fork.repeats() { varies } else { Varies::Never };
                    for one in fork.blocks() {
                        let old = controls[one];
                        controls[one] =
                            Control { whether: old.whether.max(varies), how_often: old.how_often.max(how_often) };
                    }
                    (forks[block], has_changed) = (Some(fork), true);
                }
            }
            if !has_changed {
                return Some(Self { forks: forks.into_iter().flatten().collect(), conditions, registers });
            }
        }
        None
    }

    /// With every block as a goal, and nothing known of the block's shape.
    pub fn everywhere(function: &Function) -> Option<Self> {
        Self::of(function, &vec![true; function.blocks.len()], Rows::Any, &[])
    }

    pub fn of_register(&self, register: RegisterId) -> Varies {
        self.registers[register].map_or(Varies::Never, Fact::varies)
    }
}

/// A wave runs each block of a loop once in each round. So lanes that go round a loop do not join others within it.
fn fork_at(
    block: BlockId,
    varies: Varies,
    graph: &Graph,
    loops: &Loops,
    joins: &[Option<BlockId>],
    budget: &mut usize,
) -> Option<Fork> {
    let mut join = joins[block.0 as usize];
    loop {
        let side = |next: &BlockId| (*next, graph.reach([*next], |one| Some(one) != join));
        let fork = Fork { block, varies, sides: graph.successors[block].iter().map(side).collect() };
        *budget = budget.checked_sub(fork.blocks().count() + 1)?;
        let goes_round = |join: &BlockId| fork.blocks().any(|one| loops.is_header(one) && loops.contains(one, *join));
        match join.filter(goes_round) {
            Some(early) => join = joins[early.0 as usize],
            None => return Some(fork),
        }
    }
}

/// How results vary, given their inputs.
struct Rules<'f> {
    function: &'f Function,
    rows: Rows,
    /// Whether a generic address may be one of the thread's own memory.
    sees_local_memory: bool,
}

impl<'f> Rules<'f> {
    fn new(function: &'f Function, rows: Rows) -> Self {
        let has_local = function.variables.iter().any(|variable| variable.space == Space::Local)
            || function.instructions().any(|one| one.form.op == Op::Cvta && one.form.space == Space::Local);
        Self { function, rows, sees_local_memory: has_local || !function.is_kernel }
    }

    fn value(&self, value: Value, held: impl Fn(RegisterId) -> Fact) -> Fact {
        match (value, self.rows) {
            (Value::Register(register), _) => held(register),
            (Value::Immediate(bits), _) if bits % 32 == 0 => Fact::Round(Varies::Never),
            (Value::Special(Special::Tid(0)), Rows::WholeWarps) | (Value::Special(Special::LaneId), _) => Fact::Linear,
            (Value::Special(Special::Ntid(0)), Rows::WholeWarps) => Fact::Round(Varies::Never),
            (Value::Special(Special::Tid(_)), Rows::WholeWarps) | (Value::Special(Special::WarpId), _) => {
                Fact::Any(Varies::ByWarp)
            }
            (Value::Special(Special::Tid(_) | Special::LaneMask { .. }), _) => Fact::BY_LANE,
            (Value::Variable(variable, _), _) if self.function.variables[variable].place == Place::Frame => {
                Fact::BY_LANE
            }
            _ => Fact::Any(Varies::Never),
        }
    }

    fn other_output(&self, first: Fact, instruction: &Instruction) -> Fact {
        match instruction.form.op {
            Op::Shfl | Op::Elect => Fact::BY_LANE,
            _ => Fact::Any(first.varies()),
        }
    }

    fn result(&self, held: impl Fn(RegisterId) -> Fact, instruction: &Instruction) -> Fact {
        let (form, inputs) = (&*instruction.form, &instruction.inputs);
        let varies = |input: &Operand| input.parts.iter().map(|part| self.value(*part, &held).varies()).max();
        let most = |inputs: &[Operand]| inputs.iter().filter_map(varies).max().unwrap_or(Varies::Never);
        let by_warp = |inputs: &[Operand]| Fact::Any(most(inputs).max(Varies::ByWarp));
        match form.op {
            Op::Ld if form.space == Space::Local || form.space == Space::Generic && self.sees_local_memory => {
                Fact::BY_LANE
            }
            Op::Atom | Op::Call | Op::Alloca | Op::StackSave | Op::Pin | Op::MbarrierArrive => Fact::BY_LANE,
            Op::MatchAny | Op::Elect | Op::Mma | Op::WmmaMma | Op::WmmaLoad | Op::Ldmatrix | Op::Movmatrix => {
                Fact::BY_LANE
            }
            Op::UnitMma { .. } | Op::ToUnit | Op::FromUnit => Fact::BY_LANE,
            Op::BarrierReduce | Op::WaveAny => Fact::Any(Varies::Never),
            Op::Activemask | Op::CountArrival | Op::CountedVotes => by_warp(&[]),
            Op::Vote | Op::Redux | Op::MatchAll => by_warp(&inputs[1..]),
            // All lanes read one, if the warp is one segment with no lane clamped.
            Op::Shfl if form.which(&[Mod::Up, Mod::Down, Mod::Bfly]).is_none() && inputs[2].immediate() == Some(31) => {
                by_warp(&inputs[1..])
            }
            Op::Shfl => Fact::BY_LANE,
            _ => self.of_integers(&held, instruction).unwrap_or(Fact::Any(most(inputs))),
        }
    }

    /// The arithmetic with which programs work out the number of a warp.
    fn of_integers(&self, held: impl Fn(RegisterId) -> Fact, instruction: &Instruction) -> Option<Fact> {
        let (form, inputs) = (&*instruction.form, &instruction.inputs);
        let is_word = |operand: &Operand| {
            operand.parts.len() == 1 && operand.ty.bits() >= 16 && operand.ty.lanes() == 1 && !operand.ty.is_float()
        };
        let has_one_result = instruction.outputs.first().is_some_and(|output| is_word(output) || form.op == Op::Setp);
        let present = || inputs.iter().filter(|input| input.is_present());
        (has_one_result && present().all(is_word) && !form.has(Mod::Sat)).then_some(())?;
        let input = |index: usize| self.value(inputs[index].parts[0], &held);
        let constant = inputs.get(1).and_then(Operand::immediate);
        let (by_warp, is_linear) = (Fact::Any(Varies::ByWarp), |index| input(index) == Fact::Linear);
        let is_bound = |index| matches!(input(index), Fact::Round(varies) if varies < Varies::ByLane);
        Some(match form.op {
            Op::Mov | Op::Cvt => input(0),
            Op::Add => input(0).plus(input(1)),
            Op::Mul if !form.has(Mod::Hi) => input(0).times(input(1)),
            Op::Mad if !form.has(Mod::Hi) => input(0).times(input(1)).plus(input(2)),
            Op::Shl if constant >= Some(5) => Fact::Round(input(0).varies()),
            Op::Shl => input(0).times(Fact::Any(input(1).varies())),
            Op::Shr if is_linear(0) && constant >= Some(5) => by_warp,
            Op::And if is_linear(0) && is_bound(1) => Fact::Round(Varies::ByWarp),
            Op::And => input(0).times(input(1)),
            Op::Div if is_linear(0) && is_bound(1) && !form.ty().is_signed() => by_warp,
            Op::Setp => {
                let is_below = form.which(&[Mod::Lt, Mod::Ge, Mod::Lo, Mod::Hs]).is_some();
                let is_above = form.which(&[Mod::Le, Mod::Gt, Mod::Ls, Mod::Hi]).is_some();
                let is_last_lane = constant.is_some_and(|bound| bound % 32 == 31);
                let parts_warps = is_linear(0) && (is_below && is_bound(1) || is_above && is_last_lane)
                    || is_linear(1) && is_above && is_bound(0);
                parts_warps.then_some(by_warp)?
            }
            _ => return None,
        })
    }
}
