//! The software GPU's executor: it runs the instructions that the crate [`isa`] decodes, and knows no encoding.
//!
//! Device addresses are host addresses. The owner of the memory announces each allocation to an
//! [`AddressSpace`], and a [`Gpu`] checks every access of a [`Dispatch`] against it. A loaded code
//! object is no more than its segments in that address space.

mod address_space;
mod allocation;
mod code;
mod config;
mod dispatch;
mod execute;
mod fault;
mod gpu;
mod launch;
mod lower;
mod sanitizer;
mod storage;
mod view;
mod wave;
mod worker;
mod workgroup;

pub use self::address_space::{AddressSpace, Overlap};
pub use self::allocation::{Access, Allocation, MemoryKind};
pub use self::config::Config;
pub use self::dispatch::{Alignment, Dispatch, Outcome};
pub use self::fault::{Fault, FaultKind, MemoryAccess, Operation, Space};
pub use self::gpu::Gpu;
