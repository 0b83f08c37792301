//! The software gfx1100: a decoder and an executor for AMD's RDNA3 compute instructions.
//!
//! Device addresses are host addresses. The owner of the memory announces each allocation to an
//! [`AddressSpace`], and a [`Gpu`] checks every access of a [`Dispatch`] against it. A loaded code
//! object is no more than its segments in that address space.

mod address_space;
mod bits;
mod code;
mod decode;
mod disassemble;
mod dispatch;
mod execute;
mod fault;
mod float;
mod format;
mod gpu;
mod host;
mod image;
mod isa;
mod lanes;
mod launch;
mod lower;
mod registers;
mod sanitizer;
mod storage;
mod view;
mod wave;
mod worker;
mod workgroup;

pub use address_space::{Access, AddressSpace, Allocation, MemoryKind, Overlap};
pub use disassemble::{Disassembly, disassemble};
pub use dispatch::{Alignment, Dispatch, Outcome};
pub use fault::{Fault, FaultKind, MemoryAccess, Operation, Space};
pub use gpu::{Config, Gpu};
pub use image::{Geometry, Image, ImageError};
pub use isa::{OpcodeInfo, opcodes};
pub use registers::WaveSize;

/// The flat address of byte 0 of a workgroup's LDS. The aperture spans 4 GiB.
pub const LDS_APERTURE: u64 = 0x1_0000_0000_0000;

/// The flat address of byte 0 of a work-item's scratch. The aperture spans 4 GiB.
pub const SCRATCH_APERTURE: u64 = 0x2_0000_0000_0000;

/// The most LDS that a workgroup can have, in bytes.
pub const MAX_LDS_SIZE: u32 = 65536;
