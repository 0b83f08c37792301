//! Flat, global and scratch instructions.

use isa::apertures::{LDS_APERTURE, SCRATCH_APERTURE};
use isa::bits::join;
use isa::decode::memory::{FlatAddress, Segment};
use isa::decode::operand::Vgprs;
use isa::meaning::memory::Addressing;
use isa::registers::{LANES, Registers, Row, for_lanes, mask_where, row_of, set_bits};

use super::{Addresses, Request};
use crate::execute::{Executor, Result, WaveFault};
use crate::lower::memory::MemoryStep;
use crate::{FaultKind, Space};

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn flat(&mut self, step: &MemoryStep, address: &FlatAddress, active: u32) -> Result<()> {
        let (registers, request) = (&self.wave.registers, &step.requests[0]);
        let base = registers.read(step.base).wrapping_add_signed(address.offset.into());
        let (low, high) = vector_part(registers, step, address);
        let mut addresses = for_lanes(|lane| base.wrapping_add(join(low[lane], high[lane])));
        let mut space = Space::Global;
        if address.segment == Segment::Scratch {
            addresses.iter_mut().for_each(|address| *address &= 0xffff_ffff);
            space = Space::Scratch;
        } else if address.segment == Segment::Flat {
            // The base alone decides the aperture, before the offset is added.
            let within = |aperture: u64| {
                active & mask_where(|lane| addresses[lane].wrapping_sub(address.offset as u64) >> 32 == aperture >> 32)
            };
            let (in_lds, in_scratch) = (within(LDS_APERTURE), within(SCRATCH_APERTURE));
            if in_lds | in_scratch != 0 {
                return self.access_apertures(
                    request,
                    &addresses,
                    [in_lds, in_scratch, active & !in_lds & !in_scratch],
                );
            }
        }
        self.access(request, space, &mut addresses, active)
    }

    #[inline(never)]
    fn access_apertures(
        &mut self,
        request: &Request,
        addresses: &Addresses,
        [in_lds, in_scratch, in_global]: [u32; 3],
    ) -> Result<()> {
        let offsets = addresses.map(|address| address & 0xffff_ffff);
        // Unlike an LDS instruction, a flat one faults beyond the LDS.
        if let Some(index) =
            set_bits(in_lds).find(|&lane| offsets[lane] + request.size() > self.common.lds.allocated_size())
        {
            let kind = FaultKind::OutOfBounds { access: request.access(Space::Lds, offsets[index]), nearest: None };
            return Err(Box::new(WaveFault { kind, pc: request.pc, lane: request.half * LANES + index }));
        }
        self.access(request, Space::Lds, &mut offsets.clone(), in_lds)?;
        self.access(request, Space::Scratch, &mut offsets.clone(), in_scratch)?;
        self.access(request, Space::Global, &mut addresses.clone(), in_global)
    }
}

/// The low and high words of the part of the address that differs between lanes.
#[inline(always)]
fn vector_part(registers: &Registers, step: &MemoryStep, address: &FlatAddress) -> (Row, Row) {
    let (half, zero) = (step.requests[0].half, Row::splat(0));
    match address.vgprs {
        Some(Vgprs { first, count }) => {
            let row = row_of(first, half);
            (registers.rows[row], if count == 2 { registers.rows[row + 1] } else { zero })
        }
        None if step.instruction.opcode.addressing == Addressing::LaneId => {
            (Row(for_lanes(|lane| 4 * (half * LANES + lane) as u32)), zero)
        }
        None => (zero, zero),
    }
}
