//! PTX to code objects, as a service.
//!
//! [`Service::open`] indexes a module and compiles nothing. [`Service::compile`] builds one kernel in a worker process
//! under a time limit, so that no crash or hang of the compiler reaches the caller. Every result is kept on disk, named
//! by all that decides it. The cache is only an aid: whatever is wrong with it costs time and nothing else.

mod channel;
mod delay;
mod demand;
mod disk;
mod key;
mod module;
mod pool;
mod protocol;
mod resources;
mod service;
mod stack;
mod variant;
pub mod worker;

pub use disk::{DiskCache, Usage};
pub use module::{Module, are_small};
pub use resources::Resources;
pub use service::{Config, Error, Kernel, Reason, Service, options_from_settings};
pub use sources::Source;
pub use variant::{Variant, is_heavy};

/// The hash of the compiler's source.
const COMPILER_ID: &str = env!("COMPILER_ID");
