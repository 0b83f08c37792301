//! Barriers. One that the whole block takes is the hardware's; the others are words of shared memory that
//! `runtime/barriers.ptx` keeps.

use super::Emitter;
use crate::ir::{Instruction, Mod, Op, Special};
use crate::llvm::{I32, I64, IntoVal, Val};
use crate::target::Scope;

/// The barrier's number and how many threads it waits for, unless the hardware's barrier will do.
fn counted(e: &Emitter, i: &Instruction) -> Option<[Val; 2]> {
    let whole_block = || (0..3).fold(1.of(I32), |threads, axis| e.mul(threads, e.special(Special::Ntid(axis))));
    let is_own = e.module.linked.sources[i.position.unit].is_runtime;
    (!is_own && e.module.program.barriers.is_counted(i))
        .then(|| [e.read(&i.inputs[0]), e.optional(i, 1).unwrap_or_else(whole_block)])
}

/// `bar.warp.sync`, `bar.sync` and `bar.arrive`
pub fn synchronize(e: &Emitter, i: &Instruction) {
    if i.form.op == Op::WarpSync {
        return e.target.barrier(e, Scope::Warp);
    }
    match counted(e, i) {
        Some([barrier, threads]) => {
            drop(e.routine("counted_barrier", &[barrier, threads, 0.of(I32), (i.form.op == Op::Barrier).of(I32)]))
        }
        None => e.target.barrier(e, Scope::Block),
    }
}

/// `bar.red`. All three kinds are a count of votes.
pub fn reduce(e: &Emitter, i: &Instruction) -> Val {
    let predicate = e.read(&i.inputs[2]);
    let vote = if i.form.has(Mod::And) { e.not(predicate) } else { predicate };
    let votes = e.intrinsic("ctpop", &[e.target.ballot(e, vote)]);
    let total = match counted(e, i) {
        Some([barrier, threads]) => e.routine("counted_barrier", &[barrier, threads, votes, true.of(I32)])[0],
        None => e.routine("block_sum", &[votes])[0],
    };
    match i.form.which(&[Mod::And, Mod::Or]) {
        Some(Mod::And) => e.eq(total, 0),
        Some(_) => e.ne(total, 0),
        None => total,
    }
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
