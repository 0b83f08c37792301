//! `ldmatrix`, `stmatrix` and `movmatrix`, which move 8 by 8 matrices of 16-bit elements. Each quad holds one row.

use super::Emitter;
use super::fragment::quad_position;
use super::layouts::{Access, Source};
use super::warp::read_lane;
use crate::ir::{Instruction, Mod, Operand, OperandKind, Space};
use crate::llvm::{I16, I32, Ty, Val};

/// Each thread's address in shared memory, as a value and a constant.
fn split_address(e: &Emitter, i: &Instruction) -> (Val, i64) {
    let offset = if let OperandKind::Address(offset) = i.inputs[0].kind { offset } else { 0 };
    let base = Operand { kind: OperandKind::Address(0), ..i.inputs[0].clone() };
    (e.shared_address(&base, i.form.space), offset)
}

/// Notes the word that an `ld` gave, if each quad has read a line of 16 bytes. It may become part of a factor.
pub fn note_word(e: &Emitter, i: &Instruction, word: Val) {
    if i.form.space == Space::Shared
        && i.form.is_plain_load()
        && let Some(line) = e.quads.as_ref().and_then(|quads| quads.operand(&i.inputs[0])).filter(|line| line.step == 4)
    {
        let ((base, offset), align) = (split_address(e, i), 1 << line.zeros.clamp(2, 4));
        e.layouts.note_loaded(word, Source { access: Access::Words, base, offset, first_thread: 0, align });
    }
}

/// The addresses of this lane's two elements of one 8 by 8 matrix, whose rows eight lanes point to.
/// Unless it is transposed they are neighbours, and only the first is given.
fn element_addresses(e: &Emitter, i: &Instruction, matrix: u32) -> Vec<Val> {
    let ((base, offset), (quad, place)) = (split_address(e, i), quad_position(e));
    let at = |row, column| {
        let start = e.add(read_lane(e, base, e.add(row, 8 * matrix)), offset);
        e.offset(e.to_pointer(start, e.target.pointer(Space::Shared)), e.shl(column, 1))
    };
    let first = e.shl(place, 1);
    if i.form.has(Mod::Trans) { vec![at(first, quad), at(e.add(first, 1), quad)] } else { vec![at(quad, first)] }
}

fn piece(i: &Instruction) -> Ty {
    if i.form.has(Mod::Trans) { I16 } else { I32 }
}

/// `ldmatrix`
pub fn load(e: &Emitter, i: &Instruction) {
    let ty = piece(i);
    let load = |matrix| {
        e.join(&element_addresses(e, i, matrix).into_iter().map(|at| e.load(ty, at, ty.bits() / 8)).collect::<Vec<_>>())
    };
    let matrices: Vec<_> = (0..i.form.vector_length()).map(load).collect();
    let ((base, offset), access) = (split_address(e, i), if ty == I16 { Access::Transposed } else { Access::Lines });
    for (number, matrix) in (0..).zip(&matrices) {
        e.layouts.note_loaded(*matrix, Source { access, base, offset, first_thread: 8 * number, align: 16 });
    }
    e.write_parts(&i.outputs[0], &matrices);
}

/// `stmatrix`
pub fn store(e: &Emitter, i: &Instruction) {
    let ty = piece(i);
    for (matrix, register) in (0..).zip(e.read_parts(&i.inputs[1])) {
        for (part, at) in e.split(register, ty.bits()).into_iter().zip(element_addresses(e, i, matrix)) {
            e.store(part, at, ty.bits() / 8);
        }
    }
}

/// `movmatrix`
pub fn transpose(e: &Emitter, i: &Instruction) -> Val {
    let ([value], (quad, place)) = (e.inputs(i), quad_position(e));
    let element = |second: u32| {
        let pair = read_lane(e, value, e.add(e.add(e.shl(place, 3), 4 * second), e.lshr(quad, 1)));
        e.unsigned(e.lshr(pair, e.shl(e.and(quad, 1), 4)), I16)
    };
    e.join(&[element(0), element(1)])
}
