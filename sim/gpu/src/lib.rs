//! The software GPU's executor: it runs the instructions that the crate [`isa`] decodes, and knows no encoding.
//!
//! The owner of the memory announces each allocation to an
//! [`AddressSpace`], and a [`Gpu`] checks every access of a [`Dispatch`] against it. A loaded code
//! object is no more than its segments in that address space.

mod address_space;
mod allocation;
mod caches;
mod code;
mod config;
mod dispatch;
mod execute;
mod fault;
mod findings;
mod gpu;
mod hazards;
mod launch;
mod lower;
mod profile;
mod sanitizer;
mod seats;
mod storage;
mod view;
mod wave;
mod worker;
mod workgroup;

pub use self::address_space::{AddressSpace, Overlap};
pub use self::allocation::{Access, Allocation, FRESH_MEMORY, MemoryKind, Rights};
pub use self::config::Config;
pub use self::dispatch::{Alignment, Dispatch, Outcome};
pub use self::fault::{Fault, FaultKind, Hazard, MemoryAccess, Operation, Space};
pub use self::gpu::Gpu;
pub use self::profile::Profile;
pub use self::seats::COMPUTE_UNITS;
