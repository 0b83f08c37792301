//! Barriers. One that the whole block takes is the hardware's; the others are words of shared memory that
//! `runtime/barriers.ptx` keeps.

use super::Emitter;
use crate::ir::{Instruction, Mod, Op};
use crate::llvm::{I32, I64, IntoVal, Val};
use crate::target::Scope;

/// `bar.warp.sync` and `bar.sync`
pub fn synchronize(e: &Emitter, i: &Instruction) {
    e.target.barrier(e, if i.form.op == Op::WarpSync { Scope::Warp } else { Scope::Block });
}

fn votes(e: &Emitter, vote: Val) -> Val {
    e.intrinsic("ctpop", &[e.target.ballot(e, vote)])
}

/// `bar.red`. All three kinds are a count of votes.
pub fn reduce(e: &Emitter, i: &Instruction) -> Val {
    let predicate = e.read(&i.inputs[2]);
    let total = e.routine("block_sum", &[votes(e, if i.form.has(Mod::And) { e.not(predicate) } else { predicate })])[0];
    match i.form.which(&[Mod::And, Mod::Or]) {
        Some(Mod::And) => e.eq(total, 0),
        Some(_) => e.ne(total, 0),
        None => total,
    }
}

pub fn count_arrival(e: &Emitter, i: &Instruction) -> Val {
    let [number, threads, vote] = e.inputs(i);
    e.routine("count_arrival", &[number, threads, votes(e, vote)])[0]
}

/// `mbarrier.arrive` and `mbarrier.arrive_drop`. With `.expect_tx` the operand counts bytes, not arrivals.
pub fn arrive(e: &Emitter, i: &Instruction) -> Val {
    let (operand, zero) = (e.optional(i, 1).unwrap_or(1.of(I32)), 0.of(I32));
    let (arrivals, bytes) = if i.form.has(Mod::ExpectTx) { (1.of(I32), operand) } else { (operand, zero) };
    let dropped = if i.form.has(Mod::ArriveDrop) { arrivals } else { zero };
    e.routine("mbarrier_update", &[e.shared_address(&i.inputs[0], i.form.space), arrivals, dropped, bytes])[0]
}

/// The instructions that change an mbarrier and give nothing.
pub fn update(e: &Emitter, i: &Instruction) {
    let (address, zero) = (e.shared_address(&i.inputs[0], i.form.space), 0.of(I32));
    let operand = e.optional(i, 1).unwrap_or(zero);
    let (arrivals, bytes) = match i.form.op {
        Op::MbarrierInit => return drop(e.routine("mbarrier_init", &[address, operand])),
        Op::MbarrierTransaction if i.form.has(Mod::ExpectTx) => (zero, operand),
        Op::MbarrierTransaction => (zero, e.sub(0, operand)),
        // The copies are done, so without `.noinc` the arrival only cancels its own increment.
        _ => (i.form.has(Mod::Noinc).of(I32), zero),
    };
    e.routine("mbarrier_update", &[address, arrivals, zero, bytes]);
}

/// `mbarrier.test_wait` and `mbarrier.try_wait`. A state has its phase in its top bit.
pub fn test(e: &Emitter, i: &Instruction) -> Val {
    let operand = e.read(&i.inputs[1]);
    let state = if i.form.has(Mod::Parity) { e.shl(e.unsigned(operand, I64), 63) } else { operand };
    e.ne(e.routine("mbarrier_test", &[e.shared_address(&i.inputs[0], i.form.space), state])[0], 0)
}

/// `nanosleep`, which PTX caps at a millisecond.
pub fn sleep(e: &Emitter, i: &Instruction) {
    let duration = e.unsigned(e.umin(e.read(&i.inputs[0]), 1_000_000), I64);
    e.repeat(e.target.nanoseconds(e), |start| {
        e.target.sleep(e);
        (start, e.uge(e.sub(e.target.nanoseconds(e), start), duration))
    });
}
