//! Memory instructions.
//!
//! Each takes the same four steps for each half of the wave: compute the lanes' addresses, check them
//! and turn them into host addresses, move the data, and write what was read to the active lanes.

mod buffer;
mod check;
mod flat;
mod formatted;
mod lds;
mod scalar;
mod transfer;

use super::{Executor, Result};
use crate::decode::memory::{Address, Memory};
use crate::decode::operand::Vgprs;
use crate::isa::memory::{Action, Data, Part};
use crate::lower::Located;
use crate::registers::{LANES, Registers, Row, row_of};
use crate::{MemoryAccess, Operation, Space};

/// An address for each lane.
type Addresses = [u64; LANES];

/// The temporary rows that take what is read, and those that hold converted data to store.
const LOADED: usize = 0;
const STAGED: usize = 4;

/// One access by each lane of one half of the wave.
#[derive(Clone, Copy)]
struct Request {
    pc: u64,
    half: usize,
    /// A load, a store or an atomic.
    action: Action,
    /// The first rows of the data operands, and of where what is read goes.
    data: [usize; 2],
    loaded: usize,
    /// Whether it reads memory that others may be changing.
    is_poll: bool,
}

impl Request {
    #[inline(always)]
    fn size(&self) -> u64 {
        match self.action {
            Action::Load(Data { bytes, .. }) | Action::Store(Data { bytes, .. }) => bytes.into(),
            Action::Atomic(atomic) => atomic.bytes.into(),
            _ => 0,
        }
    }

    #[inline(always)]
    fn operation(&self) -> Operation {
        match self.action {
            Action::Load(_) => Operation::Read,
            Action::Store(_) => Operation::Write,
            _ => Operation::Atomic,
        }
    }

    fn access(&self, space: Space, address: u64) -> MemoryAccess {
        MemoryAccess { space, operation: self.operation(), address, size: self.size() as u32 }
    }
}

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn memory(&mut self, step: &Located<Memory>) -> Result<()> {
        let Located { pc, item: instruction } = step;
        if let Address::Scalar(address) = &instruction.address {
            return self.load_scalars(*pc, instruction.opcode, address);
        }
        if let (Action::Count(change), Address::Lds(address)) =
            (instruction.opcode.action, &instruction.address)
        {
            return self.count_lanes(*pc, instruction, address, change);
        }
        for half in 0..self.wave.registers.size.halves() {
            let active = self.wave.registers.exec_half(half);
            if active == 0 {
                continue;
            }
            let request = request_for(*pc, instruction, half);
            match &instruction.address {
                Address::Flat(address) => self.flat(&request, instruction, address, active)?,
                Address::Lds(address) => self.lds(&request, instruction, address, active)?,
                Address::Buffer(address) => self.buffer(&request, address, active)?,
                Address::Image(address) => self.image(&request, instruction, address, active)?,
                Address::None | Address::Scalar(_) => {}
            }
            if let Some(result) = instruction.result {
                commit(&mut self.wave.registers, result, part_of(instruction), half, active);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn request_for(pc: u64, instruction: &Memory, half: usize) -> Request {
    let action = instruction.opcode.action;
    let row = |data: Option<Vgprs>| data.map(|data| row_of(data.first, half));
    let first = row(instruction.data[0]).unwrap_or(STAGED);
    // Outside the LDS, an atomic's second operand follows its first.
    let words = if let Action::Atomic(atomic) = action { usize::from(atomic.bytes / 4) } else { 0 };
    let second = row(instruction.data[1]).unwrap_or(first + words);
    let is_poll = instruction.result.is_some() && (instruction.cache.glc || words > 0);
    Request { pc, half, action, data: [first, second], loaded: LOADED, is_poll }
}

/// The part of its last register that an instruction fills.
#[inline(always)]
fn part_of(instruction: &Memory) -> Part {
    match (instruction.opcode.action, &instruction.address) {
        (_, Address::Image(image)) if image.has_short_data && image.mask.count_ones() % 2 == 1 => {
            Part::Low
        }
        (Action::Load(data), _) => data.part,
        (Action::LoadFormatted(count, part), _) if count % 2 == 1 => part,
        _ => Part::Whole,
    }
}

/// Writes what was read to the active lanes of `result`.
#[inline(always)]
fn commit(registers: &mut Registers, result: Vgprs, part: Part, half: usize, active: u32) {
    let (first, count) = (row_of(result.first, half), usize::from(result.count));
    if part != Part::Whole {
        let (old, new) =
            (registers.rows[first + count - 1], &mut registers.rows[LOADED + count - 1]);
        for lane in 0..LANES {
            new[lane] = if part == Part::Low {
                old[lane] & !0xffff | new[lane] & 0xffff
            } else {
                old[lane] & 0xffff | new[lane] << 16
            };
        }
    }
    for word in 0..count {
        registers.copy_row(LOADED + word, first + word, active);
    }
}

/// Makes the lanes that a request leaves out read 0.
#[inline(always)]
fn clear_loaded(registers: &mut Registers, request: &Request) {
    registers.rows[request.loaded..][..request.size().div_ceil(4) as usize].fill(Row::splat(0));
}
