//! Flat, global and scratch instructions.

use super::transfer::join;
use super::{Addresses, Request};
use crate::decode::memory::{FlatAddress, Memory};
use crate::decode::operand::{Operand, Vgprs};
use crate::execute::{Executor, Result, WaveFault};
use crate::isa::Format;
use crate::isa::memory::Addressing;
use crate::lanes::Type;
use crate::lower::scalar_input;
use crate::registers::{LANES, Registers, for_lanes, mask_where, row_of, set_bits};
use crate::{FaultKind, LDS_APERTURE, SCRATCH_APERTURE, Space};

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn flat(
        &mut self,
        request: &Request,
        instruction: &Memory,
        address: &FlatAddress,
        active: u32,
    ) -> Result<()> {
        let mut addresses = addresses_of(&self.wave.registers, instruction, address, request.half);
        let mut space = Space::Global;
        if address.segment == Format::Scratch {
            addresses.iter_mut().for_each(|address| *address &= 0xffff_ffff);
            space = Space::Scratch;
        } else if address.segment == Format::Flat {
            // The base alone decides the aperture, before the offset is added.
            let within = |aperture: u64| {
                active
                    & mask_where(|lane| {
                        addresses[lane].wrapping_sub(address.offset as u64) >> 32 == aperture >> 32
                    })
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
        if let Some(index) = set_bits(in_lds)
            .find(|&lane| offsets[lane] + request.size() > self.lds.allocated_size())
        {
            let kind = FaultKind::OutOfBounds {
                access: request.access(Space::Lds, offsets[index]),
                nearest: None,
            };
            return Err(Box::new(WaveFault {
                kind,
                pc: request.pc,
                lane: request.half * LANES + index,
            }));
        }
        self.access_slowly(request, Space::Lds, offsets, in_lds)?;
        self.access_slowly(request, Space::Scratch, offsets, in_scratch)?;
        self.access_slowly(request, Space::Global, *addresses, in_global)
    }
}

#[inline(always)]
fn addresses_of(
    registers: &Registers,
    instruction: &Memory,
    address: &FlatAddress,
    half: usize,
) -> Addresses {
    let of = if address.segment == Format::Scratch { Type::I32 } else { Type::U64 };
    let base = address
        .sgpr
        .map_or(0, |code| registers.read(scalar_input(Operand::Sgpr(code), of, registers.size)));
    let base = base.wrapping_add_signed(address.offset.into());
    match address.vgprs {
        Some(Vgprs { first, count: 2 }) => {
            let (low, high) =
                (&registers.rows[row_of(first, half)], &registers.rows[row_of(first, half) + 1]);
            for_lanes(|lane| base.wrapping_add(join(low[lane], high[lane])))
        }
        Some(Vgprs { first, .. }) => {
            let row = &registers.rows[row_of(first, half)];
            for_lanes(|lane| base.wrapping_add(row[lane].into()))
        }
        None if instruction.opcode.addressing == Addressing::LaneId => {
            for_lanes(|lane| base.wrapping_add(4 * (half * LANES + lane) as u64))
        }
        None => [base; LANES],
    }
}
