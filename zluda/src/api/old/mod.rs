//! The calls that CUDA has deprecated. They are still part of its API.

mod context;
mod device;
mod launch;
mod reference;

pub mod entries {
    pub use super::context::*;
    pub use super::device::*;
    pub use super::launch::*;
    pub use super::reference::*;
}
