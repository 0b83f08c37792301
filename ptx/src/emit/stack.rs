//! `alloca`, `stacksave` and `stackrestore`. LLVM 19 has no dynamic `alloca`, so they work on a fixed part of the frame.

use super::Emitter;
use crate::abi::FaultKind;
use crate::ir::Instruction;
use crate::limits;
use crate::llvm::{I32, Val};

fn arena(e: &Emitter) -> [Val; 2] {
    e.arena.expect("a function that uses its stack has an arena")
}

/// `alloca` and `stacksave`
pub fn allocate(e: &Emitter, i: &Instruction) -> Val {
    let [memory, slot] = arena(e);
    let taken = e.load(I32, slot, 4);
    let Some(size) = e.optional(i, 0) else { return taken };
    let align = i.inputs[1].immediate().unwrap_or(0).max(8);
    let padding = e.and(e.sub(0, e.unsigned(e.bits(e.offset(memory, taken)), I32)), align - 1);
    let start = e.add(taken, padding);
    let end = e.add(start, e.unsigned(e.umin(size, limits::ALLOCA_SIZE + 1), I32));
    e.when(e.ugt(end, limits::ALLOCA_SIZE), || e.fault(FaultKind::StackOverflow, i.position));
    e.store(end, slot, 4);
    e.offset(memory, start)
}

pub fn restore(e: &Emitter, i: &Instruction) {
    e.store(e.unsigned(e.read(&i.inputs[0]), I32), arena(e)[1], 4);
}
