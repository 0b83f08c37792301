//! `wmma` on the target's matrix unit, with the fragments laid out as that unit has them.

use super::fragment::Stored;
use super::{Emitter, matrix};
use crate::ir::{Instruction, Op};
use crate::isa::matrix::Matrix;
use crate::llvm::{I16, I32, Ty, Val};
use crate::target::{MatrixUnit, Share, Spread};

/// PTX aligns each line of a matrix in memory to this.
const LINE_ALIGNMENT: u32 = 16;

pub fn emit(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction) {
    match (i.form.op, Matrix::moved_by(&i.form)) {
        (Op::WmmaMma, _) => multiply(e, unit, i),
        (Op::WmmaLoad, Matrix::C) => load_sums(e, unit, i),
        (Op::WmmaLoad, factor) => load_factor(e, unit, i, factor),
        _ => store_sums(e, unit, i),
    }
}

/// The lane's column of sums, and its half of the warp.
fn position(e: &Emitter) -> Share {
    Spread::Split.share(e, e.lane())
}

fn load_factor(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction, matrix: Matrix) {
    let (stored, written) = (Stored::new(e, i, e.optional(i, 1)), matrix.registers(&i.form));
    // A fragment of `bf16` has room for only half a line.
    let wanted = unit.spreads()[usize::from(matrix == Matrix::B)];
    let spread = if wanted.registers() > written { Spread::Split } else { wanted };
    let (Share { line, part: half }, held) = (spread.share(e, e.lane()), spread.registers());
    let at = |k: u32| {
        let k = e.add(e.mul(half, 8), k);
        if matrix == Matrix::A { stored.element(line, k) } else { stored.element(k, line) }
    };
    let elements = match stored.is_row_major == (matrix == Matrix::A) {
        true => e.load(I32.times(held), at(0), LINE_ALIGNMENT),
        false => e.vector(&(0..2 * held).map(|k| e.load(I16, at(k), 2)).collect::<Vec<_>>()),
    };
    e.write_parts(&i.outputs[0], &e.split(elements, 32).repeat((written / held) as usize));
}

fn sum_addresses(e: &Emitter, unit: &dyn MatrixUnit, stored: &Stored) -> Vec<Val> {
    let (Share { line: column, part: half }, [by_register, by_half]) = (position(e), unit.row_steps());
    (0..8).map(|register| stored.element(e.add(e.mul(half, by_half), register * by_register), column)).collect()
}

fn load_sums(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction) {
    let (ty, stored) = (i.form.ty(), Stored::new(e, i, e.optional(i, 1)));
    let load = |pointer| e.load(Ty::int(ty.bits()), pointer, ty.bytes());
    let elements: Vec<_> = sum_addresses(e, unit, &stored).into_iter().map(load).collect();
    e.write_parts(&i.outputs[0], &e.split(e.vector(&elements), 32));
}

fn store_sums(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction) {
    let (ty, stored) = (i.form.ty(), Stored::new(e, i, e.optional(i, 2)));
    let elements = e.split(e.vector(&e.read_parts(&i.inputs[1])), ty.bits());
    for (element, pointer) in elements.into_iter().zip(sum_addresses(e, unit, &stored)) {
        e.store(element, pointer, ty.bytes());
    }
}

fn multiply(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction) {
    let form = &*i.form;
    let factors = [0, 1].map(|index| {
        let held = e.read_parts(&i.inputs[index]);
        held.get(..unit.spreads()[index].registers() as usize).map_or_else(|| whole_line(e, &held), <[Val]>::to_vec)
    });
    let addends: Vec<_> =
        matrix::addends(e, form, &e.read_parts(&i.inputs[2])).into_iter().map(|sum| e.bits(sum)).collect();
    let sums = unit.multiply(e, factors.each_ref().map(|factor| (&factor[..], Matrix::A.element(form))), &addends);
    e.write_parts(&i.outputs[0], &matrix::result_registers(e, form, sums));
}

/// A line, from the halves that two lanes have.
fn whole_line(e: &Emitter, own: &[Val]) -> Vec<Val> {
    let is_first = e.eq(position(e).part, 0);
    let pairs: Vec<_> = own.iter().map(|&own| (own, e.target.shuffle_xor(e, own, 16))).collect();
    let first = pairs.iter().map(|&(own, other)| e.select(is_first, own, other));
    let second = pairs.iter().map(|&(own, other)| e.select(is_first, other, own));
    first.chain(second).collect()
}
