//! The asynchronous copies, which are done at once.

use super::Emitter;
use crate::ir::{Instruction, Space};
use crate::llvm::{I1, I8, I32, IntoVal, Ty, Val};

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

/// `cp.async`. Bytes past the source's size are not read, and become zero.
pub fn small(e: &Emitter, i: &Instruction) {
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

/// `cp.async.bulk`
pub fn bulk(e: &Emitter, i: &Instruction) {
    let (to, from) = (e.address(&i.inputs[0], i.form.space), e.address(&i.inputs[1], i.form.source_space));
    let size = e.read(&i.inputs[2]);
    copy_pieces(e, to, from, I32.times(4), size);
    if let Some(barrier) = i.inputs.get(3) {
        e.routine("mbarrier_update", &[e.shared_address(barrier, Space::Shared), 0.of(I32), 0.of(I32), e.sub(0, size)]);
    }
}
