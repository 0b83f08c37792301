//! The contract between compiled kernels and the driver: how a kernel is launched, and the memory of the device services.

mod family;
mod image;
mod messages;
mod services;

use serde::{Deserialize, Serialize};

pub use family::*;
pub use image::{AddressMode, ChannelKind, ImageHeader, Level};
pub(crate) use image::{Lookup, Shortcut};
pub use messages::{Argument, Assertion, Message, Messages};
pub use services::{DEVICE_STATE_SIZE, Fault, FaultKind, GRID_WORKSPACE_SIZE, HeapLayout, Services};

/// How to launch one compiled kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelAbi {
    /// The size of the kernel's one argument: a block with the explicit parameters, then the hidden ones.
    pub argument_size: u32,
    /// The hidden arguments that this kernel reads.
    pub hidden: Vec<HiddenArgument>,
    /// The bytes of `.shared` variables that the PTX declares. The code object may use a little more.
    pub static_shared_size: u32,
    /// The bytes of `.local` variables that the PTX declares, for each thread.
    pub local_size: u32,
    /// Whether the code is only right for blocks whose size along x is a multiple of 32.
    /// Others need [`crate::Options::any_block_shape`].
    pub needs_whole_rows: bool,
    /// The same for blocks whose threads are a multiple of 64.
    pub needs_whole_waves: bool,
    /// What the atomics may update that would be lost in the host's memory.
    /// If any of it is the host's, the launch needs [`crate::Options::host_atomics`].
    pub atomic_targets: AtomicTargets,
    /// Whether the kernel recurses or uses `alloca`, and so depends on [`crate::Options::stack_limit`].
    pub uses_stack: bool,
    /// Whether it calls `printf` or `assert`, and so needs [`Services::set_messages`].
    pub writes_messages: bool,
    /// Whether it calls `malloc` or `free`, and so needs [`Services::set_heap`].
    pub uses_heap: bool,
}

impl KernelAbi {
    /// Whether it calls CUDA's device runtime, and so may launch kernels.
    pub fn has_family(&self) -> bool {
        self.hidden.iter().any(|hidden| hidden.kind == Hidden::Family)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HiddenArgument {
    pub kind: Hidden,
    pub offset: u32,
}

/// A value that the driver adds to the arguments of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hidden {
    /// `u64`: the address of the module's device block.
    DeviceBlock,
    /// `u64`: the address of the module's managed block.
    ManagedBlock,
    /// `u64`: the address of the context's [`Services`].
    Services,
    /// `u64`: in a cooperative launch, the address of [`GRID_WORKSPACE_SIZE`] zero bytes that no other running
    /// launch has. Otherwise 0.
    GridWorkspace,
    /// `u64`: a number that differs between the launches of a context.
    GridId,
    /// `[u32; 3]`: the size of CUDA's whole grid, in blocks.
    GridSize,
    /// `[u32; 3]`: the size of CUDA's block, in threads.
    BlockSize,
    /// `[u32; 3]`: the index of this dispatch's first block, if [`crate::Options::splits_grid`] is set.
    BlockOffset,
    /// `u32`: the bytes of dynamic shared memory that the program asked for.
    DynamicSharedSize,
    /// `u32`: how many multiprocessors the device has.
    MultiprocessorCount,
    /// `u64`: the address of [`MULTIPROCESSOR_TABLE_SIZE`] bytes of the device's memory, which were zero at first.
    /// Kernels number the multiprocessors there.
    MultiprocessorTable,
    /// `u64`: the address of [`SharedOverflow::pool_size`] bytes of the device's memory, which were zero at first.
    OverflowPool,
    /// `u64`: the address of a [`Mailbox`], with the grid's number above [`FAMILY_ADDRESS_BITS`].
    Family,
}

impl Hidden {
    pub fn size(self) -> u32 {
        match self {
            Self::DeviceBlock | Self::ManagedBlock | Self::Services | Self::GridWorkspace | Self::GridId => 8,
            Self::MultiprocessorTable | Self::OverflowPool | Self::Family => 8,
            Self::GridSize | Self::BlockSize | Self::BlockOffset => 12,
            Self::DynamicSharedSize | Self::MultiprocessorCount => 4,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AtomicTargets {
    /// The device's own memory, and the allocations that the parameters at these offsets point to.
    Parameters(Vec<u32>),
    Anything,
}

/// The bytes of [`Hidden::MultiprocessorTable`]: a word for each of 4,096 places in the hardware, and one for each number.
pub const MULTIPROCESSOR_TABLE_SIZE: usize = 2 * 4 * 4096;

/// Shared memory from the address `border` on lies in global memory, in a slot that a block takes while it runs.
/// The launch must give each block exactly `border` bytes of the GPU's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedOverflow {
    pub border: u32,
    /// A multiple of 256.
    pub slot_size: u32,
}

impl SharedOverflow {
    /// The pool starts with a word for each slot, which says whether it is taken.
    pub(crate) const FLAGS_SIZE: u32 = 16 << 10;
    /// Such a block has all the shared memory of a compute unit, and a multiprocessor has at most two of those.
    pub(crate) const SLOTS_PER_MULTIPROCESSOR: u32 = 2;

    /// The bytes of [`Hidden::OverflowPool`].
    pub fn pool_size(self, multiprocessors: u32) -> usize {
        Self::FLAGS_SIZE as usize
            + (Self::SLOTS_PER_MULTIPROCESSOR * multiprocessors) as usize * self.slot_size as usize
    }
}
