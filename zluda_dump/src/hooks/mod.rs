//! The calls that the layer does more with than log. Each hook has its function's name and arguments.
//!
//! Pointers arrive as [`ffi::In`] and [`ffi::Out`]. A hook reads an output only after the call has succeeded.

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
