//! Scalar loads.

use super::buffer::Descriptor;
use crate::decode::memory::ScalarAddress;
use crate::decode::operand::Operand;
use crate::execute::{Executor, Result};
use crate::isa::memory::{Action, Addressing, MemoryOpcode};
use crate::lanes::Type;
use crate::lower::scalar_input;
use crate::{FaultKind, MemoryAccess, Operation, Space};

impl Executor<'_, '_> {
    #[inline(always)]
    pub(super) fn load_scalars(
        &mut self,
        pc: u64,
        opcode: &MemoryOpcode,
        address: &ScalarAddress,
    ) -> Result<()> {
        let Action::Load(data) = opcode.action else { return Ok(()) };
        let registers = &mut self.wave.registers;
        let read = |code, of| registers.read(scalar_input(Operand::Sgpr(code), of, registers.size));
        let offset =
            read(address.offset_register, Type::I32).wrapping_add_signed(address.offset.into());
        let mut words = data.bytes / 4;
        let start = if opcode.addressing == Addressing::Buffer {
            // Words past the end of the buffer read 0.
            let buffer = Descriptor::read(registers, address.base);
            (0..words).for_each(|word| registers.set_scalar(address.target + word, 0));
            words = buffer.scalar_size().saturating_sub(offset & !3).div_ceil(4).min(words.into())
                as u8;
            (buffer.base & !3).wrapping_add(offset & !3)
        } else {
            read(address.base, Type::U64).wrapping_add(offset)
        };

        let (aligned, size) = (start & !3, 4 * u64::from(words));
        let is_mapped =
            self.view.find(aligned).is_some_and(|allocation| allocation.maps(aligned, size));
        if size > 0 && (!is_mapped || self.findings.is_some()) {
            self.examine_scalar_load(pc, start, size)?;
        }
        for word in 0..words {
            // SAFETY: the word is aligned and mapped, and the pinned view keeps it so.
            let value = unsafe { (aligned as *const u32).add(word.into()).read_volatile() };
            self.wave.registers.set_scalar(address.target + word, value);
        }
        Ok(())
    }

    #[inline(never)]
    fn examine_scalar_load(&mut self, pc: u64, start: u64, size: u64) -> Result<()> {
        let access = MemoryAccess {
            space: Space::Global,
            operation: Operation::Read,
            address: start & !3,
            size: size as u32,
        };
        let allocation = self.allocation_for(access).map_err(|kind| self.fault(kind, pc))?;
        let Some(findings) = self.findings.as_deref_mut() else { return Ok(()) };
        let item =
            self.wave.index * self.wave.registers.size.lanes() + self.wave.registers.first_lane();
        if start != access.address {
            findings.report(
                FaultKind::Misaligned { access: MemoryAccess { address: start, ..access } },
                pc,
                item,
            );
        }
        // There are only loads of 2^n words, so compilers round a size up where the alignment makes that safe.
        let needed = if size == 4 {
            1
        } else if start.is_multiple_of(size.min(16)) {
            size / 2 + 1
        } else {
            size
        };
        if access.address - allocation.base + needed > allocation.size {
            findings.report(FaultKind::OutOfBounds { access, nearest: Some(allocation) }, pc, item);
        }
        Ok(())
    }
}
