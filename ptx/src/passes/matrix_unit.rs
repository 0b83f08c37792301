//! Prepares the commonest shapes of `mma` for a target that has a matrix unit, whose layout is not NVIDIA's.
//!
//! Sums that a loop only accumulates stay in the unit's layout, and are converted on the way in and out. Two products
//! with the same A become one of twice the width, which is the unit's. Other forms of `mma` are left alone.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::simplify::simplify;
use super::synthesize::instruction;
use crate::analysis::graph::Graph;
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, RegisterId, Shape, Terminator, Type};
use crate::isa;
use crate::isa::matrix::Matrix;

/// Loops past this many are left as they are, which keeps the pass linear.
const MAX_LOOPS: usize = 64;
/// How many instructions apart two products may be, and still become one.
const PAIRING_DISTANCE: usize = 64;

pub fn prepare(function: &mut Function) {
    for product in function.blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|one| fits_unit(one)) {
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
    function.blocks.iter_mut().for_each(|block| pair_up(&mut block.instructions));
}

/// Each line of its factors has 32 bytes.
pub fn fits_unit(one: &Instruction) -> bool {
    let form = &*one.form;
    let depth = || match Matrix::A.element(form) {
        Type::F16 | Type::Bf16 => Some(16),
        Type::S8 | Type::U8 => Some(32),
        _ => None,
    };
    form.op == Op::Mma
        && depth().is_some_and(|k| form.shape == Shape { m: 16, n: 8, k })
        && form.which(&[Mod::Sparse, Mod::Satfinite]).is_none()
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
    let latches = |header: BlockId| reversed.successors[header].iter().copied().filter(move |from| *from >= header);
    let describe = |header: BlockId| {
        let mut blocks = reversed.reach(latches(header), |block| block > header);
        blocks.insert(0, header);
        let edges = blocks.iter().flat_map(|&from| graph.successors[from].iter().map(move |&to| (from, to)));
        let exits: Vec<_> = edges.filter(|(_, to)| blocks.binary_search(to).is_err()).collect();
        let [exit] = exits[..] else { return None };
        let on_every_way = std::iter::successors(Some(exit.0), |block| parents[*block]);
        on_every_way.take_while(|block| *block >= header).any(has_product).then_some(Loop { blocks, exit })
    };
    graph.nodes().filter(|block| latches(*block).next().is_some()).take(MAX_LOOPS).filter_map(describe).collect()
}

/// The C and D of a product that are four registers of 32-bit sums, and are not held yet.
fn free_sums(one: &Instruction) -> [Option<&Operand>; 2] {
    let Op::UnitMma { holds_c, holds_d } = one.form.op else { return [None; 2] };
    let is_whole = |sums: &&Operand| sums.registers().collect::<FxHashSet<_>>().len() == 4;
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

/// Moves a product down into a later one, whose B, C and D then have the parts of both.
fn pair_up(instructions: &mut Vec<Instruction>) {
    let mut is_moved = vec![false; instructions.len()];
    for index in 0..instructions.len() {
        let Some(distance) = partner(&instructions[index..]) else { continue };
        let (first, second) = (instructions[index].clone(), &mut instructions[index + distance]);
        Arc::make_mut(&mut second.form).shape.n = 16;
        second.outputs[0].parts.insert_from_slice(0, &first.outputs[0].parts);
        for operand in [1, 2] {
            second.inputs[operand].parts.insert_from_slice(0, &first.inputs[operand].parts);
        }
        is_moved[index] = true;
    }
    let mut is_moved = is_moved.into_iter();
    instructions.retain(|_| is_moved.next() == Some(false));
}

/// How far on there is a product that the first instruction can join.
fn partner(instructions: &[Instruction]) -> Option<usize> {
    let first = instructions.first().filter(|one| is_product(one) && one.form.shape.n == 8)?;
    for (distance, other) in instructions.iter().enumerate().take(PAIRING_DISTANCE).skip(1) {
        if other.reads().chain(other.writes()).any(|register| first.writes().any(|own| own == register)) {
            return None;
        }
        if other.form == first.form && other.inputs[0] == first.inputs[0] {
            return Some(distance);
        }
        if other.writes().any(|register| first.reads().any(|own| own == register)) {
            return None;
        }
    }
    None
}
