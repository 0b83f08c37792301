//! Scalar loads.

use isa::bits::sign_extend;
use isa::resource::Buffer;

use super::descriptor_words;
use crate::execute::{Executor, Result};
use crate::lower::memory::ScalarLoad;
use crate::{FaultKind, MemoryAccess, Operation, Space};

impl Executor<'_, '_> {
    #[inline(always)]
    pub(crate) fn load_scalars(&mut self, step: &ScalarLoad) -> Result<()> {
        let ScalarLoad { pc, target, data, .. } = *step;
        let registers = &mut self.wave.registers;
        let offset = registers.read(step.offset).wrapping_add_signed(step.immediate.into());
        // Hardware ignores the low bits of the address.
        let (mut size, aligned) = (u64::from(data.bytes), !(u64::from(data.bytes.min(4)) - 1));
        let start = if step.is_buffer {
            // Words past the end of the buffer read 0.
            let buffer = Buffer::read(self.target.machine.family(), descriptor_words(registers, step.base.slots.low));
            (0..data.bytes.div_ceil(4)).for_each(|word| registers.set_scalar(target + word, 0));
            size = size.min(buffer.scalar_size().saturating_sub(offset & aligned).next_multiple_of(size.min(4)));
            (buffer.base & aligned).wrapping_add(offset & aligned)
        } else {
            registers.read(step.base).wrapping_add(offset)
        };

        let address = start & aligned;
        let pointer = match self.view.find_for(pc as usize / 4, address) {
            _ if size == 0 => return Ok(()),
            Some(found) if found.maps(address, size) && !self.is_watched => found.host_address(address),
            _ => self.examine_scalar_load(
                pc,
                start,
                MemoryAccess { space: Space::Global, operation: Operation::Read, address, size: size as u32 },
            )?,
        };
        for word in 0..size.div_ceil(4) as u8 {
            // SAFETY: the word is aligned and mapped, and the pinned view keeps it so.
            let mut value = unsafe { ((pointer & !3) as *const u32).add(word.into()).read_volatile() };
            if size < 4 {
                let (narrow, bits) = (u64::from(value >> (8 * (pointer & 3))), 8 * size as u32);
                value =
                    if data.is_signed { sign_extend(narrow, bits) as u32 } else { narrow as u32 & ((1 << bits) - 1) };
            }
            self.wave.registers.set_scalar(target + word, value);
        }
        Ok(())
    }

    /// Gives the host's address of the access, which `start` was rounded down to.
    #[inline(never)]
    fn examine_scalar_load(&mut self, pc: u64, start: u64, access: MemoryAccess) -> Result<u64> {
        let allocation = self.allocation_for(access).map_err(|kind| self.fault(kind, pc))?;
        let (size, item) = (u64::from(access.size), self.item(self.wave.registers.first_lane()));
        if self.common.records.is_some() {
            if start != access.address {
                self.findings.report(
                    FaultKind::Misaligned { access: MemoryAccess { address: start, ..access } },
                    pc,
                    item,
                );
            }
            // Compilers round a size up to that of a load where the alignment makes that safe.
            let needed = match size {
                ..=4 => 1,
                _ if size.is_power_of_two() && start.is_multiple_of(size.min(16)) => size / 2 + 1,
                _ => size,
            };
            if access.address - allocation.base + needed > allocation.size {
                self.findings.report(FaultKind::OutOfBounds { access, nearest: Some(allocation) }, pc, item);
            } else if self.is_fresh(&allocation, access) {
                self.findings.report(FaultKind::Uninitialized { access }, pc, item);
            }
        }
        Ok(allocation.host_address(access.address))
    }
}
