//! The arithmetic and conversion of addresses.

use super::{Emitter, integer};
use crate::Block;
use crate::ir::{Instruction, Mod, Op, Space};
use crate::llvm::{I1, IntoVal, Val};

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
pub fn convert(e: &Emitter, i: &Instruction) -> Val {
    let (input, space) = (&i.inputs[0], i.form.space);
    if !i.form.has(Mod::To) {
        let (pointer, is_kept) = (e.address(input, space), i.writes().any(|result| e.pointers[result].is_some()));
        return match space {
            Space::Shared | Space::Local if !is_kept && input.register().is_some() => {
                e.target.widen_address(e, pointer)
            }
            _ => e.cast("addrspacecast", pointer, e.target.pointer(Space::Generic)),
        };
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
        (Space::Param, _) => is_within(e.argument(0), e.module.kernel.parameter_size.into()),
        _ => e.not(e.or(e.target.is_in(e, pointer, Space::Shared), e.target.is_in(e, pointer, Space::Local))),
    }
}
