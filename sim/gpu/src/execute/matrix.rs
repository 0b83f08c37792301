//! Matrix products, which ignore EXEC. The operands are converted a row at a time, multiplied in tiles, and converted back.
//!
//! Wide factors are added one after the other. For narrow floats the manuals leave the order and the width of the sums
//! open; here they are rounded once, from `f64`.

use isa::bits::{join, split};
use isa::float::arithmetic::round_sum;
use isa::float::{Bf16, F16, Float, Mode};
use isa::host::Cpu;
use isa::lanes::{Placement, flushed};
use isa::meaning::packed::BOTH_SIGNED;
use isa::meaning::vector::{Element, Layout};
use isa::registers::{LANES, Registers, Row, Vgpr, for_lanes, row_of};

use crate::lower::matrix::{ITEM, Product, TILE_ITEMS, Tile};
use crate::storage::{Items, Matrices};

const SIGN: u32 = 1 << 31;

/// Each kind of product is a function of its own, so that the common ones have small frames.
pub fn multiply(registers: &mut Registers, product: &Product, matrices: &mut Matrices, cpu: Cpu) {
    match product.matrix.factors[0] {
        Element::Integer { bits } => outlined!(
            cpu,
            Job { registers, product, cpu }.integers(matrices.words.get_or_insert_with(Items::new), bits)
        ),
        Element::F64 => {
            outlined!(cpu, Job { registers, product, cpu }.doubles(matrices.doubles.get_or_insert_with(Items::new)))
        }
        Element::F32 => {
            outlined!(cpu, Job { registers, product, cpu }.singles(matrices.singles.get_or_insert_with(Items::new)))
        }
        _ => outlined!(
            cpu,
            Job { registers, product, cpu }.narrow_floats(matrices.doubles.get_or_insert_with(Items::new))
        ),
    }
}

struct Job<'a> {
    registers: &'a mut Registers,
    product: &'a Product,
    cpu: Cpu,
}

/// One half of the wave's values of an item.
#[inline(always)]
fn part<T>(values: &mut [T], item: usize, half: usize) -> &mut [T; LANES] {
    &mut values.as_chunks_mut().0[2 * item + half]
}

impl Job<'_> {
    #[inline(always)]
    fn halves(&self) -> std::ops::Range<usize> {
        0..self.registers.size.halves()
    }

    #[inline(always)]
    fn read(&self, source: usize, register: usize, half: usize) -> &Row {
        &self.registers.rows[usize::from(self.product.sources[source][register][half % 2])]
    }

    #[inline(always)]
    fn result(&mut self, register: usize, half: usize) -> &mut Row {
        &mut self.registers.rows[row_of(self.product.result + register as Vgpr, half)]
    }

    #[inline(always)]
    fn integers(&mut self, items: &mut Items<u32>, bits: u32) {
        if bits == 8 {
            self.pair_integers::<8>(items)
        } else {
            self.pair_integers::<4>(items)
        }
        if self.product.width == 4 { self.add_integers::<4>(items) } else { self.add_integers::<16>(items) }
    }

    /// The order of the terms does not matter, so they go in the pairs that are easiest to make.
    #[inline(always)]
    fn pair_integers<const BITS: usize>(&self, items: &mut Items<u32>) {
        let Product { matrix, modifiers, factor_registers, .. } = *self.product;
        let signs = if matrix.layout == Layout::Cdna { BOTH_SIGNED } else { modifiers.neg.into() };
        for half in self.halves() {
            for (source, values) in items.factors.iter_mut().enumerate() {
                for register in 0..factor_registers {
                    let row = *self.read(source, register, half);
                    for pair in 0..16 / BITS {
                        let (position, is_signed) = ((pair * BITS) as u32, signs >> source & 1 != 0);
                        *part(values, 16 / BITS * register + pair, half) =
                            self.cpu.spread_fields(&row, position, BITS as u32, is_signed).0;
                    }
                }
            }
        }
    }

    /// The sums need no conversion, so they go straight from C to D.
    #[inline(always)]
    fn add_integers<const WIDTH: usize>(&mut self, items: &Items<u32>) {
        let (product, cpu) = (self.product, self.cpu);
        for tile in &product.tiles {
            let (item, half, first) =
                (usize::from(tile.item), usize::from(tile.lane) / LANES, usize::from(tile.lane) % LANES / WIDTH);
            let mut sums = tile_sums::<_, TILE_ITEMS, WIDTH>(
                items,
                product,
                tile,
                [[0; WIDTH]; TILE_ITEMS],
                #[inline(always)]
                |sums, a, b| cpu.add_pair_products(sums, &[a; WIDTH], b),
            );
            for (row, sums) in sums.iter_mut().enumerate() {
                let addends = self.read(2, item + row, half).as_chunks::<WIDTH>().0[first];
                if product.modifiers.clamp {
                    std::hint::cold_path();
                    (0..WIDTH).for_each(|at| sums[at] = (sums[at] as i32).saturating_add(addends[at] as i32) as u32);
                } else {
                    (0..WIDTH).for_each(|at| sums[at] = sums[at].wrapping_add(addends[at]));
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                self.result(item + row, half).as_chunks_mut().0[first] = sums;
            }
        }
    }

    #[inline(always)]
    fn doubles(&mut self, items: &mut Items<f64>) {
        let [a, b] = &mut items.factors;
        for (source, values, count) in [(0, &mut a[..], 1), (1, b, 1), (2, &mut items.sums, self.product.items)] {
            let flip = u32::from(self.product.modifiers.broadcast.lanes >> source & 1) * SIGN;
            for (item, half) in (0..2 * count).map(|index| (index / 2, index % 2)) {
                let (low, high) = (self.read(source, 2 * item, half), self.read(source, 2 * item + 1, half));
                *part(values, item, half) = for_lanes(|lane| f64::from_bits(join(low[lane], high[lane] ^ flip)));
            }
        }
        match self.product.width {
            4 => add_terms::<_, 1, 4>(items, self.product, add_fused),
            _ => add_terms::<_, 4, 8>(items, self.product, add_fused),
        }
        for (register, half) in (0..4 * self.product.items).map(|index| (index / 2, index % 2)) {
            let sums = part(&mut items.sums, register / 2, half);
            *self.result(register, half) =
                Row(for_lanes(|lane| split(round_sum::<f64>(sums[lane]).bits())[register % 2]));
        }
    }

    #[inline(always)]
    fn singles(&mut self, items: &mut Items<f32>) {
        let flushes = self.registers.mode.flushes_inputs::<f32>();
        for half in self.halves() {
            for (source, values) in items.factors.iter_mut().enumerate() {
                let row = self.read(source, 0, half);
                *part(values, 0, half) = for_lanes(|lane| f32::from_bits(flushed(row[lane], flushes)));
            }
            for item in 0..self.product.items {
                let row = self.read(2, item, half);
                *part(&mut items.sums, item, half) = for_lanes(|lane| f32::from_bits(row[lane]));
            }
        }
        match self.product.width {
            4 => add_terms::<_, 4, 4>(items, self.product, add_fused),
            _ => add_terms::<_, 4, 16>(items, self.product, add_fused),
        }
        for half in self.halves() {
            for item in 0..self.product.items {
                let sums = part(&mut items.sums, item, half);
                *self.result(item, half) = Row(for_lanes(|lane| round_sum::<f32>(sums[lane].widen()).to_bits()));
            }
        }
    }

    #[inline(always)]
    fn narrow_floats(&mut self, items: &mut Items<f64>) {
        for half in self.halves() {
            for (source, values) in items.factors.iter_mut().enumerate() {
                for register in 0..self.product.factor_registers {
                    self.widen_factors(source, register, half, values);
                }
            }
            for item in 0..self.product.items {
                *part(&mut items.sums, item, half) = self.addends(item, half);
            }
        }
        // Each product is exact in `f64`, so fusing changes nothing but the speed.
        match (self.product.width, self.cpu.has_avx2()) {
            (4, _) => add_terms::<_, 4, 4>(items, self.product, add_unfused),
            (_, false) => add_terms::<_, 4, 8>(items, self.product, add_unfused),
            (_, true) => add_terms::<_, 4, 8>(items, self.product, add_fused),
        }
        for half in self.halves() {
            for item in 0..self.product.items {
                self.round_sums(item, half, part(&mut items.sums, item, half));
            }
        }
    }

    #[inline(always)]
    fn widen_factors(&self, source: usize, register: usize, half: usize, values: &mut [f64]) {
        let (mut row, mode) = (*self.read(source, register, half), self.registers.mode);
        match self.product.matrix.factors[source] {
            Element::Xf32 => {
                *part(values, register, half) = for_lanes(|lane| f32::from_bits(row[lane] & !0x1fff).into())
            }
            Element::Small(format) => {
                let table = format.values(mode);
                for byte in 0..4 {
                    *part(values, 4 * register + byte, half) =
                        for_lanes(|lane| table[usize::from((row[lane] >> (8 * byte)) as u8)]);
                }
            }
            element => {
                let modifiers = self.product.modifiers;
                let flips =
                    u32::from(modifiers.neg >> source & 1) << 15 | u32::from(modifiers.neg_high >> source & 1) << 31;
                row = Row(for_lanes(|lane| row[lane] ^ flips));
                if mode.has(Mode::FLUSHES_SHORT_FACTORS) {
                    let exponent = if element == Element::F16 { F16::INFINITY } else { Bf16::INFINITY } as u32;
                    let kept = |half: u32| if half & exponent == 0 { 0x8000 } else { 0xffff };
                    row = Row(for_lanes(|lane| row[lane] & (kept(row[lane]) | kept(row[lane] >> 16) << 16)));
                }
                for position in 0..2 {
                    let singles = self.widen_short(element, &row, position == 1);
                    *part(values, 2 * register + position, half) = for_lanes(|lane| singles[lane].into());
                }
            }
        }
    }

    #[inline(always)]
    fn widen_short(&self, element: Element, row: &Row, is_high: bool) -> [f32; LANES] {
        match element {
            Element::F16 => self.cpu.widen_half(row, is_high),
            _ => for_lanes(|lane| f32::from_bits(row[lane] >> (16 * u32::from(is_high)) << 16)),
        }
    }

    /// The register of a 16-bit item of C and D, and whether it is the high half. RDNA3 leaves the other half alone.
    #[inline(always)]
    fn place_of_short(&self, item: usize) -> (usize, bool) {
        match self.product.matrix.layout {
            Layout::Rdna3 => (item, self.product.modifiers.select & 4 != 0),
            _ => (item / 2, item % 2 == 1),
        }
    }

    #[inline(always)]
    fn addends(&self, item: usize, half: usize) -> [f64; LANES] {
        let Product { matrix, modifiers, .. } = *self.product;
        let bits = if matrix.sum == Element::F32 {
            let (row, flushes) = (self.read(2, item, half), self.registers.mode.has(Mode::FLUSHES_SHORT_FACTORS));
            for_lanes(|lane| flushed(row[lane], flushes))
        } else {
            let (register, is_high) = self.place_of_short(item);
            let singles = self.widen_short(matrix.sum, self.read(2, register, half), is_high);
            for_lanes(|lane| singles[lane].to_bits())
        };
        let (cleared, flipped) =
            (u32::from(modifiers.neg_high >> 2 & 1) * SIGN, u32::from(modifiers.neg >> 2 & 1) * SIGN);
        for_lanes(|lane| f32::from_bits(bits[lane] & !cleared ^ flipped).into())
    }

    #[inline(always)]
    fn round_sums(&mut self, item: usize, half: usize, sums: &[f64; LANES]) {
        let shorts = match self.product.matrix.sum {
            Element::F16 => self.cpu.narrow_half(&for_lanes(|lane| round_sum::<f32>(to_odd_single(sums[lane])))),
            Element::Bf16 => Row(for_lanes(|lane| round_sum::<Bf16>(sums[lane]).0.into())),
            _ => {
                let flushes = self.registers.mode.has(Mode::FLUSHES_SHORT_FACTORS);
                let rounded = |sum: f64| flushed(round_sum::<f32>((sum as f32).into()).to_bits(), flushes);
                return *self.result(item, half) = Row(for_lanes(|lane| rounded(sums[lane])));
            }
        };
        let (register, is_high) = self.place_of_short(item);
        let (placement, row) = (if is_high { Placement::High } else { Placement::Low }, self.result(register, half));
        *row = Row(for_lanes(|lane| placement.merge(shorts[lane], row[lane])));
    }
}

/// Cuts a value to the precision of `f32`, with the last bit set if that is inexact. A later rounding to fewer bits then
/// gives what one rounding would.
#[inline(always)]
fn to_odd_single(value: f64) -> f64 {
    const DROPPED: u64 = (1 << 29) - 1;
    f64::from_bits((value.to_bits() | ((value.to_bits() & DROPPED) + DROPPED)) & !DROPPED)
}

#[inline(always)]
fn add_fused<F: Float, const WIDTH: usize>(sums: &mut [F; WIDTH], a: F, b: &[F; WIDTH]) {
    for at in 0..WIDTH {
        sums[at] = a.fused(b[at], sums[at]);
    }
}

#[inline(always)]
fn add_unfused<const WIDTH: usize>(sums: &mut [f64; WIDTH], a: f64, b: &[f64; WIDTH]) {
    for at in 0..WIDTH {
        sums[at] += a * b[at];
    }
}

/// Adds all terms to all sums.
#[inline(always)]
fn add_terms<T: Copy + Default, const HEIGHT: usize, const WIDTH: usize>(
    items: &mut Items<T>,
    product: &Product,
    add: impl Fn(&mut [T; WIDTH], T, &[T; WIDTH]) + Copy,
) {
    for tile in &product.tiles {
        let start =
            |row: usize| (usize::from(tile.item) + row) % 32 * (ITEM / WIDTH) + usize::from(tile.lane) % ITEM / WIDTH;
        let mut sums = [[T::default(); WIDTH]; HEIGHT];
        for (row, sums) in sums.iter_mut().enumerate() {
            *sums = items.sums.as_chunks().0[start(row)];
        }
        for (row, sums) in tile_sums(items, product, tile, sums, add).into_iter().enumerate() {
            items.sums.as_chunks_mut().0[start(row)] = sums;
        }
    }
}

/// Adds all terms to the sums of a tile, which fit the host's registers.
#[inline(always)]
fn tile_sums<T: Copy + Default, const HEIGHT: usize, const WIDTH: usize>(
    Items { factors: [a, b], .. }: &Items<T>,
    product: &Product,
    tile: &Tile,
    mut sums: [[T; WIDTH]; HEIGHT],
    add: impl Fn(&mut [T; WIDTH], T, &[T; WIDTH]),
) -> [[T; WIDTH]; HEIGHT] {
    for &term in &product.terms {
        // The remainders change nothing, and spare the loop its checks of bounds.
        let at = |lane: u8| usize::from(term) % Items::<T>::FACTORS + usize::from(lane) % ITEM;
        let columns = b[at(tile.column)..].first_chunk().expect("the factors are padded");
        for (sums, &row) in sums.iter_mut().zip(&tile.rows) {
            add(sums, a[at(row)], columns);
        }
    }
    sums
}
