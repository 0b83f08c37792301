//! Spares the `.ftz` products of a kernel that was built for fast math their check at the edge of the normal range.
//!
//! The manual does not say whether a result counts as subnormal before or after it is rounded. NVIDIA's GPUs and AMD's
//! differ in that, by the smallest normal number, and to hide it takes five more instructions for each product. A kernel
//! that divides or takes roots approximately has given up its last bits, and gets the hardware's way.
//!
//! The check stays on a `mul.rn`, and where a loop may wait for a value to decay to 0.

use std::sync::Arc;

use smallvec::SmallVec;

use super::flushes::is_flushed_product;
use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, Instruction, Mod, Op};

pub fn relax(functions: &mut [Function]) {
    let is_fast = |one: &Instruction| matches!(one.form.op, Op::DivApprox | Op::SqrtApprox) && one.form.has(Mod::Ftz);
    if !functions.iter().flat_map(Function::instructions).any(is_fast) {
        return;
    }
    for function in functions {
        let decays = decaying_registers(function);
        for one in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
            let is_explicit = one.form.op == Op::FloatMul && one.form.has(Mod::Rn);
            if is_flushed_product(one) && !is_explicit && !one.writes().any(|result| decays[result]) {
                Arc::make_mut(&mut one.form).modifiers.push(Mod::Approx);
            }
        }
    }
}

/// For each register, whether a loop makes its value by exact steps from that of an earlier round, and compares it.
fn decaying_registers(function: &Function) -> Vec<bool> {
    use Op::*;
    let nodes = |one: &Instruction| one.reads().map(|register| BlockId(register.0)).collect::<SmallVec<[_; 2]>>();
    let mut sources = Graph { successors: vec![SmallVec::new(); function.registers.len()] };
    let (blocks, mut compared) = (Graph::of(function), Vec::new());
    let looping = in_cycles(&blocks, &blocks.nodes().collect::<Vec<_>>());
    for one in looping.into_iter().flat_map(|block| &function.blocks[block].instructions) {
        match one.form.op {
            Setp | Set | Slct | Testp => compared.extend(nodes(one)),
            FloatMul | Fma | FloatAdd | FloatSub | FloatAbs | FloatNeg | FloatMin | FloatMax | Mov | Selp => {
                one.writes().for_each(|result| sources.successors[result].extend(nodes(one)));
            }
            _ => {}
        }
    }
    let mut decays = vec![false; function.registers.len()];
    in_cycles(&sources, &sources.reach(compared, |_| true)).into_iter().for_each(|register| decays[register] = true);
    decays
}

/// Those of some sorted nodes that lead back to themselves.
fn in_cycles(graph: &Graph, nodes: &[BlockId]) -> Vec<BlockId> {
    let direct = nodes.iter().copied().filter(|node| graph.successors[*node].contains(node));
    direct.chain(graph.cycles(&graph.reversed(), nodes).into_iter().flatten()).collect()
}
