//! The forms of a kernel. Each is compiled when a launch first needs it.

use crate::Kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    General,
    /// For blocks of at most [`Self::SMALL_BLOCK`] threads.
    SmallBlocks,
    /// For a grid that is too long for one dispatch.
    SplitGrid,
}

impl Variant {
    pub const COUNT: usize = 3;
    /// In a block of this size each thread can have CUDA's 255 registers, on every target.
    pub const SMALL_BLOCK: u32 = 512;

    pub fn options(self, general: &ptx::Options) -> ptx::Options {
        let mut options = general.clone();
        match self {
            Self::General => {}
            Self::SmallBlocks => options.max_threads = Some(Self::SMALL_BLOCK),
            Self::SplitGrid => options.splits_grid = true,
        }
        options
    }
}

impl Kernel {
    /// Whether it spills registers that it could keep as [`Variant::SmallBlocks`].
    pub fn gains_from_small_blocks(&self) -> bool {
        let allowed = self.abi.mapping.max_threads().min(self.resources.max_workgroup_size);
        self.resources.spilled_vgprs > 0 && allowed > Variant::SMALL_BLOCK
    }
}
