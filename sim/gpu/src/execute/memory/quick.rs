//! The short cut for plain loads and stores whose lanes all lie in one allocation, or in the LDS or scratch.
//!
//! It works on offsets of 32 bits and on the registers themselves. It declines, having changed nothing, whatever may fault
//! or is watched.

use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use isa::host::Cpu;
use isa::lanes::Placement;
use isa::registers::{LANES, Row, for_lanes, set_bits};

use super::check::permits;
use super::transfer::{read, write};
use crate::Operation;
use crate::execute::Executor;
use crate::lower::access::{Access, Move, Origin};

type Offsets = [u32; LANES];

/// The offsets of the words of a row. Reading them from a table keeps the compiler from treating the first lanes apart,
/// which would spoil the vector code.
static CONSECUTIVE: Row = {
    let (mut row, mut lane) = (Row::splat(0), 0);
    while lane < LANES {
        row.0[lane] = 4 * lane as u32;
        lane += 1;
    }
    row
};

/// A row in which the inactive lanes have the value of the first active one. No later step needs to tell them apart.
#[derive(Clone, Copy)]
pub struct Filled(Row);

impl Filled {
    #[inline(always)]
    pub fn new(row: &Row, active: u32, cpu: Cpu) -> Self {
        if active == u32::MAX {
            return Self(*row);
        }
        Self(cpu.select(&Row::splat(row[active.trailing_zeros() as usize % LANES]), row, active))
    }

    #[inline(always)]
    fn plus(self, added: u32) -> Self {
        Self(Row(for_lanes(|lane| self.0[lane].wrapping_add(added))))
    }

    #[inline(always)]
    fn uniform(&self, cpu: Cpu) -> Option<u32> {
        cpu.are_equal(&self.0, &[self.0[0]; LANES]).then_some(self.0[0])
    }
}

impl Executor<'_, '_> {
    /// Says whether it made the access.
    #[inline(always)]
    pub(crate) fn try_access(&mut self, step: &Access, cpu: Cpu) -> bool {
        let registers = &self.wave.registers;
        let active = registers.exec_half(step.data.half.into());
        if active == 0 || self.common.records.is_some() {
            return active == 0;
        }
        let row = |row: u16| Filled::new(&registers.rows[usize::from(row)], active, cpu);
        let (mut base, mut origin) = (registers.read(step.base).wrapping_add_signed(step.offset.into()), step.origin);
        let offsets = match step.low {
            Some(low) => row(low),
            None if step.data.bytes >= 4 => return self.try_uniform_scratch(step.data, base as u32, active, cpu),
            None => Filled(Row::splat(0)),
        };
        if let (Origin::Flat | Origin::Wide, Some(low)) = (origin, step.low) {
            let Some(high) = row(low + 1).uniform(cpu).map(|high| u64::from(high) << 32) else { return false };
            match (origin, high) {
                (Origin::Flat, LDS_APERTURE) => origin = Origin::Lds,
                (Origin::Flat, SCRATCH_APERTURE) => origin = Origin::Scratch,
                _ => base = base.wrapping_add(high),
            }
        }
        match origin {
            Origin::Scratch => self.try_scratch(step.data, offsets.plus(base as u32), active, cpu),
            _ => {
                let span = u32::from(step.data.bytes) + step.distances.map_or(0, |[first, second]| first.max(second));
                let place = match origin {
                    Origin::Lds => self.place_in_lds(offsets.plus(base as u32), span, cpu),
                    _ => self.place_in_global(step.data, base, offsets, cpu),
                };
                let Some((pointer, offsets)) = place else { return false };
                let (mut data, distances) = (step.data, step.distances.unwrap_or_default());
                for &distance in &distances[..1 + usize::from(step.distances.is_some())] {
                    // SAFETY: all offsets have been checked for `span`, and the pinned view keeps an allocation alive.
                    unsafe {
                        transfer(
                            &mut self.wave.registers.rows,
                            data,
                            pointer + u64::from(distance),
                            &offsets,
                            active,
                            cpu,
                        )
                    };
                    data.row = step.second_row;
                }
                true
            }
        }
    }

    #[inline(always)]
    pub(super) fn try_global(&mut self, data: Move, base: u64, offsets: Filled, active: u32, cpu: Cpu) -> bool {
        let Some((pointer, offsets)) = self.place_in_global(data, base, offsets, cpu) else { return false };
        // SAFETY: all offsets have been checked, and the pinned view keeps the allocation alive.
        unsafe { transfer(&mut self.wave.registers.rows, data, pointer, &offsets, active, cpu) };
        true
    }

    /// Gives a host address and the offsets from it, if each has `span` bytes there.
    #[inline(always)]
    fn place_in_lds(&mut self, Filled(offsets): Filled, span: u32, cpu: Cpu) -> Option<(u64, Offsets)> {
        let last = (self.common.lds.allocated_size() as u32).checked_sub(span)?;
        cpu.all_at_most(&offsets, last).then(|| (self.common.lds.base(), offsets.0))
    }

    #[inline(always)]
    fn place_in_global(&mut self, data: Move, base: u64, offsets: Filled, cpu: Cpu) -> Option<(u64, Offsets)> {
        let (sample, operation) = (offsets.0[0], if data.is_store { Operation::Write } else { Operation::Read });
        let address = base.wrapping_add(sample.into());
        let found = self.view.find(address).filter(|found| permits(found, operation) && !self.is_watched)?;
        // The lowest offset that is in the allocation, and where it is in it.
        let before = (address - found.base).min(sample.into());
        let (lowest, start) = (sample - before as u32, address - found.base - before);
        let last = (found.mapped_size - start).checked_sub(data.bytes.into())?.min((u32::MAX - lowest).into());
        let Filled(offsets) = offsets.plus(lowest.wrapping_neg());
        cpu.all_at_most(&offsets, last as u32).then_some((found.backing + start, offsets.0))
    }

    /// Each word of each lane is then in one row.
    #[inline(always)]
    fn try_uniform_scratch(&mut self, data: Move, offset: u32, active: u32, cpu: Cpu) -> bool {
        let (scratch, rows) = (&mut self.wave.scratch, &mut self.wave.registers.rows);
        let end = u64::from(offset) + u64::from(data.bytes);
        if !offset.is_multiple_of(4) || end > scratch.allocated_size() {
            return false;
        }
        let (halves, stored) = (scratch.halves, scratch.rows(end as u32));
        for word in 0..usize::from(data.bytes / 4) {
            let in_scratch = &mut stored[(offset as usize / 4 + word) * halves + usize::from(data.half)];
            let register = &mut rows[usize::from(data.row) + word];
            let (to, from) = if data.is_store { (in_scratch, register) } else { (register, in_scratch) };
            cpu.assign(to, from, active);
        }
        true
    }

    #[inline(always)]
    pub(super) fn try_scratch(&mut self, data: Move, offsets: Filled, active: u32, cpu: Cpu) -> bool {
        if let Some(offset) = offsets.uniform(cpu)
            && data.bytes >= 4
        {
            return self.try_uniform_scratch(data, offset, active, cpu);
        }
        let (Filled(offsets), bytes, scratch) = (offsets, u32::from(data.bytes), &mut self.wave.scratch);
        let (any, highest) = offsets.iter().fold((0, 0), |(any, highest), &offset| (any | offset, offset.max(highest)));
        if any & (bytes.min(4) - 1) != 0 || u64::from(highest) + u64::from(bytes) > scratch.allocated_size() {
            return false;
        }
        let word_size = (size_of::<Row>() * scratch.halves) as u32;
        let offsets = for_lanes(|lane| {
            ((offsets[lane] / 4) << word_size.trailing_zeros()) + offsets[lane] % 4 + CONSECUTIVE[lane]
        });
        let first = scratch.rows(highest + bytes)[usize::from(data.half)..].as_mut_ptr() as u64;
        for word in 0..bytes.div_ceil(4) {
            let (data, base) = (
                Move { bytes: data.bytes.min(4), row: data.row + word as u16, ..data },
                first + u64::from(word * word_size),
            );
            // SAFETY: no piece crosses a word, and the scratch has the rows of all those words.
            unsafe { transfer(&mut self.wave.registers.rows, data, base, &offsets, active, cpu) };
        }
        true
    }
}

/// # Safety
/// The bytes at each offset from `base` are valid for the move, those of inactive lanes too.
#[inline(always)]
unsafe fn transfer(rows: &mut [Row], data: Move, base: u64, offsets: &Offsets, active: u32, cpu: Cpu) {
    let rows = &mut rows[data.row.into()..];
    // SAFETY: the caller's contract. Each arm moves `data.bytes`.
    unsafe {
        match (data.is_store, data.bytes) {
            (false, 4) => load::<1>(rows, base, offsets, active, cpu),
            (false, 8) => load::<2>(rows, base, offsets, active, cpu),
            (false, 12) => load::<3>(rows, base, offsets, active, cpu),
            (false, 16) => load::<4>(rows, base, offsets, active, cpu),
            (true, 4) => store::<1>(rows, base, offsets, active, cpu),
            (true, 8) => store::<2>(rows, base, offsets, active, cpu),
            (true, 12) => store::<3>(rows, base, offsets, active, cpu),
            (true, 16) => store::<4>(rows, base, offsets, active, cpu),
            (false, _) => load_narrow(&mut rows[0], data, base, offsets, active, cpu),
            (true, _) => store_narrow(&rows[0], data, base, offsets, active),
        }
    }
}

#[inline(always)]
fn are_consecutive(offsets: &Offsets, cpu: Cpu) -> bool {
    cpu.are_equal(offsets, &for_lanes(|lane| offsets[0].wrapping_add(CONSECUTIVE[lane])))
        && offsets[0] < offsets[LANES - 1]
}

#[inline(always)]
unsafe fn load<const WORDS: usize>(rows: &mut [Row], base: u64, offsets: &Offsets, active: u32, cpu: Cpu) {
    let (rows, first) = (&mut rows[..WORDS], base + u64::from(offsets[0]));
    // SAFETY: that of `transfer`.
    unsafe {
        if offsets[0] == offsets[LANES - 1] && cpu.are_equal(offsets, &[offsets[0]; LANES]) {
            for (row, word) in rows.iter_mut().zip((first as *const [u32; WORDS]).read_unaligned()) {
                cpu.assign(row, &Row::splat(word), active);
            }
        } else if WORDS == 1 && are_consecutive(offsets, cpu) {
            cpu.assign(&mut rows[0], &Row((first as *const Offsets).read_unaligned()), active);
        } else {
            let loaded = cpu.gather::<WORDS>(base, offsets);
            for word in 0..WORDS {
                cpu.assign(&mut rows[word], &loaded[word], active);
            }
        }
    }
}

/// The highest lane wins where several store to one place.
#[inline(always)]
unsafe fn store<const WORDS: usize>(rows: &[Row], base: u64, offsets: &Offsets, active: u32, cpu: Cpu) {
    let rows = rows.first_chunk::<WORDS>().expect("the wave has the registers");
    // SAFETY: that of `transfer`.
    unsafe {
        if WORDS == 1 && active == u32::MAX && are_consecutive(offsets, cpu) {
            return ((base + u64::from(offsets[0])) as *mut Offsets).write_unaligned(rows[0].0);
        }
        let elements = cpu.interleave(rows);
        each_lane(active, offsets, |lane, offset| {
            ((base + offset) as *mut [u32; WORDS]).write_unaligned(elements[lane])
        });
    }
}

#[inline(always)]
unsafe fn load_narrow(row: &mut Row, data: Move, base: u64, offsets: &Offsets, active: u32, cpu: Cpu) {
    let mut loaded = Row::splat(0);
    // SAFETY: that of `transfer`.
    unsafe {
        match data.bytes {
            1 => each_lane(u32::MAX, offsets, |lane, offset| loaded[lane] = read::<u8>(base + offset).into()),
            _ => each_lane(u32::MAX, offsets, |lane, offset| loaded[lane] = read::<u16>(base + offset).into()),
        }
    }
    let sign = u32::from(data.is_signed) << (8 * data.bytes - 1);
    let (width, old) = (
        if data.placement == Placement::Whole { u32::MAX } else { 0xffff },
        u32::from(data.clears_rest).wrapping_sub(1),
    );
    let merged =
        for_lanes(|lane| data.placement.merge((loaded[lane] ^ sign).wrapping_sub(sign) & width, row[lane] & old));
    cpu.assign(row, &Row(merged), active);
}

#[inline(always)]
unsafe fn store_narrow(row: &Row, data: Move, base: u64, offsets: &Offsets, active: u32) {
    let shift = if data.placement == Placement::High { 16 } else { 0 };
    // SAFETY: that of `transfer`.
    unsafe {
        match data.bytes {
            1 => each_lane(active, offsets, |lane, offset| write(base + offset, (row[lane] >> shift) as u8)),
            _ => each_lane(active, offsets, |lane, offset| write(base + offset, (row[lane] >> shift) as u16)),
        }
    }
}

/// Calls `visit` with each active lane and its offset, lowest first.
#[inline(always)]
fn each_lane(active: u32, offsets: &Offsets, mut visit: impl FnMut(usize, u64)) {
    // Reading the offsets from memory is quicker than extracting them from vectors, as the compiler would.
    let offsets = std::hint::black_box(offsets);
    // SAFETY: it is a reference.
    let offset = |lane: usize| u64::from(unsafe { (&raw const offsets[lane]).read_volatile() });
    if active == u32::MAX {
        for lane in 0..LANES {
            visit(lane, offset(lane));
        }
    } else {
        for lane in set_bits(active) {
            visit(lane % LANES, offset(lane % LANES));
        }
    }
}
