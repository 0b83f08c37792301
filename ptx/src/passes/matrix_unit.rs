//! Prepares the commonest shapes of `mma` for a target that has a matrix unit, whose layout is not NVIDIA's.
//!
//! Sums that a loop only accumulates stay in the unit's layout, and are converted on the way in and out. Two products
//! with the same A become one of twice the width, which is the unit's. Other forms of `mma` are left alone.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::pairing::{pair_early, pair_up};
use super::simplify::simplify;
use super::synthesize::instruction;
use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, RegisterId, Shape, Terminator, Type};
use crate::isa;
use crate::isa::matrix::Matrix;
use crate::target::MatrixUnit;

/// Loops past this many are left as they are, which keeps the pass linear.
const MAX_LOOPS: usize = 64;

pub fn prepare(function: &mut Function, unit: &dyn MatrixUnit) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for product in instructions.filter(|one| fits(one, unit)) {
        Arc::make_mut(&mut product.form).op = Op::UnitMma { holds_c: false, holds_d: false };
    }
    // Each loop that changes gets new blocks, so the others are found anew.
    for _ in 0..MAX_LOOPS {
        let with_sums =
            |one: Loop| Some((private_sums(function, &one.blocks), one)).filter(|(sums, _)| !sums.is_empty());
        let Some((sums, one)) = loops(function).into_iter().find_map(with_sums) else { break };
        hold(function, &sums, &one);
        simplify(function);
    }
    for block in &mut function.blocks {
        let is_single = |one: &Instruction| is_product(one) && one.form.shape.n == 8;
        pair_up(&mut block.instructions, is_single, widened);
        pair_early(&mut block.instructions, is_single, widened);
    }
}

/// An `mma` of 16 by 8 on halves or bytes, whose factors have lines of 16 or 32 bytes.
pub fn has_fitting_shape(one: &Instruction) -> bool {
    let (form, Shape { m, n, k }) = (&*one.form, one.form.shape);
    let element = || Matrix::A.element(form);
    form.op == Op::Mma
        && matches!(element(), Type::F16 | Type::Bf16 | Type::S8 | Type::U8)
        && matches!((m, n, k * element().bytes()), (16, 8, 16 | 32))
        && form.which(&[Mod::Sparse, Mod::Satfinite]).is_none()
}

pub fn fits(one: &Instruction, unit: &dyn MatrixUnit) -> bool {
    has_fitting_shape(one) && [Matrix::A, Matrix::B].iter().all(|factor| unit.takes(factor.element(&one.form)))
}

fn is_product(one: &Instruction) -> bool {
    matches!(one.form.op, Op::UnitMma { .. })
}

/// A loop that the whole warp enters and leaves together, since each round has a product before its one exit.
struct Loop {
    /// In order; the first is the header.
    blocks: Vec<BlockId>,
    exit: (BlockId, BlockId),
}

/// Outer loops come first.
fn loops(function: &Function) -> Vec<Loop> {
    let graph = Graph::of(function);
    let (reversed, parents) = (graph.reversed(), graph.dominators(Function::ENTRY));
    let has_product = |block: BlockId| function.blocks[block].instructions.iter().any(is_product);
    let describe = |header: BlockId| {
        let blocks = reversed.loop_body(header);
        let edges = blocks.iter().flat_map(|&from| graph.successors[from].iter().map(move |&to| (from, to)));
        let exits: Vec<_> = edges.filter(|(_, to)| blocks.binary_search(to).is_err()).collect();
        let [exit] = exits[..] else { return None };
        let on_every_way = std::iter::successors(Some(exit.0), |block| parents[*block]);
        on_every_way.take_while(|block| *block >= header).any(has_product).then_some(Loop { blocks, exit })
    };
    graph
        .nodes()
        .filter(|block| reversed.latches(*block).next().is_some())
        .take(MAX_LOOPS)
        .filter_map(describe)
        .collect()
}

/// The C and D of a product that are all different registers, and are not held yet.
fn free_sums(one: &Instruction) -> [Option<&Operand>; 2] {
    let Op::UnitMma { holds_c, holds_d } = one.form.op else { return [None; 2] };
    let is_whole = |sums: &&Operand| sums.registers().collect::<FxHashSet<_>>().len() == sums.parts.len();
    [(&one.inputs[2], holds_c), (&one.outputs[0], holds_d)]
        .map(|(sums, is_held)| Some(sums).filter(is_whole).filter(|_| !is_held))
}

/// The sums whose registers the loop uses in no other way.
fn private_sums(function: &Function, blocks: &[BlockId]) -> Vec<Operand> {
    let instructions = || blocks.iter().flat_map(|block| &function.blocks[*block].instructions);
    let conditions = blocks.iter().filter_map(|block| function.blocks[*block].terminator.condition());
    let mut uses: FxHashMap<RegisterId, usize> = FxHashMap::default();
    for register in instructions().flat_map(|one| one.reads().chain(one.writes())).chain(conditions) {
        *uses.entry(register).or_default() += 1;
    }
    let mut uses_as_sums = FxHashMap::default();
    let all = || instructions().flat_map(free_sums).flatten();
    all().for_each(|sums| *uses_as_sums.entry(&sums.parts).or_insert(0) += 1);
    let is_private = |sums: &&Operand| {
        uses_as_sums.remove(&sums.parts).is_some_and(|count| sums.registers().all(|register| uses[&register] == count))
    };
    all().filter(is_private).cloned().collect()
}

fn hold(function: &mut Function, held: &[Operand], one: &Loop) {
    let held_parts: FxHashSet<_> = held.iter().map(|sums| &sums.parts).collect();
    for block in &one.blocks {
        for product in &mut function.blocks[*block].instructions {
            let [c, d] = free_sums(product).map(|sums| sums.is_some_and(|sums| held_parts.contains(&sums.parts)));
            if let Op::UnitMma { holds_c, holds_d } = product.form.op {
                Arc::make_mut(&mut product.form).op = Op::UnitMma { holds_c: holds_c || c, holds_d: holds_d || d };
            }
        }
    }

    let (header, position) = (one.blocks[0], function.blocks[one.blocks[0]].position);
    let outside: Vec<_> = function.block_ids().filter(|block| one.blocks.binary_search(block).is_err()).collect();
    let mut convert_on_edges = |op, sources: &[BlockId], target: BlockId| {
        let form = isa::internal(op);
        let convert =
            |sums| instruction(form.clone(), std::slice::from_ref(sums), std::slice::from_ref(sums), position);
        let detour = function.add_block(held.iter().map(convert).collect(), Terminator::Jump(target), position);
        for source in sources {
            let successors = function.blocks[*source].terminator.successors_mut();
            successors.into_iter().filter(|next| **next == target).for_each(|next| *next = detour);
        }
    };
    convert_on_edges(Op::ToUnit, &outside, header);
    convert_on_edges(Op::FromUnit, &[one.exit.0], one.exit.1);
}

/// Two products with the same A as one, whose B, C and D have the parts of both.
fn widened(first: &Instruction, second: &Instruction) -> Option<Instruction> {
    (first.form == second.form && first.inputs[0] == second.inputs[0]).then(|| {
        let mut pair = second.clone();
        Arc::make_mut(&mut pair.form).shape.n = 16;
        pair.outputs[0].parts.insert_from_slice(0, &first.outputs[0].parts);
        for operand in [1, 2] {
            pair.inputs[operand].parts.insert_from_slice(0, &first.inputs[operand].parts);
        }
        pair
    })
}
