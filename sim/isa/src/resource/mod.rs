//! The descriptors through which kernels reach buffers, images and hierarchies of boxes, and the data formats that they name.

mod buffer;
mod bvh;
mod format;
mod image;
mod sampler;

pub use self::buffer::{Bounds, Buffer};
pub use self::bvh::{Bvh, Node, Ray};
pub use self::format::{DataFormat, Swizzle};
pub use self::image::{Geometry, Image, ImageError, Layout};
pub use self::sampler::{Sampler, Tap};
