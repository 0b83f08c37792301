//! Questions about the call graph of a kernel, which is the first of the functions.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, FunctionId, Instruction};

/// Node `n` is the `n`th function. Calls of the runtime's functions are left out.
fn graph(functions: &[Function]) -> Graph {
    let nodes: FxHashMap<_, _> = functions.iter().map(|function| function.id).zip((0..).map(BlockId)).collect();
    let callees =
        |function: &Function| function.instructions().filter_map(|one| nodes.get(&one.callee()?).copied()).collect();
    Graph { successors: functions.iter().map(callees).collect() }
}

/// The indices of the functions that the kernel reaches, each before those that it calls but for recursion.
pub fn callers_first(functions: &[Function]) -> Vec<usize> {
    graph(functions).reverse_postorder(BlockId(0)).into_iter().map(|node| node.0 as usize).collect()
}

/// For each function, how many instructions call it.
pub fn counts(functions: &[Function]) -> FxHashMap<FunctionId, usize> {
    let mut counts = FxHashMap::default();
    let callees = functions.iter().flat_map(Function::instructions).filter_map(Instruction::callee);
    callees.for_each(|callee| *counts.entry(callee).or_default() += 1);
    counts
}

/// The functions that can call themselves, directly or not.
pub fn recursive(functions: &[Function]) -> FxHashSet<FunctionId> {
    let graph = graph(functions);
    let calling_themselves = graph.nodes().filter(|node| graph.successors[*node].contains(node));
    let in_circles = graph.cycles(&graph.reversed(), &graph.nodes().collect::<Vec<_>>()).into_iter().flatten();
    calling_themselves.chain(in_circles).map(|node| functions[node.0 as usize].id).collect()
}

/// The functions that have a property, and those that lead to one that has.
pub struct Reaching(FxHashSet<FunctionId>);

impl Reaching {
    pub fn new(functions: &[Function], has: impl Fn(&Function) -> bool) -> Self {
        let starts = (0..).map(BlockId).zip(functions).filter(|(_, function)| has(function)).map(|(node, _)| node);
        Self(
            graph(functions)
                .reversed()
                .reach(starts, |_| true)
                .into_iter()
                .map(|node| functions[node.0 as usize].id)
                .collect(),
        )
    }

    pub fn instruction(functions: &[Function], is_one: impl Fn(&Instruction) -> bool) -> Self {
        Self::new(functions, |function| function.instructions().any(&is_one))
    }

    pub fn contains(&self, function: FunctionId) -> bool {
        self.0.contains(&function)
    }

    pub fn is_called_by(&self, instruction: &Instruction) -> bool {
        instruction.callee().is_some_and(|callee| self.contains(callee))
    }
}
