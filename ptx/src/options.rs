//! What a kernel is compiled for. Everything here changes the code, so all of it belongs in a cache key.

use serde::{Deserialize, Serialize};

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
}

impl Options {
    /// The target's own wave size, with nothing added.
    pub fn new(target: Target) -> Self {
        Self { wave: target.wave(), target, line_info: false, sanitize: false, max_threads: None, splits_grid: false }
    }

    /// The size that the code will have.
    pub fn wave_size(&self) -> WaveSize {
        if self.target.wave() == WaveSize::Wave64 { WaveSize::Wave64 } else { self.wave }
    }
}
