//! The calls that the layer does more with than log. Each hook has its function's name and arguments.
//!
//! # Safety
//! Every hook requires the arguments to be as CUDA's manual says. It reads an output only after the call has succeeded.

#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks, reason = "all hooks have the contract above")]

mod device;
mod graph;
mod image;
mod launch;
mod memory;
mod module;

pub use self::device::*;
pub use self::graph::*;
pub use self::image::*;
pub use self::launch::*;
pub use self::memory::*;
pub use self::module::*;
