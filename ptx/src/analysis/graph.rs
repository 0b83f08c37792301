//! Orders on directed graphs. Nothing here recurses, so a graph may be of any depth.

use crate::ir::{BlockId, Function};

/// The nodes that can be reached from `start`, each before those that it leads to but for cycles.
/// Of two successors the first comes first, where that is free.
pub fn reverse_postorder<S: IntoIterator<Item = u32>>(
    count: usize,
    start: u32,
    successors: impl Fn(u32) -> S,
) -> Vec<u32> {
    let mut is_seen = vec![false; count];
    let mut order = Vec::new();
    // A node is on the stack once to be entered, and then once to be left.
    let mut stack = vec![(start, false)];
    while let Some((node, is_leaving)) = stack.pop() {
        if is_leaving {
            order.push(node);
        } else if !std::mem::replace(&mut is_seen[node as usize], true) {
            stack.push((node, true));
            stack.extend(successors(node).into_iter().map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}

/// The reachable blocks in reverse postorder.
pub fn block_order(function: &Function) -> Vec<BlockId> {
    let successors = |block| {
        function.blocks[BlockId(block)].terminator.successors().into_iter().map(|next| next.0)
    };
    reverse_postorder(function.blocks.len(), Function::ENTRY.0, successors)
        .into_iter()
        .map(BlockId)
        .collect()
}

/// Whether a function whose blocks are in reverse postorder has a cycle.
pub fn has_loop(function: &Function) -> bool {
    function.block_ids().any(|block| {
        function.blocks[block].terminator.successors().iter().any(|next| *next <= block)
    })
}
