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
use crate::lower::Step;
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
        cpu.uniform(&self.0)
    }
}

impl Executor<'_, '_> {
    /// Says whether it made the access.
    #[inline(always)]
    pub(crate) fn try_access(&mut self, step: &Access, cpu: Cpu) -> bool {
        let active = self.wave.registers.exec_half(step.data.half.into());
        if active == 0 || self.common.records.is_some() {
            return active == 0;
        }
        match (step.origin, step.low) {
            (Origin::Lds, Some(low)) => {
                outlined!(cpu, self.try_lds(step, self.offsets(step, low, active, cpu), active, cpu))
            }
            (Origin::Scratch, Some(low)) => {
                outlined!(cpu, self.try_scratch(step.data, self.offsets(step, low, active, cpu), active, cpu))
            }
            (_, Some(low)) => outlined!(cpu, self.try_flat(step, low, active, cpu)),
            (_, None) => outlined!(cpu, self.try_uniform_scratch(step.data, self.base(step) as u32, active, cpu)),
        }
    }

    #[inline(always)]
    fn base(&self, step: &Access) -> u64 {
        self.wave.registers.read(step.base).wrapping_add_signed(step.offset.into())
    }

    /// The addresses in a space of 32 bits.
    #[inline(always)]
    fn offsets(&self, step: &Access, low: u16, active: u32, cpu: Cpu) -> Filled {
        Filled::new(&self.wave.registers.rows[usize::from(low)], active, cpu).plus(self.base(step) as u32)
    }

    #[inline(always)]
    fn try_flat(&mut self, step: &Access, low: u16, active: u32, cpu: Cpu) -> bool {
        let (rows, mut base) = (&self.wave.registers.rows, self.base(step));
        if let Origin::Flat | Origin::Wide = step.origin {
            let Some(high) = Filled::new(&rows[usize::from(low) + 1], active, cpu).uniform(cpu) else { return false };
            match (step.origin, u64::from(high) << 32) {
                (Origin::Flat, LDS_APERTURE) => {
                    return outlined!(cpu, self.try_lds(step, self.offsets(step, low, active, cpu), active, cpu));
                }
                (Origin::Flat, SCRATCH_APERTURE) => {
                    return outlined!(
                        cpu,
                        self.try_scratch(step.data, self.offsets(step, low, active, cpu), active, cpu)
                    );
                }
                (_, high) => base = base.wrapping_add(high),
            }
        }
        let site = std::ptr::from_ref(step).addr() / size_of::<Step>();
        self.try_global(step.data, (base, &rows[usize::from(low)].clone()), site, active, cpu)
    }

    #[inline(always)]
    fn try_lds(&mut self, step: &Access, Filled(offsets): Filled, active: u32, cpu: Cpu) -> bool {
        let (mut data, distances) = (step.data, step.distances.unwrap_or_default());
        let span = u32::from(data.bytes) + distances[0].max(distances[1]);
        let last = (self.common.lds.allocated_size() as u32).checked_sub(span);
        if !last.is_some_and(|last| cpu.all_at_most(&offsets, last)) {
            return false;
        }
        for &distance in &distances[..1 + usize::from(step.distances.is_some())] {
            let base = self.common.lds.base() + u64::from(distance);
            // SAFETY: all offsets have been checked for `span`.
            unsafe { transfer(&mut self.wave.registers.rows, data, base, &offsets, active, cpu) };
            data.row = step.second_row;
        }
        true
    }

    /// The addresses are a base and offsets. `site` is any number that stands for the instruction.
    #[inline(always)]
    pub(super) fn try_global(
        &mut self,
        data: Move,
        (base, offsets): (u64, &Row),
        site: usize,
        active: u32,
        cpu: Cpu,
    ) -> bool {
        let sample = offsets[active.trailing_zeros() as usize % LANES];
        let (address, operation) =
            (base.wrapping_add(sample.into()), if data.is_store { Operation::Write } else { Operation::Read });
        let Some(found) =
            self.view.find_for(site, address).filter(|found| permits(found, operation) && !self.is_watched)
        else {
            return false;
        };
        // The lowest offset that is in the allocation, and where it is in it.
        let before = (address - found.base).min(sample.into());
        let (lowest, start) = (sample - before as u32, address - found.base - before);
        let Some(last) = (found.mapped_size - start).checked_sub(data.bytes.into()) else { return false };
        let Filled(offsets) = Filled::new(offsets, active, cpu).plus(lowest.wrapping_neg());
        if !cpu.all_at_most(&offsets, last.min((u32::MAX - lowest).into()) as u32) {
            return false;
        }
        // SAFETY: all offsets have been checked, and the pinned view keeps the allocation alive.
        unsafe { transfer(&mut self.wave.registers.rows, data, found.backing + start, &offsets, active, cpu) };
        true
    }

    /// Each word of each lane is then in one row.
    #[inline(always)]
    fn try_uniform_scratch(&mut self, data: Move, offset: u32, active: u32, cpu: Cpu) -> bool {
        if data.bytes < 4 {
            return outlined!(cpu, self.try_varied_scratch(data, &Row::splat(offset), active, cpu));
        }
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
        match offsets.uniform(cpu) {
            Some(offset) => self.try_uniform_scratch(data, offset, active, cpu),
            None => outlined!(cpu, self.try_varied_scratch(data, &offsets.0, active, cpu)),
        }
    }

    #[inline(always)]
    fn try_varied_scratch(&mut self, data: Move, offsets: &Row, active: u32, cpu: Cpu) -> bool {
        let (bytes, scratch) = (u32::from(data.bytes), &mut self.wave.scratch);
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
        if data.is_store {
            in_turn!(data.bytes, {
                4 => store::<1>(rows, base, offsets, active, cpu),
                16 => store::<4>(rows, base, offsets, active, cpu),
                8 => store::<2>(rows, base, offsets, active, cpu),
                12 => store::<3>(rows, base, offsets, active, cpu),
                _ => store_narrow(&rows[0], data, base, offsets, active),
            })
        } else {
            in_turn!(data.bytes, {
                4 => load::<1>(rows, base, offsets, active, cpu),
                16 => load::<4>(rows, base, offsets, active, cpu),
                8 => load::<2>(rows, base, offsets, active, cpu),
                12 => load::<3>(rows, base, offsets, active, cpu),
                _ => load_narrow(&mut rows[0], data, base, offsets, active, cpu),
            })
        }
    }
}

/// The first offset, if each other is a word after the one before.
#[inline(always)]
fn consecutive(offsets: &Offsets, cpu: Cpu) -> Option<u64> {
    let first = cpu.uniform(&for_lanes(|lane| offsets[lane].wrapping_sub(CONSECUTIVE[lane])))?;
    first.checked_add(CONSECUTIVE[LANES - 1]).map(|_| first.into())
}

#[inline(always)]
unsafe fn load<const WORDS: usize>(rows: &mut [Row], base: u64, offsets: &Offsets, active: u32, cpu: Cpu) {
    let rows = &mut rows[..WORDS];
    // SAFETY: that of `transfer`.
    unsafe {
        if let Some(first) = cpu.uniform(offsets).map(|offset| base + u64::from(offset)) {
            for (row, word) in rows.iter_mut().zip((first as *const [u32; WORDS]).read_unaligned()) {
                cpu.assign(row, &Row::splat(word), active);
            }
        } else if WORDS == 1
            && let Some(first) = consecutive(offsets, cpu)
        {
            cpu.assign(&mut rows[0], &Row(((base + first) as *const Offsets).read_unaligned()), active);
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
        if WORDS == 1
            && active == u32::MAX
            && let Some(first) = consecutive(offsets, cpu)
        {
            return ((base + first) as *mut Offsets).write_unaligned(rows[0].0);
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
