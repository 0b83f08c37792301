//! Memory instructions.
//!
//! Most plain loads and stores go the [`quick`] way. Any other vector one takes four steps for each half of the wave: compute the lanes' addresses, check them
//! and turn them into host addresses, move the data, and write what was read to the active lanes.

mod buffer;
mod check;
mod flat;
mod formatted;
mod image;
mod lds;
mod quick;
mod ray;
mod scalar;
mod transfer;
mod watch;

use isa::bits::Word;
use isa::decode::memory::Address;
use isa::host::Cpu;
use isa::meaning::memory::{Action, Part};
use isa::registers::{FIRST_TTMP, LANES, Registers, Row, row_of};

use super::{Executor, Result};
use crate::lower::memory::{LOADED, MemoryStep, Request, STAGED};

/// An address for each lane.
type Addresses = [u64; LANES];

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn memory(&mut self, step: &MemoryStep) -> Result<()> {
        let cpu = self.cpu;
        outlined!(cpu, self.memory_on(step, cpu))
    }

    #[inline(always)]
    fn memory_on(&mut self, step: &MemoryStep, cpu: Cpu) -> Result<()> {
        let MemoryStep { instruction, requests: [request, _], .. } = step;
        let active = self.wave.registers.exec_half(request.half);
        match &instruction.address {
            Address::Lds(address) if let Action::Count(change) = request.action => {
                return self.count_lanes(request, instruction, address, change);
            }
            _ if active == 0 => return Ok(()),
            Address::Flat(address) => self.flat(step, address, active)?,
            Address::Lds(address) => self.lds(step, address, active)?,
            Address::Buffer(address) => outlined!(cpu, self.buffer(request, address, active, cpu))?,
            Address::Image(address) if let Action::IntersectRay { pointer_words } = request.action => {
                self.intersect_rays(request, address, pointer_words, active)?;
            }
            Address::Image(address) => self.image(request, address, active)?,
            Address::None | Address::Scalar(_) => {}
        }
        if let Some(result) = instruction.result {
            let first = row_of(result.first, request.half);
            commit(&mut self.wave.registers, first, result.count.into(), step, active, cpu);
        } else if let Action::LoadToLds(data) = instruction.action {
            self.forward_to_lds(step, data, active)?;
        }
        Ok(())
    }
}

/// Writes what was read to the active lanes of `count` rows.
#[inline(always)]
fn commit(registers: &mut Registers, first: usize, count: usize, step: &MemoryStep, active: u32, cpu: Cpu) {
    let part = step.part;
    if part != Part::Whole {
        let old = if step.clears_rest { Row::splat(0) } else { registers.rows[first + count - 1] };
        let new = &mut registers.rows[LOADED + count - 1];
        for lane in 0..LANES {
            new[lane] = if part == Part::Low {
                old[lane] & !0xffff | new[lane] & 0xffff
            } else {
                old[lane] & 0xffff | new[lane] << 16
            };
        }
    }
    for word in 0..count {
        let loaded = registers.rows[LOADED + word];
        cpu.assign(&mut registers.rows[first + word], &loaded, active);
    }
}

/// Makes the lanes that a request leaves out read 0.
#[inline(always)]
fn clear_loaded(registers: &mut Registers, request: &Request) {
    registers.rows[request.loaded..][..request.size().div_ceil(4) as usize].fill(Row::splat(0));
}

/// The words of a descriptor in scalar registers.
fn descriptor_words<const WORDS: usize>(registers: &Registers, first: u8) -> [Word; WORDS] {
    std::array::from_fn(|word| Word(if first < FIRST_TTMP { registers.scalar(first + word as u8) } else { 0 }))
}
