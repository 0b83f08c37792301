//! Gives each loop that can be entered at several blocks one header, which switches on a register that says where to
//! go on. Other loops are left alone. LLVM can do this too, but version 19 then mixes up the predicates of lanes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::simplify::simplify;
use super::synthesize::{copy, register, word};
use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, Terminator, Type};

/// Loops that lie deeper than this are left to LLVM.
const MAX_DEPTH: usize = 64;

/// The blocks must be in reverse postorder, and are so afterwards.
pub fn make_reducible(function: &mut Function) {
    let graph = Graph::of(function);
    if is_reducible(&graph) {
        return;
    }
    let reversed = graph.reversed();
    let mut regions = vec![graph.nodes().collect::<Vec<_>>()];
    for _ in 0..MAX_DEPTH {
        for cycle in std::mem::take(&mut regions).iter().flat_map(|region| graph.cycles(&reversed, region)) {
            let is_entry =
                |block: &BlockId| reversed.successors[*block].iter().any(|from| cycle.binary_search(from).is_err());
            let (entries, inner): (Vec<_>, Vec<_>) = cycle.iter().copied().partition(is_entry);
            if entries.len() > 1 {
                add_header(function, &reversed, &cycle, &entries);
            }
            regions.push(inner);
        }
    }
    simplify(function);
}

/// Whether every branch backwards goes to a block that dominates it.
fn is_reducible(graph: &Graph) -> bool {
    let parents = graph.dominators(Function::ENTRY);
    let dominates = |header, block| {
        std::iter::successors(Some(block), |one| parents[*one]).find(|one| *one <= header) == Some(header)
    };
    graph.nodes().all(|block| graph.successors[block].iter().all(|next| *next > block || dominates(*next, block)))
}

/// All edges from inside share one latch: it is a header with several that LLVM 19 gets wrong.
fn add_header(function: &mut Function, reversed: &Graph, cycle: &[BlockId], entries: &[BlockId]) {
    let (position, value) = (function.blocks[entries[0]].position, function.add_register(Type::B32));
    let choice = register(Type::B32, value);
    let cases = (1..).zip(entries[1..].iter().copied()).collect();
    let header = function.add_block(Vec::new(), Terminator::Switch { value, cases, default: entries[0] }, position);
    let latch = function.add_block(Vec::new(), Terminator::Jump(header), position);
    let mut detours = FxHashMap::default();
    for (number, &entry) in (0..).zip(entries) {
        let [from_outside, from_inside] = [header, latch].map(|next| {
            function.add_block(vec![copy(&choice, &word(number), position)], Terminator::Jump(next), position)
        });
        detours.insert(entry, (from_outside, from_inside));
    }
    for from in entries.iter().flat_map(|entry| &reversed.successors[*entry]).collect::<FxHashSet<_>>() {
        for next in function.blocks[*from].terminator.successors_mut() {
            if let Some(&(from_outside, from_inside)) = detours.get(next) {
                *next = if cycle.binary_search(from).is_ok() { from_inside } else { from_outside };
            }
        }
    }
}
