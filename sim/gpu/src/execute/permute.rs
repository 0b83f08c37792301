//! The instructions that give each lane the value of another. Unless told otherwise, an inactive lane has none to give.

use isa::bits::split;
use isa::host::Cpu;
use isa::registers::{LANES, Registers, Row, WaveSize, for_lanes, row_of, set_bits};

use crate::lower::permute::{Gather, Permute, PermuteRows, Selectors};

/// The lanes whose source, counted over the whole wave, is among `readable`.
#[inline(always)]
fn with_source_in(readable: u64, sources: &[u32; LANES], cpu: Cpu) -> u32 {
    let [low, high] = split(readable);
    cpu.sign_bits(&for_lanes(|lane| (if sources[lane] & 32 == 0 { low } else { high }) << (!sources[lane] & 31)))
}

#[inline(always)]
pub fn gather(registers: &mut Registers, step: &Gather, cpu: Cpu) {
    let (readable, mut valid) = (registers.exec(), step.in_range);
    if !step.fetches_inactive && readable.count_ones() as usize != registers.size.lanes() {
        valid &= with_source_in(readable, &step.sources, cpu);
    }
    let from = [&registers.rows[usize::from(step.from[0])], &registers.rows[usize::from(step.from[1])]];
    let fetched = match step.is_near {
        true => cpu.permute_sixteens(from[0], &step.sources),
        false => cpu.permute_both(from, &step.sources),
    };
    registers.rows[usize::from(step.to)] = cpu.keep(&fetched, valid);
    let writers = registers.scalar(step.exec) & step.enabled & if step.reads_zero { u32::MAX } else { valid };
    registers.set_scalar(step.writers, writers);
}

#[inline(always)]
pub fn permute_rows(registers: &mut Registers, step: &PermuteRows, cpu: Cpu) {
    for half in 0..registers.size.halves() {
        let selectors = match step.selectors {
            Selectors::Lanes(rows) => registers.rows[usize::from(rows[half])].0,
            Selectors::Fields(inputs) => {
                let words = [registers.read(inputs[0]) as u32, registers.read(inputs[1]) as u32];
                let mut selectors = [0; LANES];
                for (eight, selectors) in selectors.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                    for (lane, selector) in selectors.iter_mut().enumerate() {
                        *selector = words[eight % 2] >> (4 * lane);
                    }
                }
                selectors
            }
        };
        let (mut values, active) = (registers.rows[row_of(step.source, half)], registers.exec_half(half));
        let mut readable = active;
        if step.is_crossed {
            let source = values;
            values[..16].copy_from_slice(&source[16..]);
            values[16..].copy_from_slice(&source[..16]);
            readable = active.rotate_left(16);
        }
        let (mut fetched, mut writers) = (cpu.permute_sixteens(&values, &selectors), active);
        if active != u32::MAX && !step.fetches_inactive {
            let valid = cpu.sign_bits(&cpu.permute_sixteens(&Row(cpu.spread_bits(readable)), &selectors));
            fetched = cpu.keep(&fetched, valid);
            writers &= if step.reads_zero { u32::MAX } else { valid };
        }
        cpu.assign(&mut registers.rows[row_of(step.result, half)], &fetched, writers);
    }
}

impl Permute {
    /// The lanes that those of one half address, without the bits that are out of reach cleared.
    #[inline(always)]
    fn partners(&self, registers: &Registers, half: usize) -> [u32; LANES] {
        let addresses = &registers.rows[row_of(self.addresses, half)];
        for_lanes(|lane| addresses[lane].wrapping_add(self.offset.into()) / 4)
    }

    #[inline(always)]
    fn values(&self, registers: &Registers, half: usize, cpu: Cpu) -> Row {
        let readable = if self.fetches_inactive { u32::MAX } else { registers.exec_half(half) };
        cpu.keep(&registers.rows[row_of(self.data, half)], readable)
    }

    #[inline(always)]
    fn write(&self, registers: &mut Registers, half: usize, moved: &Row, cpu: Cpu) {
        let active = registers.exec_half(half);
        cpu.assign(&mut registers.rows[row_of(self.result, half)], moved, active);
    }
}

/// `ds_bpermute`.
#[inline(always)]
pub fn pull(registers: &mut Registers, step: &Permute, cpu: Cpu) {
    if step.crosses_halves {
        let values = [step.values(registers, 0, cpu), step.values(registers, 1, cpu)];
        for half in 0..2 {
            let moved = cpu.permute_both([&values[0], &values[1]], &step.partners(registers, half));
            step.write(registers, half, &moved, cpu);
        }
        return;
    }
    let moved = cpu.permute(&step.values(registers, 0, cpu), &step.partners(registers, 0));
    step.write(registers, 0, &moved, cpu);
    if registers.size == WaveSize::Wave64 {
        let moved = cpu.permute(&step.values(registers, 1, cpu), &step.partners(registers, 1));
        step.write(registers, 1, &moved, cpu);
    }
}

/// `ds_permute`, in which the highest sender wins.
#[inline(always)]
pub fn push(registers: &mut Registers, step: &Permute, cpu: Cpu) {
    let mut moved = [Row::splat(0); 2];
    for half in 0..registers.size.halves() {
        let partners = step.partners(registers, half);
        for lane in set_bits(registers.exec_half(half)) {
            let partner = partners[lane] as usize;
            let reached = if step.crosses_halves { partner / LANES % 2 } else { half };
            moved[reached][partner % LANES] = registers.rows[row_of(step.data, half)][lane];
        }
    }
    for (half, moved) in moved.iter().enumerate().take(registers.size.halves()) {
        step.write(registers, half, moved, cpu);
    }
}
