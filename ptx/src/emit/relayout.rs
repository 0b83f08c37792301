//! `mma` on the target's matrix unit, with the moves of its sums between NVIDIA's layout and the unit's.
//!
//! The unit computes the transposed product, so that each lane has one row of D, where NVIDIA's thread has two. Its lines
//! are so chosen that two neighbouring lanes have all the sums of the two threads that are seated there: the even lane those
//! of the upper row, and the odd lane those of the lower. So one exchange converts them, either way.
//! A second `mma` with the same A fills the unit's other eight columns.

use super::factor::Factor;
use super::layouts::Fragment;
use super::{Emitter, matrix};
use crate::ir::{Form, Instruction, Type};
use crate::isa::matrix::Matrix;
use crate::llvm::{I32, IntoVal, Val};
use crate::target::{MmaUnit, Spread};

pub fn multiply(e: &Emitter, unit: MmaUnit, i: &Instruction, holds_c: bool, holds_d: bool) {
    let (form, [a, b, c]) = (&*i.form, [0, 1, 2].map(|index| e.read_parts(&i.inputs[index])));
    let (tiles, chunks) = (form.shape.n as usize / 8, a.len() / 2);
    let in_tiles = |register: &dyn Fn(usize, usize) -> Val| {
        [0, 1].map(|tile| [0, 1].map(|chunk| if chunk < chunks { register(tile, chunk) } else { 0.of(I32) }))
    };
    let factors = [
        Factor { e, unit, is_b: true, tiles: in_tiles(&|tile, chunk| b[tile % tiles * chunks + chunk]) },
        Factor { e, unit, is_b: false, tiles: in_tiles(&|tile, chunk| a[2 * chunk + tile]) },
    ];
    let is_interleaved = unit.hardware.spreads()[1] != Spread::Whole && !factors.iter().all(Factor::is_in_memory);
    let shares = factors.map(|factor| factor.shares(is_interleaved));

    let each_tile = |sums: &[Val], convert: fn(&Emitter, MmaUnit, &[Val]) -> Vec<Val>| {
        sums.chunks(sums.len() / tiles).flat_map(|tile| convert(e, unit, tile)).collect()
    };
    let held: Vec<_> = if holds_c { c } else { each_tile(&c, to_unit) };
    let held = product(e, unit, form, &shares, held);
    e.write_parts(&i.outputs[0], &if holds_d { held } else { each_tile(&held, from_unit) });
}

/// The registers of D from those of C, both in the unit's layout.
fn product(e: &Emitter, unit: MmaUnit, form: &Form, [columns, rows]: &[Vec<Val>; 2], mut held: Vec<Val>) -> Vec<Val> {
    let count = held.len();
    if [Matrix::C, Matrix::D].map(|sums| sums.element(form)) == [Type::F16; 2] {
        held.resize(4, I32.undefined());
        if let Some(sums) = unit.hardware.multiply_halves(e, [columns, rows], &held) {
            return sums[..count].to_vec();
        }
    }
    let mut sums: Vec<_> = matrix::addends(e, form, &held[..count]).into_iter().map(|sum| e.bits(sum)).collect();
    let count = sums.len();
    sums.resize(8, I32.undefined());
    // Where the unit spans two warps, it has the first one's sums in the first two of each four registers.
    let warps = unit.hardware.warps() as usize;
    let shares = columns.chunks(columns.len() / warps).zip(rows.chunks(rows.len() / warps));
    for (warp, (columns, rows)) in shares.enumerate() {
        let places: Vec<_> = (0..8).filter(|place| place / 2 % warps == warp).collect();
        let addends: Vec<_> = places.iter().map(|place| sums[*place]).collect();
        let factors = [(columns, Matrix::B.element(form)), (rows, Matrix::A.element(form))];
        places.into_iter().zip(unit.hardware.multiply(e, factors, &addends)).for_each(|(place, sum)| sums[place] = sum);
    }
    sums.truncate(count);
    if Matrix::D.element(form).bits() == 32 { sums } else { matrix::result_registers(e, form, sums) }
}

/// The registers of eight columns of sums, from NVIDIA's layout.
pub fn to_unit(e: &Emitter, unit: MmaUnit, sums: &[Val]) -> Vec<Val> {
    let seated = || sums.iter().map(|sum| unit.reseat(e, *sum)).collect::<Vec<_>>();
    e.layouts.converted(Fragment::Sums(sums.to_vec()), || exchange(e, unit, &seated()))
}

/// The same, to NVIDIA's layout.
pub fn from_unit(e: &Emitter, unit: MmaUnit, held: &[Val]) -> Vec<Val> {
    let sums: Vec<_> = exchange(e, unit, held).into_iter().map(|sum| unit.reseat(e, sum)).collect();
    e.layouts.converted(Fragment::Sums(sums.clone()), || held.to_vec());
    sums
}

fn exchange(e: &Emitter, unit: MmaUnit, sums: &[Val]) -> Vec<Val> {
    let (upper, lower) = sums.split_at(sums.len() / 2);
    let pairs: Vec<_> = upper.iter().zip(lower).map(|(upper, lower)| unit.exchange(e, [*upper, *lower])).collect();
    [0, 1].into_iter().flat_map(|side| pairs.iter().map(move |pair| pair[side])).collect()
}
