//! What every library and command of the project shares: the `ZLUDA_*` settings, the log, and where files are.

pub mod libraries;
pub mod logger;
pub mod machine;
pub mod nvidia;
pub mod paths;
mod selection;
pub mod settings;
mod value;

pub use selection::{Patterns, Ranges};
pub use value::{ByteSize, ComputeCapability, CudaVersion, Device, HipVersion, SimGpu, Value, WaveSize};

/// Where a kernel that has trapped reads, so that the page fault stops the GPU's queues. No system maps the address.
/// The driver explains such a fault itself, so the software GPU's reports leave it out.
pub const STOP_ADDRESS: u64 = 0xdea8;
