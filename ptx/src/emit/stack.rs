//! The thread's stack, which is as large as the limit that the kernel is compiled for.
//!
//! `alloca` works on a fixed part of the kernel's frame, since LLVM's own has one size for the whole wave.

use super::{Emitter, Module};
use crate::abi::FaultKind;
use crate::ir::{Instruction, Space};
use crate::llvm::{I32, Inline, IntoVal, Val};

/// A frame is larger here than on NVIDIA's GPUs, since a call saves more registers.
const FRAME_FACTOR: u32 = 4;
/// Programs get by with NVIDIA's default limit although they take more.
const SMALLEST_ARENA: u32 = 8 << 10;

/// `wanted`, or as much as there is room for.
fn fitting(module: &Module, wanted: u32) -> u32 {
    let room = module.options.max_stack_limit().saturating_sub(module.program.local_size as u32);
    wanted.min(room)
}

pub fn arena_size(module: &Module) -> u32 {
    let factor = if module.program.has_own_stack { FRAME_FACTOR } else { 1 };
    fitting(module, module.options.stack_limit.saturating_mul(factor).max(SMALLEST_ARENA))
}

/// Makes room for recursion. A kernel gets the stack of its deepest chain of calls, so this adds one that is never taken.
pub fn reserve(e: &Emitter) {
    let taken = e.arena.map_or(0, |_| arena_size(e.module));
    let wanted = e.module.options.stack_limit.saturating_mul(FRAME_FACTOR).saturating_add(taken);
    let (size, never) = (fitting(e.module, wanted) - taken, e.target.hide(e, 0.of(I32)));
    e.when(e.ne(never, 0), || {
        e.module.shared_functions.call(e, "reserve.stack", Inline::Never, &[never], |arguments| {
            let frame = e.target.frame_pointer();
            let room =
                e.value(frame, format_args!("alloca [{size} x i8], align 4, addrspace({})", frame.address_space()));
            let place = e.offset(e.cast("addrspacecast", room, e.target.pointer(Space::Local)), arguments[0]);
            e.value(I32, format_args!("load volatile i32, {place}, align 4"))
        });
    });
}

fn arena(e: &Emitter) -> [Val; 2] {
    e.arena.expect("a function that uses its stack has an arena")
}

/// `alloca` and `stacksave`
pub fn allocate(e: &Emitter, i: &Instruction) -> Val {
    let ([memory, slot], limit) = (arena(e), arena_size(e.module));
    let taken = e.load(I32, slot, 4);
    let Some(size) = e.optional(i, 0) else { return taken };
    let align = i.inputs[1].immediate().unwrap_or(0).max(8);
    let padding = e.and(e.sub(0, e.unsigned(e.bits(e.offset(memory, taken)), I32)), align - 1);
    let start = e.add(taken, padding);
    let end = e.add(start, e.unsigned(e.umin(size, limit + 1), I32));
    e.when(e.ugt(end, limit), || e.fault(FaultKind::StackOverflow, i.position));
    e.store(end, slot, 4);
    e.offset(memory, start)
}

pub fn restore(e: &Emitter, i: &Instruction) {
    e.store(e.unsigned(e.read(&i.inputs[0]), I32), arena(e)[1], 4);
}
