//! Loads, stores, copies, and the arithmetic and conversion of addresses.

use super::array::Elements;
use super::{Emitter, atomic, integer};
use crate::abi::FaultKind;
use crate::analysis::Pointer;
use crate::ir::{Form, Instruction, Mod, Op, Space};
use crate::llvm::{I1, I8, I32, IntoVal, Ty, Val};
use crate::target::Scope;
use crate::{Block, limits};

/// The result of an instruction whose output is kept as a pointer, if it is a pointer among the inputs plus an offset.
pub fn pointer_arithmetic(e: &Emitter, i: &Instruction) -> Option<Val> {
    let kind = e.pointers[i.outputs.first()?.register()?]?;
    let pointer = |index: usize| {
        e.kept_pointer(&i.inputs[index]).filter(|(_, own)| own.is_like(kind)).map(|(pointer, _)| pointer)
    };
    let read = |index: usize| e.read(&i.inputs[index]);
    match i.form.op {
        Op::Mov | Op::Cvt => pointer(0),
        Op::Add => [0, 1].into_iter().find_map(|index| Some(e.offset(pointer(index)?, read(1 - index)))),
        Op::Sub => Some(e.offset(pointer(0)?, e.sub(0, read(1)))),
        Op::Mad => Some(e.offset(pointer(2)?, integer::product(e, i))),
        Op::Selp => Some(e.select(read(2), pointer(0)?, pointer(1)?)),
        _ => None,
    }
}

/// The result of an instruction that scales an index for an address, if the target wants that done by a product.
pub fn scaled_index(e: &Emitter, i: &Instruction) -> Option<Val> {
    i.outputs.first()?.register().filter(|result| e.scaled_indices[*result])?;
    let constant = i.inputs[1].immediate()?;
    let shift = if i.form.op == Op::Shl { constant as u32 } else { constant.ilog2() };
    let factor = e.target.index_factor(e, Some(shift).filter(|shift| (1..31).contains(shift))?)?;
    Some(e.mul(e.resize(e.read(&i.inputs[0]), factor.ty, i.form.ty().is_signed()), factor))
}

/// `cvta`
pub fn convert_address(e: &Emitter, i: &Instruction) -> Val {
    let (input, space) = (&i.inputs[0], i.form.space);
    if !i.form.has(Mod::To) {
        return e.cast("addrspacecast", e.address(input, space), e.target.pointer(Space::Generic));
    }
    match e.kept_pointer(input) {
        Some((pointer, kind)) if kind.origin == space => e.cast("addrspacecast", pointer, e.target.pointer(space)),
        _ if matches!(space, Space::Shared | Space::Local) => e.target.narrow_address(e, e.read(input), space),
        _ => e.address(input, space),
    }
}

/// `isspacep`. Constants and parameters lie in global memory here, and so count as global too.
pub fn is_in_space(e: &Emitter, i: &Instruction) -> Val {
    let pointer = e.address(&i.inputs[0], Space::Generic);
    let is_within =
        |start: Val, size: u64| e.ult(e.sub(e.bits(pointer), e.bits(e.cast("addrspacecast", start, pointer.ty))), size);
    match (i.form.space, e.module.linked.info.constant_size) {
        (Space::Shared | Space::Local, _) => e.target.is_in(e, pointer, i.form.space),
        (Space::Const, 0) => false.of(I1),
        (Space::Const, size) => is_within(e.block(Block::Device), size),
        (Space::Param, _) => is_within(e.arguments, e.module.kernel.parameter_size.into()),
        _ => e.not(e.or(e.target.is_in(e, pointer, Space::Shared), e.target.is_in(e, pointer, Space::Local))),
    }
}

/// How a load or a store is ordered.
enum Access {
    Plain,
    Volatile,
    Atomic(Scope),
    /// The same as a read-modify-write, which alone the sanitizer knows for synchronisation in shared memory.
    Update(Scope),
}

impl Access {
    fn of(e: &Emitter, form: &Form, ty: Ty) -> Self {
        let is_ordered = form.which(&[Mod::Relaxed, Mod::Acquire, Mod::Release]).is_some();
        // Programs rely on `ld.cg` to see what other blocks have written.
        let skips_first_cache =
            form.op == Op::Ld && form.has(Mod::Cg) && !form.has(Mod::Nc) && form.space != Space::Shared;
        let weak = if e.module.options.sanitize { Self::Volatile } else { Self::Plain };
        match form.space {
            Space::Const | Space::Param => Self::Plain,
            Space::Local => weak,
            _ if form.has(Mod::Volatile) => Self::Volatile,
            _ if !is_ordered && !skips_first_cache => weak,
            // LLVM has no atomics this wide. A volatile access is one instruction that passes the caches.
            _ if ty.bits() > 64 => Self::Volatile,
            Space::Shared | Space::Generic if e.module.options.sanitize && is_ordered && ty.bits() >= 32 => {
                Self::Update(atomic::scope(form))
            }
            _ => Self::Atomic(atomic::scope(form)),
        }
    }
}

fn update(e: &Emitter, operation: &str, pointer: Val, operand: Val, scope: Scope) -> Val {
    let (scope, align) = (e.target.sync_scope(scope), operand.ty.bits() / 8);
    e.value(
        operand.ty,
        format_args!("atomicrmw volatile {operation} {pointer}, {operand} {scope} monotonic, align {align}"),
    )
}

/// The type in memory. PTX aligns a vector to its whole size.
fn moved_type(form: &Form) -> (Ty, u32) {
    let ty = Ty::int(form.ty().bits()).times(form.vector_length());
    (if form.ty().bits() == 128 { I32.times(ty.bits() / 32) } else { ty }, ty.bits() / 8)
}

/// Parameters are aligned only as they are declared.
fn alignment(form: &Form, size: u32) -> u32 {
    size.min(if form.space == Space::Param { 4 } else { 16 })
}

/// The address of a load or a store. The padding of a frame would hide a small overrun from the sanitizer, so under
/// it an access that leaves its variable goes far astray.
fn accessed(e: &Emitter, i: &Instruction) -> Val {
    const ASTRAY: u32 = 1 << 20;
    let pointer = e.address(&i.inputs[0], i.form.space);
    let variable = Pointer::of(e.function, &e.pointers, &i.inputs[0]).and_then(|kind| kind.variable);
    let Some(id) = variable.filter(|id| e.module.options.sanitize && e.function.variables[*id].space == Space::Local)
    else {
        return pointer;
    };
    let start = e.bits(e.cast("addrspacecast", e.variable(id), pointer.ty));
    let places = (e.function.variables[id].size + 1).saturating_sub(moved_type(&i.form).1.into());
    e.offset(pointer, e.select(e.ult(e.sub(e.bits(pointer), start), places), 0, ASTRAY))
}

pub fn load(e: &Emitter, i: &Instruction) {
    let (form, (ty, size)) = (&*i.form, moved_type(&i.form));
    if let Some(elements) = Elements::of(e, i, size) {
        return e.write_parts(&i.outputs[0], &e.split(elements.load(e), form.ty().bits()));
    }
    if let Some(value) = e.parameter_offset(i).and_then(|offset| e.preloaded(offset, ty)) {
        return e.write_parts(&i.outputs[0], &e.split(value, form.ty().bits()));
    }
    let (pointer, align) = (accessed(e, i), alignment(form, size));
    let value = match Access::of(e, form, ty) {
        Access::Plain if form.has(Mod::Nc) => {
            e.value(ty, format_args!("load {ty}, {pointer}, align {align}, !invariant.load !{{}}"))
        }
        Access::Plain => e.load(ty, pointer, align),
        Access::Volatile => e.value(ty, format_args!("load volatile {ty}, {pointer}, align {align}")),
        Access::Update(scope) => update(e, "or", pointer, 0.of(Ty::int(ty.bits())), scope),
        Access::Atomic(scope) => atomic::load(e, Ty::int(ty.bits()), pointer, scope),
    };
    if form.has(Mod::Acquire) {
        e.fence(atomic::scope(form), "acquire");
    }
    e.write_parts(&i.outputs[0], &e.split(value, form.ty().bits()));
}

pub fn store(e: &Emitter, i: &Instruction) {
    let (form, (ty, size)) = (&*i.form, moved_type(&i.form));
    let value = e.bitcast(e.vector(&e.read_parts(&i.inputs[1])), ty);
    if let Some(elements) = Elements::of(e, i, size) {
        return elements.store(e, value);
    }
    let (pointer, align) = (accessed(e, i), alignment(form, size));
    if form.has(Mod::Release) {
        e.fence(atomic::scope(form), "release");
    }
    match Access::of(e, form, ty) {
        Access::Plain => e.store(value, pointer, align),
        Access::Volatile => e.line(format_args!("store volatile {value}, {pointer}, align {align}")),
        Access::Update(scope) => drop(update(e, "xchg", pointer, e.bits(value), scope)),
        Access::Atomic(scope) => {
            e.line(format_args!(
                "store atomic {}, {pointer} {} monotonic, align {size}",
                e.bits(value),
                e.target.sync_scope(scope)
            ));
        }
    }
}

/// Copies `size` bytes, a piece at a time.
fn copy_pieces(e: &Emitter, to: Val, from: Val, piece: Ty, size: Val) {
    let step = piece.bits() / 8;
    e.when(e.ne(size, 0), || {
        e.repeat(0.of(I32), |done| {
            e.store(e.load(piece, e.offset(from, done), step), e.offset(to, done), step);
            let next = e.add(done, step);
            (next, e.uge(next, size))
        });
    });
}

/// `cp.async`, which is done at once. Bytes past the source's size are not read, and become zero.
pub fn copy(e: &Emitter, i: &Instruction) {
    let (to, from) = (e.address(&i.inputs[0], Space::Shared), e.address(&i.inputs[1], Space::Global));
    let size = i.inputs[2].immediate().unwrap_or_default() as u32;
    let ty = I32.times(size / 4);
    let whole = || e.store(e.load(ty, from, size), to, size);
    let valid = match e.optional(i, 3) {
        None => return whole(),
        Some(is_ignored) if is_ignored.ty == I1 => e.select(is_ignored, 0, size),
        Some(valid) => e.unsigned(valid, I32),
    };
    e.either(e.uge(valid, size), whole, || {
        e.store(0.of(ty), to, size);
        copy_pieces(e, to, from, I8, valid);
    });
}

/// `cp.async.bulk`, which the thread does at once.
pub fn copy_bulk(e: &Emitter, i: &Instruction) {
    let (to, from) = (e.address(&i.inputs[0], i.form.space), e.address(&i.inputs[1], i.form.source_space));
    let size = e.read(&i.inputs[2]);
    copy_pieces(e, to, from, I32.times(4), size);
    if let Some(barrier) = i.inputs.get(3) {
        e.routine("mbarrier_update", &[e.shared_address(barrier, Space::Shared), 0.of(I32), 0.of(I32), e.sub(0, size)]);
    }
}

fn arena(e: &Emitter) -> [Val; 2] {
    e.arena.expect("a function that uses its stack has an arena")
}

/// `alloca` and `stacksave`. LLVM 19 has no dynamic `alloca`, so they work on a fixed part of the frame.
pub fn allocate(e: &Emitter, i: &Instruction) -> Val {
    let [memory, slot] = arena(e);
    let taken = e.load(I32, slot, 4);
    let Some(size) = e.optional(i, 0) else { return taken };
    let align = i.inputs[1].immediate().unwrap_or(0).max(8);
    let padding = e.and(e.sub(0, e.unsigned(e.bits(e.offset(memory, taken)), I32)), align - 1);
    let start = e.add(taken, padding);
    let end = e.add(start, e.unsigned(e.min(size, limits::ALLOCA_SIZE + 1, false), I32));
    e.when(e.ugt(end, limits::ALLOCA_SIZE), || e.fault((FaultKind::StackOverflow as u32).of(I32), i.position));
    e.store(end, slot, 4);
    e.offset(memory, start)
}

pub fn restore_stack(e: &Emitter, i: &Instruction) {
    e.store(e.unsigned(e.read(&i.inputs[0]), I32), arena(e)[1], 4);
}
