//! The forms of a kernel. Each is compiled when a launch first needs it.

use ptx::abi::SharedOverflow;
use ptx::{KernelInfo, Outline};

use crate::Kernel;

/// The bytes of PTX from which a kernel is likely to need many registers.
const LONG: usize = 128 << 10;

/// Whether a kernel takes a second or more to compile, which is too long for a mere question about it.
pub fn is_heavy(outline: &Outline) -> bool {
    outline.instructions >= 12_000
}

/// The default is the general form, which suits most launches. [`ptx::Options`] explains the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// For blocks of at most [`Self::SMALL_BLOCK`] threads.
    pub small_blocks: bool,
    /// For larger ones, if the general form is not: see [`Self::starts_small`].
    pub large_blocks: bool,
    pub splits_grid: bool,
    pub any_block_shape: bool,
    pub host_atomics: bool,
    /// If it is more than the default.
    pub stack_limit: Option<u32>,
    pub shared_overflow: Option<SharedOverflow>,
}

impl Variant {
    /// In a block of this size each thread can have CUDA's 255 registers, on every target.
    pub const SMALL_BLOCK: u32 = 512;

    /// Whether a kernel's general form is that for small blocks. A long one would mostly spill in the other, and be
    /// compiled twice.
    #[inline(always)]
    pub fn starts_small(kernel: &KernelInfo) -> bool {
        let is_large = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul) > Self::SMALL_BLOCK;
        kernel.length >= LONG && kernel.required_threads.is_none() && kernel.max_threads.is_none_or(is_large)
    }

    /// Every launch asks, so it takes no call.
    #[inline(always)]
    pub fn is_general(&self) -> bool {
        let Self {
            small_blocks,
            large_blocks,
            splits_grid,
            any_block_shape,
            host_atomics,
            stack_limit,
            shared_overflow,
        } = self;
        !(small_blocks
            | large_blocks
            | splits_grid
            | any_block_shape
            | host_atomics
            | stack_limit.is_some()
            | shared_overflow.is_some())
    }

    pub fn options(self, general: &ptx::Options, kernel: &KernelInfo) -> ptx::Options {
        let mut options = general.clone();
        let is_small = self.small_blocks || Self::starts_small(kernel) && !self.large_blocks;
        options.max_threads = is_small.then_some(Self::SMALL_BLOCK);
        options.splits_grid = self.splits_grid;
        options.any_block_shape = self.any_block_shape;
        options.host_atomics = self.host_atomics;
        options.stack_limit = self.stack_limit.unwrap_or(ptx::Options::DEFAULT_STACK_LIMIT);
        options.shared_overflow = self.shared_overflow;
        options
    }
}

impl Kernel {
    /// Whether it spills registers that it could keep with [`Variant::small_blocks`].
    pub fn gains_from_small_blocks(&self) -> bool {
        self.resources.spilled_vgprs > 0 && self.resources.max_workgroup_size > Variant::SMALL_BLOCK
    }
}
