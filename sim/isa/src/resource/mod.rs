//! The descriptors through which kernels reach buffers and images, and the data formats that they name.

mod buffer;
mod format;
mod image;
mod sampler;

pub use self::buffer::{Bounds, Buffer};
pub use self::format::{DataFormat, Swizzle};
pub use self::image::{Geometry, Image, ImageError, Layout};
pub use self::sampler::{Sampler, Tap};
