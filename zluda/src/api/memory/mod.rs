//! Memory management: allocations, copies, fills and arrays.

mod array;
mod copy_array;
mod copy_batch;
mod copy_linear;
mod copy_pitched;
mod device;
pub mod fill;
mod host;
mod managed;
mod runs;
pub mod transfer;

pub mod entries {
    pub use super::array::*;
    pub use super::copy_array::*;
    pub use super::copy_batch::*;
    pub use super::copy_linear::*;
    pub use super::copy_pitched::*;
    pub use super::device::*;
    pub use super::fill::*;
    pub use super::host::*;
    pub use super::managed::*;
}
