//! What a kernel is compiled for. Everything here changes the code, so all of it belongs in a cache key.

use serde::{Deserialize, Serialize};

use crate::abi::SharedOverflow;
use crate::processor::{Target, WaveSize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// RDNA has both sizes and CDNA only 64. The back end must be given the same size.
    pub wave: WaveSize,
    /// Adds DWARF line tables: each instruction is at its PTX line, inlined at the line that `.loc` names.
    pub line_info: bool,
    /// For the software GPU's sanitizer: every access stays as it is written, and is aligned to its size or at fault.
    /// One that leaves its `.local` variable is moved far outside the thread's memory.
    pub sanitize: bool,
    /// No block will have more threads than this, so each may take more registers.
    pub max_threads: Option<u32>,
    /// A grid may be launched in parts along x, so the kernel reads [`crate::abi::Hidden::BlockOffset`].
    pub splits_grid: bool,
    /// Blocks may have any shape. Otherwise see [`crate::abi::KernelAbi::needs_whole_rows`].
    pub any_block_shape: bool,
    /// Atomics may update the host's memory. Otherwise see [`crate::abi::KernelAbi::atomic_targets`].
    pub host_atomics: bool,
    /// CUDA's limit on a thread's stack, in bytes. It matters if [`crate::abi::KernelAbi::uses_stack`] is set.
    pub stack_limit: u32,
    /// For a launch with more shared memory than the GPU has.
    pub shared_overflow: Option<SharedOverflow>,
}

impl Options {
    pub const DEFAULT_STACK_LIMIT: u32 = 1024;

    /// The target's own wave size, with nothing added.
    pub fn new(target: Target) -> Self {
        Self {
            wave: target.wave(),
            target,
            line_info: false,
            sanitize: false,
            max_threads: None,
            splits_grid: false,
            any_block_shape: false,
            host_atomics: false,
            stack_limit: Self::DEFAULT_STACK_LIMIT,
            shared_overflow: None,
        }
    }

    /// The largest [`Self::stack_limit`]: the scratch memory that a lane can have, less some for the kernel's own frame.
    pub fn max_stack_limit(&self) -> u32 {
        const KERNEL_FRAME: u32 = 8 << 10;
        let lanes = if self.wave_size() == WaveSize::Wave64 { 64 } else { 32 };
        let scratch = self.target.features().map_or(512 << 10, |features| features.wave_scratch / lanes);
        scratch.min(512 << 10).next_multiple_of(1024) - KERNEL_FRAME
    }

    /// The size that the code will have.
    pub fn wave_size(&self) -> WaveSize {
        if self.target.wave() == WaveSize::Wave64 { WaveSize::Wave64 } else { self.wave }
    }
}
