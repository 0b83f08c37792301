//! Arrays, textures and surfaces.
//!
//! An array is plain device memory, stored row by row. A texture or surface handle is the address of a descriptor
//! (`ptx::abi::ImageHeader`), from which kernels sample in plain code. HIP's own images are not used.

pub mod array;
mod deferred;
pub mod descriptor;
mod format;
mod mipmap;
mod object;
mod resource;

pub use self::array::{ARRAYS, Array, Keeper, array_memory};
pub use self::deferred::*;
pub use self::descriptor::{DEFAULT_SAMPLER, SURFACE_SAMPLER};
pub use self::format::Format;
pub use self::mipmap::*;
pub use self::object::*;
pub use self::resource::*;
