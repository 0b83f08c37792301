//! Drops unreachable blocks, joins a block to its only predecessor, and numbers the blocks in reverse postorder.
//! Afterwards only a branch that closes a cycle goes to a block of a lower number, or to its own.

use crate::analysis::graph::Graph;
use crate::ir::{Block, BlockId, Function, Terminator};

pub fn simplify(function: &mut Function) {
    rebuild(function, |predecessors| predecessors == 1);
}

/// The same, but no blocks are joined.
pub fn renumber(function: &mut Function) {
    rebuild(function, |_| false);
}

/// `joins` is told how many predecessors a block has.
fn rebuild(function: &mut Function, joins: impl Fn(u32) -> bool) {
    let order = Graph::of(function).reverse_postorder(Function::ENTRY);
    let mut predecessors = vec![0u32; function.blocks.len()];
    order
        .iter()
        .flat_map(|block| function.blocks[*block].terminator.successors())
        .for_each(|next| predecessors[next] += 1);
    let mut old: Vec<Option<Block>> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
    let mut numbers = vec![Function::ENTRY; old.len()];
    for id in order {
        let Some(mut block) = old[id].take() else { continue };
        while let Terminator::Jump(next) = block.terminator
            && let Some(mut next) = old[next].take_if(|_| joins(predecessors[next]))
        {
            block.instructions.append(&mut next.instructions);
            block =
                Block { instructions: block.instructions, keep_rolled: block.keep_rolled || next.keep_rolled, ..next };
        }
        numbers[id] = BlockId(function.blocks.len() as u32);
        function.blocks.push(block);
    }
    function
        .blocks
        .iter_mut()
        .flat_map(|block| block.terminator.successors_mut())
        .for_each(|next| *next = numbers[*next]);
}
