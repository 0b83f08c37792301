//! `mma` on the target's matrix unit, with the moves between NVIDIA's layout and the unit's.
//!
//! The unit computes the transposed product, so that each lane has one row of D. Half of the warp has the first four
//! columns, in four registers. A second `mma` with the same A fits into the other four registers.

use super::fragment::quad_position;
use super::opaque::position;
use super::{Emitter, matrix};
use crate::ir::{Instruction, Space};
use crate::isa::matrix::Matrix;
use crate::llvm::{I32, IntoVal, Val};
use crate::target::{MatrixUnit, Share, Spread};

pub fn multiply(e: &Emitter, unit: &dyn MatrixUnit, i: &Instruction, holds_c: bool, holds_d: bool) {
    let (form, [a, b, c]) = (&*i.form, [0, 1, 2].map(|index| e.read_parts(&i.inputs[index])));
    let ([of_columns, of_rows], [by_register, by_half]) = (unit.spreads(), unit.row_steps());
    let rows = e.layouts.converted(Matrix::A, &a, || {
        let Share { line, half } = of_rows.share(e, e.lane());
        let tiles = &[[a[0], a[2]], [a[1], a[3]]];
        Factor { e, tiles, tile: e.lshr(line, 3), line: e.and(line, 7) }.spread(of_rows, half)
    });
    let columns = e.layouts.converted(Matrix::B, &b, || {
        let Share { line, half } = of_columns.share(e, e.lane());
        // The register and the half of the warp in which this lane's line will give its sums.
        let (register, holder) = (e.and(e.udiv(line, by_register), 7), e.and(e.udiv(line, by_half), 1));
        let column = e.add(e.shl(holder, 2), e.and(register, 3));
        Factor { e, tiles: b.as_chunks().0, tile: e.lshr(register, 2), line: column }.spread(of_columns, half)
    });

    let addends: Vec<_> = matrix::addends(e, form, &c).into_iter().map(|addend| e.bits(addend)).collect();
    let mut held = if holds_c { addends } else { addends.chunks(4).flat_map(|sums| to_unit(e, sums)).collect() };
    let count = held.len();
    held.resize(8, I32.undefined());
    let factors = [(e.vector(&columns), Matrix::B.element(form)), (e.vector(&rows), Matrix::A.element(form))];
    let held = &e.split(unit.multiply(e, factors, e.vector(&held)), 32)[..count];
    if holds_d {
        return e.write_parts(&i.outputs[0], held);
    }
    let sums: Vec<_> = held.chunks(4).flat_map(|sums| from_unit(e, sums)).collect();
    let results = if Matrix::D.element(form).bits() == 32 { sums } else { matrix::result_registers(e, form, sums) };
    e.write_parts(&i.outputs[0], &results);
}

/// Four registers of sums, from NVIDIA's layout.
pub fn to_unit(e: &Emitter, sums: &[Val]) -> Vec<Val> {
    let shuffled = || {
        let Share { line: row, half } = position(e);
        let (first_holder, is_lower) = (e.add(e.shl(e.and(row, 7), 2), e.shl(half, 1)), e.uge(row, 8));
        let fetch = |column: usize| {
            let from = |register: Val| e.target.shuffle(e, register, e.add(first_holder, column as u32 / 2));
            e.select(is_lower, from(sums[2 + column % 2]), from(sums[column % 2]))
        };
        e.vector(&[0, 1, 2, 3].map(fetch))
    };
    e.layouts.converted(Matrix::C, sums, || {
        // Most start as zeros, which are the same in any layout. Where LLVM sees that, nothing is left of this.
        let any_bits = sums.iter().fold(0.of(I32), |bits, sum| e.or(bits, *sum));
        e.split(e.choose(e.eq(e.target.ballot(e, e.ne(any_bits, 0)), 0), || 0.of(I32.times(4)), shuffled), 32)
    })
}

/// Four registers of sums, to NVIDIA's layout.
pub fn from_unit(e: &Emitter, held: &[Val]) -> Vec<Val> {
    let (quad, place) = quad_position(e);
    let (upper_holder, is_second_pair) = (e.add(quad, e.shl(e.and(place, 2), 3)), e.ne(e.and(place, 1), 0));
    let fetch = |index: usize| {
        let from = |register: Val| e.target.shuffle(e, register, e.add(upper_holder, 8 * (index as u32 / 2)));
        e.select(is_second_pair, from(held[2 + index % 2]), from(held[index % 2]))
    };
    let sums = [0, 1, 2, 3].map(fetch).to_vec();
    e.layouts.converted(Matrix::C, &sums, || held.to_vec());
    sums
}

/// A or B in NVIDIA's layout, and the line of it that this lane needs.
struct Factor<'f> {
    e: &'f Emitter<'f>,
    /// For each eight lines, the two registers that have 16 bytes of each.
    tiles: &'f [[Val; 2]],
    tile: Val,
    /// Within the tile.
    line: Val,
}

impl Factor<'_> {
    /// The lane's share of its line, which starts at `half`.
    fn spread(&self, spread: Spread, half: Val) -> Vec<Val> {
        let e = self.e;
        let in_chunk = |chunk: usize| self.tiles.iter().map(move |tile| tile[chunk]);
        if spread == Spread::Whole {
            return [0, 1]
                .into_iter()
                .flat_map(|chunk| self.fetch(&in_chunk(chunk).collect::<Vec<_>>(), self.tile))
                .collect();
        }
        let tiles = self.tiles.len() as u32;
        let choice = e.add(e.mul(half, tiles), e.urem(self.tile, tiles));
        self.fetch(&in_chunk(0).chain(in_chunk(1)).collect::<Vec<_>>(), choice)
    }

    /// The line's four words in the register that `choice` picks. They are read from memory if they came from there.
    fn fetch(&self, registers: &[Val], choice: Val) -> Vec<Val> {
        let e = self.e;
        let pick = |values: Vec<Val>| {
            (0..)
                .zip(&values)
                .skip(1)
                .fold(values[0], |others, (number, value)| e.select(e.eq(choice, number), *value, others))
        };
        let sources: Option<Vec<_>> = registers.iter().map(|register| e.layouts.source(*register)).collect();
        let Some(sources) = sources else {
            let word = |place: u32| {
                let holder = e.add(e.shl(self.line, 2), place);
                pick(registers.iter().map(|register| e.target.shuffle(e, *register, holder)).collect())
            };
            return (0..4).map(word).collect();
        };
        let holder = e.add(e.shl(pick(sources.iter().map(|source| source.1.of(I32)).collect()), 3), self.line);
        let address = pick(sources.iter().map(|source| source.0.of_lane(e, holder)).collect());
        e.split(e.load(I32.times(4), e.to_pointer(address, e.target.pointer(Space::Shared)), 16), 32)
    }
}
