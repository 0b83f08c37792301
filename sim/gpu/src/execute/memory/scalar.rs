//! Scalar loads.

use super::buffer::Descriptor;
use crate::execute::{Executor, Result};
use crate::lower::memory::ScalarLoad;
use crate::{FaultKind, MemoryAccess, Operation, Space};

impl Executor<'_, '_> {
    #[inline(always)]
    pub(crate) fn load_scalars(&mut self, step: &ScalarLoad) -> Result<()> {
        let ScalarLoad { pc, target, mut words, .. } = *step;
        let registers = &mut self.wave.registers;
        let offset = registers.read(step.offset).wrapping_add_signed(step.immediate);
        let start = if step.is_buffer {
            // Words past the end of the buffer read 0.
            let buffer = Descriptor::read(registers, step.base.slots.low);
            (0..words).for_each(|word| registers.set_scalar(target + word, 0));
            words = buffer.scalar_size().saturating_sub(offset & !3).div_ceil(4).min(words.into()) as u8;
            (buffer.base & !3).wrapping_add(offset & !3)
        } else {
            registers.read(step.base).wrapping_add(offset)
        };

        let (aligned, size) = (start & !3, 4 * u64::from(words));
        let is_mapped = self.view.find(aligned).is_some_and(|allocation| allocation.maps(aligned, size));
        if size > 0 && (!is_mapped || self.findings.is_some()) {
            self.examine_scalar_load(pc, start, size)?;
        }
        for word in 0..words {
            // SAFETY: the word is aligned and mapped, and the pinned view keeps it so.
            let value = unsafe { (aligned as *const u32).add(word.into()).read_volatile() };
            self.wave.registers.set_scalar(target + word, value);
        }
        Ok(())
    }

    #[inline(never)]
    fn examine_scalar_load(&mut self, pc: u64, start: u64, size: u64) -> Result<()> {
        let access =
            MemoryAccess { space: Space::Global, operation: Operation::Read, address: start & !3, size: size as u32 };
        let allocation = self.allocation_for(access).map_err(|kind| self.fault(kind, pc))?;
        let Some(findings) = self.findings.as_deref_mut() else { return Ok(()) };
        let item = self.wave.index * self.wave.registers.size.lanes() + self.wave.registers.first_lane();
        if start != access.address {
            findings.report(FaultKind::Misaligned { access: MemoryAccess { address: start, ..access } }, pc, item);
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
