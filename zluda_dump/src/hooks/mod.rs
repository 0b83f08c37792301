//! The calls that the layer does more with than log. Each hook has its function's name and arguments.
//!
//! Pointers arrive as [`ffi::In`] and [`ffi::Out`]. A hook reads an output only after the call has succeeded.

mod device;
mod graph;
mod image;
mod interop;
mod launch;
mod memory;
mod module;
mod runtime_11;

pub use self::device::*;
pub use self::graph::*;
pub use self::image::*;
pub use self::interop::*;
pub use self::launch::*;
pub use self::memory::*;
pub use self::module::*;
pub use self::runtime_11::*;
