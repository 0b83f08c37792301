//! The contract between compiled kernels and the driver: how a kernel is launched, and the memory of the device services.

mod image;
mod messages;
mod services;

use serde::{Deserialize, Serialize};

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
    pub mapping: ThreadMapping,
    /// Whether the kernel can recurse, so that its stack is as large as the context's stack limit.
    pub is_recursive: bool,
    /// Whether it calls `printf` or `assert`, and so needs [`Services::set_messages`].
    pub writes_messages: bool,
    /// Whether it calls `malloc` or `free`, and so needs [`Services::set_heap`].
    pub uses_heap: bool,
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
}

impl Hidden {
    pub fn size(self) -> u32 {
        match self {
            Self::DeviceBlock | Self::ManagedBlock | Self::Services | Self::GridWorkspace | Self::GridId => 8,
            Self::GridSize | Self::BlockSize | Self::BlockOffset => 12,
            Self::DynamicSharedSize => 4,
        }
    }
}

/// How the threads of a block become the work-items of a workgroup. Blocks and workgroups always correspond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ThreadMapping {
    /// The workgroup has the block's shape.
    Direct,
    /// Each warp has a wave of 64 to itself, because the warps of this kernel may wait for each other.
    WarpPerWave,
}

impl ThreadMapping {
    /// The most threads that a block can have.
    pub fn max_threads(self) -> u32 {
        match self {
            Self::Direct => 1024,
            Self::WarpPerWave => 512,
        }
    }

    /// The workgroup to launch for a block, or `None` if the block has more than [`Self::max_threads`].
    pub fn workgroup(self, block: [u32; 3]) -> Option<[u32; 3]> {
        let threads = block[0].checked_mul(block[1])?.checked_mul(block[2])?;
        (threads <= self.max_threads()).then(|| match self {
            Self::Direct => block,
            Self::WarpPerWave => [threads.div_ceil(32) * 64, 1, 1],
        })
    }
}
