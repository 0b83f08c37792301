//! Turns `if (p) { a; barrier; b } else { c; barrier; d }` into two branches with one barrier between them.
//!
//! Each thread does what it did before. But two warps in one wave can then part at `p` without having to take turns.

use crate::analysis::divergence::{Divergence, Varies};
use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, Instruction, Op, Terminator, Type};
use crate::passes::simplify::simplify;
use crate::passes::synthesize::{copy, register};

pub fn share(function: &mut Function) {
    let predecessors = Graph::of(function).reversed().successors;
    let has_own_sides = |block: &BlockId| {
        function.blocks[*block].terminator.successors().iter().all(|side| predecessors[*side][..] == [*block])
    };
    let mut forks: Vec<_> =
        function.block_ids().filter(has_own_sides).filter(|it| twins(function, *it).is_some()).collect();
    let Some(divergence) = (!forks.is_empty()).then(|| Divergence::everywhere(function)).flatten() else { return };
    forks.retain(|fork| divergence.conditions[*fork] != Varies::Never);
    while let Some(fork) = forks.pop() {
        let (Some(places), Some(condition)) = (twins(function, fork), function.blocks[fork].terminator.condition())
        else {
            continue;
        };
        let (kept, position) = (function.add_register(Type::Pred), function.blocks[fork].position);
        let [to, from] = [kept, condition].map(|one| register(Type::Pred, one));
        function.blocks[fork].instructions.push(copy(&to, &from, position));
        let tails = places.map(|(side, index)| function.split_block(side, index + 1));
        let [barrier, _] = places.map(|(side, _)| function.blocks[side].instructions.pop());
        let between = function.add_block(Vec::from_iter(barrier), Terminator::Branch(kept, tails), position);
        places.into_iter().for_each(|(side, _)| function.blocks[side].terminator = Terminator::Jump(between));
        forks.push(between);
    }
    simplify(function);
}

/// The first barrier on each side of a block's branch, if they are one and the same barrier.
fn twins(function: &Function, fork: BlockId) -> Option<[(BlockId, usize); 2]> {
    let Terminator::Branch(_, sides) = function.blocks[fork].terminator else { return None };
    let first = |side: BlockId| -> Option<(usize, &Instruction)> {
        function.blocks[side].instructions.iter().enumerate().find(|(_, one)| one.form.op == Op::Barrier)
    };
    let ((here, one), (there, other)) = (first(sides[0])?, first(sides[1])?);
    let is_same =
        sides[0] != sides[1] && one.form == other.form && one.inputs == other.inputs && one.reads().next().is_none();
    is_same.then_some([(sides[0], here), (sides[1], there)])
}
