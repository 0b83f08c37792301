//! LDS instructions.

use isa::decode::memory::{Address, LdsAddress, Memory};
use isa::meaning::memory::{ADD, Action, Addressing, Atomic, Class, Data, Part, Returns};
use isa::registers::{LANES, M0, Row, for_lanes, row_of, set_bits};

use super::{LOADED, Request, STAGED};
use crate::Space;
use crate::execute::{Executor, Result};
use crate::lower::memory::MemoryStep;

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn lds(&mut self, step: &MemoryStep, address: &LdsAddress, active: u32) -> Result<()> {
        let (registers, request) = (&self.wave.registers, &step.requests[0]);
        let offset = u32::from(address.offset);
        let bases = match address.vgpr {
            Some(vgpr) => registers.rows[row_of(vgpr.first, request.half)],
            None => Row(for_lanes(|lane| (registers.scalar(M0) & 0xffff) + 4 * (request.half * LANES + lane) as u32)),
        };
        let (offsets, count) = match step.instruction.opcode.addressing {
            Addressing::TwoOffsets(stride) => {
                let unit = stride * step.requests[0].size() as u32;
                ([(offset & 0xff) * unit, (offset >> 8) * unit], 2)
            }
            _ => ([offset, 0], 1),
        };
        for (request, &offset) in step.requests.iter().zip(&offsets[..count]) {
            self.access(request, Space::Lds, &mut for_lanes(|lane| bases[lane].wrapping_add(offset).into()), active)?;
        }
        Ok(())
    }

    /// Stores what a load has read in the LDS, each lane after the one before.
    #[inline(never)]
    pub(super) fn forward_to_lds(&mut self, step: &MemoryStep, data: Data, active: u32) -> Result<()> {
        let offset = match &step.instruction.address {
            Address::Flat(address) => address.offset as u32,
            Address::Buffer(address) => address.offset,
            _ => 0,
        };
        let (start, request) = ((self.wave.registers.scalar(M0) & 0x3_ffff).wrapping_add(offset), step.requests[0]);
        let data = Data { bytes: data.bytes.max(4), is_signed: false, part: Part::Whole };
        let stride = usize::from(data.bytes.next_power_of_two());
        let mut addresses = for_lanes(|lane| u64::from(start) + (stride * (request.half * LANES + lane)) as u64);
        self.access(
            &Request { action: Action::Store(data), data: [LOADED; 2], ..request },
            Space::Lds,
            &mut addresses,
            active,
        )
    }

    /// `ds_append` and `ds_consume`: one update for the whole wave, whose old value all lanes get.
    #[inline(never)]
    pub(super) fn count_lanes(
        &mut self,
        request: &Request,
        instruction: &Memory,
        address: &LdsAddress,
        change: i32,
    ) -> Result<()> {
        let registers = &mut self.wave.registers;
        let (active, first) = (registers.exec(), registers.first_lane());
        let Some(result) = instruction.result.filter(|_| active != 0) else { return Ok(()) };
        registers.rows[STAGED] = Row::splat((change * active.count_ones() as i32) as u32);
        let counter = u64::from(registers.scalar(M0) & 0xffff) + u64::from(address.offset);

        let action =
            Action::Atomic(Atomic { bytes: 4, operands: 1, returns: Returns::Always, class: Class::Add, update: ADD });
        let request = Request { half: first / LANES, action, data: [STAGED; 2], is_poll: false, ..*request };
        self.access(&request, Space::Lds, &mut [counter; LANES], 1 << (first % LANES))?;
        let registers = &mut self.wave.registers;
        let old = registers.rows[LOADED][first % LANES];
        set_bits(active).for_each(|lane| registers.set_lane(result.first, lane, old));
        Ok(())
    }
}
