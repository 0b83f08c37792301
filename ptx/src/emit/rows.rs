//! `ldmatrix`, `stmatrix` and `movmatrix`, which move 8 by 8 matrices of 16-bit elements. Each quad holds one row.

use super::Emitter;
use super::fragment::quad_position;
use super::layouts::RowAddresses;
use super::warp::read_lane;
use crate::ir::{Instruction, Mod, Operand, OperandKind, Space};
use crate::llvm::{I16, I32, Ty, Val};

impl RowAddresses {
    fn of(e: &Emitter, i: &Instruction) -> Self {
        let offset = if let OperandKind::Address(offset) = i.inputs[0].kind { offset } else { 0 };
        let base = Operand { kind: OperandKind::Address(0), ..i.inputs[0].clone() };
        Self { base: e.shared_address(&base, i.form.space), offset }
    }

    /// That of another lane, as an integer.
    pub fn of_lane(self, e: &Emitter, lane: Val) -> Val {
        e.add(read_lane(e, self.base, lane), self.offset)
    }
}

/// The addresses of this lane's two elements of one 8 by 8 matrix, whose rows eight lanes point to.
/// Unless it is transposed they are neighbours, and only the first is given.
fn element_addresses(e: &Emitter, i: &Instruction, matrix: u32) -> Vec<Val> {
    let (rows, (quad, place)) = (RowAddresses::of(e, i), quad_position(e));
    let at = |row, column| {
        let start = rows.of_lane(e, e.add(row, 8 * matrix));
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
    if !i.form.has(Mod::Trans) {
        e.layouts.note_loaded(&matrices, RowAddresses::of(e, i));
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
