//! Finds the loops that wait for another thread: those that branch on what they read, again and again, from one place.

use rustc_hash::FxHashSet;

use super::graph::Graph;
use crate::ir::{BlockId, Function, Instruction, Mod, Op, RegisterId, Space};

/// How many times the function's size its loops may add up to. Outer loops past that are not looked at.
const MAX_OVERLAP: usize = 64;

pub struct Spin {
    pub header: BlockId,
    /// The blocks that branch back to the header.
    pub latches: Vec<BlockId>,
    /// Whether each lane decides for itself, and not through a vote of the warp.
    pub parts_lanes: bool,
}

/// Whether the instruction is one with which a thread watches for another's write.
pub fn is_poll(instruction: &Instruction) -> bool {
    let form = &instruction.form;
    match form.op {
        Op::Ld => {
            form.space != Space::Local
                && form.which(&[Mod::Volatile, Mod::Relaxed, Mod::Acquire, Mod::Cg]).is_some()
                && !form.has(Mod::Nc)
        }
        Op::Atom if instruction.outputs.is_empty() => false,
        // Other arithmetic hands out work, unless it changes nothing.
        Op::Atom => {
            form.which(&[Mod::Cas, Mod::Exch, Mod::And, Mod::Or]).is_some()
                || instruction.inputs[1].immediate() == Some(0)
        }
        Op::MbarrierTest => true,
        _ => false,
    }
}

/// The blocks must be in reverse postorder. `polls` picks the instructions to follow.
pub fn spins(function: &Function, polls: impl Fn(&Instruction) -> bool) -> Vec<Spin> {
    if !function.instructions().any(&polls) {
        return Vec::new();
    }
    let reversed = Graph::of(function).reversed();
    let mut budget = MAX_OVERLAP * function.instructions().count().max(function.blocks.len());
    // A poll belongs to the innermost loop that waits on it. Inner headers have the higher numbers.
    let mut claimed = FxHashSet::default();
    let mut found = Vec::new();
    for header in function.block_ids().rev() {
        let latches: Vec<_> = reversed.latches(header).collect();
        if latches.is_empty() {
            continue;
        }
        let body = Body { function, blocks: reversed.loop_body(header) };
        let Some(left) = budget.checked_sub(body.blocks.len() + body.instructions().count()) else {
            break;
        };
        budget = left;
        let moving = body.moving_registers();
        let is_candidate = |one: &&Instruction| {
            polls(one) && !claimed.contains(&std::ptr::from_ref(*one)) && !is_progress(one, &moving)
        };
        let candidates: Vec<_> = body.instructions().filter(is_candidate).collect();
        if body.branches_on(&candidates, |_| true) {
            found.push(Spin {
                header,
                latches,
                parts_lanes: body.branches_on(&candidates, |one| one.form.op != Op::Vote),
            });
            claimed.extend(candidates.into_iter().map(std::ptr::from_ref));
        }
    }
    found
}

/// Whether a poll is part of a search, whose address moves on, or of a lock-free update, which expects what it last saw.
fn is_progress(poll: &Instruction, moving: &FxHashSet<RegisterId>) -> bool {
    let telling = if poll.form.has(Mod::Cas) { 2 } else { 1 };
    poll.inputs[..telling].iter().flat_map(|input| input.registers()).any(|register| moving.contains(&register))
}

struct Body<'f> {
    function: &'f Function,
    blocks: Vec<BlockId>,
}

impl Body<'_> {
    fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &self.function.blocks[*block].instructions)
    }

    /// The registers whose values depend on an earlier round.
    fn moving_registers(&self) -> FxHashSet<RegisterId> {
        let mut stale: FxHashSet<_> = self.instructions().flat_map(Instruction::writes).collect();
        let mut moving = FxHashSet::default();
        for instruction in self.instructions() {
            moving.extend(instruction.reads().filter(|register| stale.contains(register)));
            let is_moving = instruction.reads().any(|register| moving.contains(&register));
            for register in instruction.writes() {
                stale.remove(&register);
                moving.extend(is_moving.then_some(register));
            }
        }
        moving
    }

    /// Whether a branch depends on the results of `sources`, through instructions that `carries` allows.
    fn branches_on(&self, sources: &[&Instruction], carries: impl Fn(&Instruction) -> bool) -> bool {
        let mut dependent: FxHashSet<_> = sources.iter().flat_map(|source| source.writes()).collect();
        // Debug builds pass values through the thread's own memory, as all calls do.
        let mut is_in_memory = sources.iter().any(|source| source.form.op == Op::Call);
        for instruction in self.instructions().chain(self.instructions()).filter(|one| carries(one)) {
            let may_be_own = matches!(instruction.form.space, Space::Generic | Space::Local | Space::Param);
            let touches_memory = may_be_own && matches!(instruction.form.op, Op::Ld | Op::St | Op::Call);
            if instruction.reads().any(|register| dependent.contains(&register)) || touches_memory && is_in_memory {
                is_in_memory |= touches_memory && instruction.form.op != Op::Ld;
                dependent.extend(instruction.writes());
            }
        }
        self.blocks
            .iter()
            .filter_map(|block| self.function.blocks[*block].terminator.condition())
            .any(|condition| dependent.contains(&condition))
    }
}
