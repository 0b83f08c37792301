//! How many blocks of a kernel a multiprocessor runs at once.
//!
//! A heavy kernel is not compiled for the answer. It gets the least that any code for it allows, which is mostly what its code
//! does allow, since such kernels take all the registers that they may. So an answer never depends on what the cache holds.

use cache::Variant;
use ptx::WaveSize;

use super::kernel::KernelView;
use super::program::Code;
use crate::base::limits::MAX_BLOCKS_PER_MULTIPROCESSOR;
use crate::prelude::*;

impl KernelView<'_> {
    /// It is 0 for a block that cannot be launched.
    pub fn occupancy(self, threads: u32, dynamic_shared: usize) -> Result<u32> {
        let outline = self.outline()?;
        if threads > self.max_threads() || dynamic_shared > self.max_dynamic_shared(outline.static_shared_size) as usize
        {
            return Ok(0);
        }
        if !cache::is_heavy(&outline) {
            return self.occupancy_of(self.code_for(threads)?, threads, dynamic_shared as u32);
        }
        let wave = if self.device.options.wave_size() == WaveSize::Wave64 { 64 } else { 32 };
        let by_registers = self.fewest_resident_threads(threads) / wave / threads.div_ceil(wave);
        Ok(self.within_limits(
            by_registers,
            threads.next_multiple_of(wave),
            outline.most_shared_size + dynamic_shared as u32,
        ))
    }

    /// That of some code of the kernel's, for a block that it can be launched with.
    pub fn occupancy_of(self, code: &Code, threads: u32, dynamic_shared: u32) -> Result<u32> {
        let threads_of_waves = threads.next_multiple_of(code.resources.wave_size);
        Ok(self.within_limits(code.hip.occupancy(threads, 0)?, threads_of_waves, code.resources.lds + dynamic_shared))
    }

    /// The most shared memory that a block takes before its dynamic part, as [`Self::occupancy`] counts it.
    pub fn fixed_shared_size(self) -> Result<u32> {
        let outline = self.outline()?;
        Ok(if cache::is_heavy(&outline) { outline.most_shared_size } else { self.code()?.resources.lds })
    }

    /// The registers hold the largest block that the code is compiled for. And they hold so many threads that have all
    /// the registers which code can name: 256 of the 1,024 that an RDNA lane has at least, or all 512 on CDNA.
    fn fewest_resident_threads(self, threads: u32) -> u32 {
        let largest_variant = if threads <= Variant::SMALL_BLOCK { Variant::SMALL_BLOCK } else { u32::MAX };
        let required = self.info().required_threads.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        let largest_block = required.unwrap_or(u32::MAX).min(self.max_threads()).min(largest_variant);
        if self.device.is_instinct() {
            return largest_block.max(256);
        }
        // HIP 6 counts two of a multiprocessor's four SIMDs, and refuses a cooperative launch by that.
        largest_block.max(512) / if self.device.system.runtime.version.0 < 7 { 2 } else { 1 }
    }

    fn within_limits(self, by_registers: u32, threads: u32, shared: u32) -> u32 {
        let device = self.device;
        let shared = shared.next_multiple_of(device.shared_memory_unit());
        let by_shared = device.shared_memory / shared.clamp(1, device.shared_memory);
        let by_threads = device.threads_per_multiprocessor / threads;
        by_registers.max(1).min(by_threads).min(by_shared).min(MAX_BLOCKS_PER_MULTIPROCESSOR)
    }
}
