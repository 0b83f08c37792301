//! Arrays, textures and surfaces.
//!
//! An array is plain device memory, stored row by row. A texture or surface handle is the address of a descriptor
//! (`ptx::abi::ImageHeader`), from which kernels sample in plain code. HIP's own images are not used.

mod array;
mod descriptor;
mod format;
mod mipmap;
mod object;
mod reference;
mod resource;

pub use self::array::array_memory;
pub use self::reference::References;

pub mod entries {
    pub use super::array::*;
    pub use super::mipmap::*;
    pub use super::object::*;
    pub use super::reference::*;
    pub use super::resource::cuDeviceGetTexture1DLinearMaxWidth;
}
