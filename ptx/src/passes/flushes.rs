//! Finds the `.ftz` products that need no check at the edge of the normal range, and gives them `.approx`.
//!
//! NVIDIA's GPUs flush a product that lies between 2^-150 and 2^-151 below the smallest normal `f32`, and AMD's round it up.
//! The check for that is needless if no result can lie there, if no use can tell that number from 0, or if a factor is an
//! approximation, of which the last bit would decide. It is also left out where the sums of a matrix product are scaled: there
//! it would double the instructions, and AMD's result is the one that PTX documents.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::grains::{FINEST, Grains};
use crate::ir::{Function, Instruction, Mod, Op, Operand, RegisterId, Rounding, Type};

pub fn mark_harmless(function: &mut Function) {
    if !function.instructions().any(is_flushed_product) {
        return;
    }
    let approximate = approximate_registers(function);
    let mut told: FxHashSet<_> =
        function.instructions().filter(|one| !hides_tiny(one)).flat_map(|one| one.reads()).collect();
    told.extend(function.results.iter().flat_map(|result| result.registers()));
    let mut grains = Grains::new(function);
    for block in &mut function.blocks {
        grains.start_block();
        for one in &mut block.instructions {
            let is_told = || one.writes().any(|it| told.contains(&it));
            if is_flushed_product(one)
                && (misses_edge(one)
                    || is_spared_by_factors(one, &grains)
                    || is_approximate(one, &approximate)
                    || !is_told())
            {
                Arc::make_mut(&mut one.form).modifiers.push(Mod::Approx);
            }
            grains.pass(one);
        }
    }
}

/// The edge lies between two multiples of the smallest subnormal number, and every addend is such a multiple.
fn is_spared_by_factors(product: &Instruction, grains: &Grains) -> bool {
    let [a, b] = [0, 1].map(|factor| grains.of(&product.inputs[factor]));
    a.exponent + b.exponent >= FINEST || a.is_from_matrix || b.is_from_matrix
}

/// Whether it is a product that has the check.
pub fn is_flushed_product(one: &Instruction) -> bool {
    let form = &one.form;
    matches!(form.op, Op::FloatMul | Op::Fma) && form.has(Mod::Ftz) && !form.has(Mod::Approx) && is_plain(one)
}

fn is_plain(one: &Instruction) -> bool {
    let is_single = one.inputs.iter().chain(&one.outputs).all(|operand| operand.ty == Type::F32);
    is_single && matches!(one.form.rounding(), None | Some(Rounding::Nearest))
}

fn is_constant_above(operand: &Operand, least: f32) -> bool {
    operand.immediate().is_some_and(|bits| f32::from_bits(bits as u32).abs() >= least)
}

/// A sum with such a constant is 0, or far above the edge.
fn is_large(operand: &Operand) -> bool {
    is_constant_above(operand, 1e-18)
}

/// No square lies at the edge, and a factor of 1 or more leaves a normal number normal.
fn misses_edge(product: &Instruction) -> bool {
    match &product.inputs[..] {
        [a, b] => a.parts == b.parts || is_constant_above(a, 1.0) || is_constant_above(b, 1.0),
        [.., addend] => is_large(addend),
        [] => false,
    }
}

/// Whether the smallest normal number and 0 give the same result, within the instruction's bounds.
fn hides_tiny(one: &Instruction) -> bool {
    match one.form.op {
        Op::Ex2 | Op::Sin | Op::Cos => is_plain(one),
        Op::FloatAdd | Op::FloatSub => is_plain(one) && one.inputs.iter().any(is_large),
        _ => false,
    }
}

fn is_zero(one: &Instruction) -> bool {
    one.form.op == Op::Mov && one.inputs[0].immediate() == Some(0)
}

/// Whether the manual leaves the last bits of the result open, given that it does so for these registers.
fn is_approximate(one: &Instruction, registers: &FxHashSet<RegisterId>) -> bool {
    use Op::*;
    let is_open = |operand: &Operand| operand.register().is_some_and(|register| registers.contains(&register));
    is_plain(one)
        && match one.form.op {
            DivApprox | RcpApprox | SqrtApprox | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh => true,
            FloatMul | Mov => one.inputs.iter().any(is_open),
            Fma => one.inputs[..2].iter().any(is_open) && is_open(&one.inputs[2]),
            _ => false,
        }
}

/// The registers that hold 0 or an approximation. A register is taken for one until a definition says otherwise, which is
/// sound in a loop: without an approximation from outside, such registers only ever hold 0.
fn approximate_registers(function: &Function) -> FxHashSet<RegisterId> {
    let mut readers: FxHashMap<RegisterId, Vec<&Instruction>> = FxHashMap::default();
    for one in function.instructions() {
        one.reads().for_each(|register| readers.entry(register).or_default().push(one));
    }
    let mut registers: FxHashSet<_> = function.instructions().flat_map(|one| one.writes()).collect();
    for register in function.parameters.iter().flat_map(|parameter| parameter.registers()) {
        registers.remove(&register);
    }
    let mut pending: Vec<_> = function.instructions().collect();
    while let Some(one) = pending.pop() {
        if !is_zero(one) && !is_approximate(one, &registers) {
            let lost = one.writes().filter(|register| registers.remove(register));
            pending.extend(lost.flat_map(|register| readers.get(&register).into_iter().flatten()));
        }
    }
    registers
}
