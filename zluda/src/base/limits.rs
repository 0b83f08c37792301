//! The limits of a launch, which are those of compute capability 8.6.

use config::ComputeCapability;

pub const WARP_SIZE: u32 = 32;
pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// The shared memory that a block may have without opting in.
pub const DEFAULT_SHARED_LIMIT: u32 = 48 << 10;

pub const MAX_BLOCKS_PER_MULTIPROCESSOR: u32 = 32;

/// The shared memory that NVIDIA's GPUs of a capability let a block opt in to.
pub fn shared_memory_of(capability: ComputeCapability) -> u32 {
    let kibibytes = match (capability.major, capability.minor) {
        (..7, _) => 48,
        (7, 5) => 64,
        (7, _) => 96,
        (8, 0 | 7) => 163,
        (9..=11, _) => 227,
        _ => 99,
    };
    kibibytes << 10
}
