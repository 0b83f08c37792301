//! What every library and command of the project shares: the `ZLUDA_*` settings, the log, and where files are.

pub mod libraries;
pub mod logger;
pub mod machine;
pub mod paths;
mod selection;
pub mod settings;
mod value;

pub use selection::{Patterns, Ranges};
pub use value::{ByteSize, ComputeCapability, CudaVersion, Device, HipVersion, Value, WaveSize};
