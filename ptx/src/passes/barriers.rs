//! Leaves only the barriers that the whole block takes, for which the hardware's one barrier stands.
//!
//! A named barrier that some instruction gives a thread count becomes an arrival, and a loop that waits for the round to end.

use super::simplify::simplify;
use super::synthesize::{Writer, branch, word};
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand, Special, Terminator, Type, Value};
use crate::isa;

fn is_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.form.op, Op::Barrier | Op::BarrierArrive | Op::BarrierReduce)
}

fn count(barrier: &Instruction) -> Option<&Operand> {
    barrier.inputs.get(1).filter(|count| count.is_present())
}

/// The barrier's bit, if a constant names it.
fn bit(barrier: &Instruction) -> u16 {
    barrier.inputs.first().and_then(|number| number.immediate()).map_or(0, |number| 1 << (number % 16))
}

pub fn split_counted(functions: &mut [Function]) {
    let barriers = functions.iter().flat_map(Function::instructions).filter(|one| is_barrier(one));
    let counted = barriers.filter(|one| count(one).is_some()).fold(0, |counted, one| counted | bit(one));
    let is_counted = |one: &Instruction| is_barrier(one) && (count(one).is_some() || counted & bit(one) != 0);
    for function in functions.iter_mut().filter(|function| function.instructions().any(is_counted)) {
        for block in function.block_ids() {
            while let Some(index) = function.blocks[block].instructions.iter().rposition(is_counted) {
                split(function, block, index);
            }
        }
        simplify(function);
    }
}

fn split(function: &mut Function, block: BlockId, index: usize) {
    let after = function.split_block(block, index + 1);
    let barrier = function.blocks[block].instructions.remove(index);
    let w = &mut Writer::new(function, barrier.position);
    let threads = count(&barrier).cloned().unwrap_or_else(|| {
        let [x, y, z] = [0, 1, 2].map(|axis| Operand::scalar(Type::B32, Value::Special(Special::Ntid(axis))));
        let layer = w.word("mul.lo.u32", &[&x, &y]);
        w.word("mul.lo.u32", &[&layer, &z])
    });
    // All three kinds of `bar.red` are a count of votes.
    let (number, is_and) = (&barrier.inputs[0], barrier.form.has(Mod::And));
    let vote = match barrier.inputs.get(2) {
        Some(predicate) => Operand { negated: predicate.negated != is_and, ..predicate.clone() },
        None => Operand::scalar(Type::Pred, Value::Immediate(0)),
    };
    let round = w.value(Type::B32, isa::internal(Op::CountArrival), &[number, &threads, &vote]);
    if barrier.form.op == Op::BarrierArrive {
        return w.fill(block, Terminator::Jump(after));
    }

    let [wait, done] = [w.label(), w.label()];
    w.fill(block, Terminator::Jump(wait));
    let votes = w.value(Type::B32, isa::internal(Op::CountedVotes), &[number, &round]);
    let is_pending = w.test("setp.eq.u32", &[&votes, &word(u32::MAX)]);
    w.fill(wait, branch(&is_pending, [wait, done]));
    if let Some(output) = barrier.outputs.first() {
        let result = match barrier.form.which(&[Mod::And, Mod::Or]) {
            Some(Mod::And) => w.test("setp.eq.u32", &[&votes, &word(0)]),
            Some(_) => w.test("setp.ne.u32", &[&votes, &word(0)]),
            None => votes,
        };
        w.copy(output, &result);
    }
    w.fill(done, Terminator::Jump(after));
}
