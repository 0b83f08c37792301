//! Finds the branches at which threads may part and still have to meet, at an instruction of some kind.
//!
//! A side of a branch that leads to no such instruction is as good as an exit, and parts nobody.

use rustc_hash::FxHashMap;

use super::definition_counts;
use super::graph::Graph;
use super::spins::is_poll;
use crate::ir::{
    BlockId, Function, Instruction, Mod, Op, Operand, Place, RegisterId, Space, Special, Terminator, Value,
};

/// The analysis gives up after this many rounds.
const MAX_ROUNDS: usize = 16;
/// How many times the function's size the sides of all its forks may add up to.
const MAX_OVERLAP: usize = 64;

/// How a value varies among the threads of a block.
///
/// Only `Never` is certain. `ByWarp` supposes that blocks are a whole number of warps wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Varies {
    Never,
    ByWarp,
    /// As `%tid.x` does, plus something that varies by warp.
    Linearly,
    ByLane,
}

/// A branch at which threads may part.
pub struct Fork {
    pub block: BlockId,
    pub varies: Varies,
    /// For each successor, the blocks that it leads to before all paths join. In a loop, the fork is a side too.
    pub sides: Vec<Vec<BlockId>>,
}

/// The forks on the way to the instructions that `is_meeting` picks, or `None` if there are too many to follow.
pub fn forks(function: &Function, is_meeting: impl Fn(&Instruction) -> bool) -> Option<Vec<Fork>> {
    forks_and_registers(function, is_meeting).map(|(forks, _)| forks)
}

/// The same, with how each register varies.
pub fn forks_and_registers(
    function: &Function,
    is_meeting: impl Fn(&Instruction) -> bool,
) -> Option<(Vec<Fork>, Vec<Varies>)> {
    let graph = paths_to_meetings(function, is_meeting);
    let joins = graph.postdominators();
    let definitions = definition_counts(function);
    let mut registers = vec![Varies::Never; function.registers.len()];
    function.parameters.iter().flat_map(Operand::registers).for_each(|register| registers[register] = Varies::ByLane);
    // How the decision to run each block varies.
    let mut controls = vec![Varies::Never; function.blocks.len()];
    let mut forks: Vec<Option<Fork>> = function.blocks.iter().map(|_| None).collect();
    let mut budget = MAX_OVERLAP * function.blocks.len();
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for block in function.block_ids() {
            // What a block has itself written is known exactly, whatever else the register holds elsewhere.
            let mut written = FxHashMap::default();
            for instruction in &function.blocks[block].instructions {
                let result =
                    result(function, |register| *written.get(&register).unwrap_or(&registers[register]), instruction);
                for register in instruction.writes() {
                    written.insert(register, result);
                    // Threads that took different paths have met different definitions.
                    let varies = if definitions[register] > 1 { result.max(controls[block]) } else { result };
                    has_changed |= varies > registers[register];
                    registers[register] = registers[register].max(varies);
                }
            }
            let varies = function.blocks[block]
                .terminator
                .condition()
                .map_or(Varies::Never, |condition| *written.get(&condition).unwrap_or(&registers[condition]));
            if graph.successors[block].len() > 1
                && varies > forks[block].as_ref().map_or(Varies::Never, |fork| fork.varies)
            {
                let side = |next: &BlockId| graph.reach([*next], |one| Some(one) != joins[block] && one != block);
                let sides: Vec<_> = graph.successors[block].iter().map(side).collect();
                budget = budget.checked_sub(sides.iter().map(Vec::len).sum())?;
                let loops_back =
                    sides.iter().flatten().chain([&block]).any(|one| graph.successors[*one].contains(&block));
                for &one in sides.iter().flatten().chain(loops_back.then_some(&block)) {
                    controls[one] = controls[one].max(varies);
                }
                let sides = if loops_back { [sides, vec![vec![block]]].concat() } else { sides };
                (forks[block], has_changed) = (Some(Fork { block, varies, sides }), true);
            }
        }
        if !has_changed {
            return Some((forks.into_iter().flatten().collect(), registers));
        }
    }
    None
}

/// The graph without the edges after which no meeting can come. A function's caller may hold one.
fn paths_to_meetings(function: &Function, is_meeting: impl Fn(&Instruction) -> bool) -> Graph {
    let mut graph = Graph::of(function);
    let meets = |block: &BlockId| {
        let block = &function.blocks[*block];
        block.instructions.iter().any(&is_meeting) || !function.is_kernel && block.terminator == Terminator::Return
    };
    let live = graph.reversed().reach(function.block_ids().filter(meets), |_| true);
    for successors in &mut graph.successors {
        successors.retain(|next| live.binary_search(next).is_ok());
        successors.sort_unstable();
        successors.dedup();
    }
    graph
}

fn result(function: &Function, held: impl Fn(RegisterId) -> Varies, instruction: &Instruction) -> Varies {
    let value = |value: &Value| match *value {
        Value::Register(register) => held(register),
        Value::Special(Special::Tid(0)) => Varies::Linearly,
        Value::Special(Special::Tid(_) | Special::WarpId | Special::Clock(_) | Special::GlobalTimer(_)) => {
            Varies::ByWarp
        }
        Value::Special(Special::LaneId | Special::LaneMask { .. }) => Varies::ByLane,
        Value::Variable(variable, _) if function.variables[variable].place == Place::Frame => Varies::ByLane,
        _ => Varies::Never,
    };
    let (form, inputs) = (&instruction.form, &instruction.inputs);
    let input = |index: usize| inputs[index].parts.iter().map(value).max().unwrap_or(Varies::Never);
    let most = (0..inputs.len()).map(input).max().unwrap_or(Varies::Never);
    let constant = inputs.get(1).and_then(Operand::immediate);
    let is_one_linear = || (0..inputs.len()).filter(|index| input(*index) == Varies::Linearly).count() == 1;
    match form.op {
        Op::Ld if is_poll(instruction) || matches!(form.space, Space::Local | Space::Generic) => Varies::ByLane,
        Op::Atom
        | Op::Call
        | Op::Alloca
        | Op::Elect
        | Op::MatchAny
        | Op::MbarrierArrive
        | Op::MbarrierTest
        | Op::Pin => Varies::ByLane,
        Op::Mma | Op::WmmaMma | Op::WmmaLoad | Op::Ldmatrix | Op::Movmatrix => Varies::ByLane,
        Op::BarrierReduce if !inputs[1].is_present() => Varies::Never,
        Op::BarrierReduce | Op::Vote | Op::Redux | Op::MatchAll | Op::Activemask => Varies::ByWarp,
        Op::Shfl if form.which(&[Mod::Up, Mod::Down, Mod::Bfly]).is_none() && input(1) <= Varies::ByWarp => {
            Varies::ByWarp
        }
        Op::Shfl => Varies::ByLane,
        _ if most != Varies::Linearly => most,
        Op::Mov | Op::Cvt | Op::Add if is_one_linear() => Varies::Linearly,
        Op::Mad if is_one_linear() && input(2) == Varies::Linearly => Varies::Linearly,
        Op::Shr if constant >= Some(5) => Varies::ByWarp,
        Op::Div | Op::And if constant.is_some_and(|constant| constant % 32 == 0) => Varies::ByWarp,
        Op::Setp if form.which(&[Mod::Lt, Mod::Ge]).is_some() && constant.is_some_and(|bound| bound % 32 == 0) => {
            Varies::ByWarp
        }
        Op::Setp if form.which(&[Mod::Le, Mod::Gt]).is_some() && constant.is_some_and(|bound| bound % 32 == 31) => {
            Varies::ByWarp
        }
        _ => Varies::ByLane,
    }
}
