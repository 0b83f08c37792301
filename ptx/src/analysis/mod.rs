//! Facts about one function. An analysis changes nothing, and gives a side table.

mod arrays;
mod carried;
pub mod divergence;
mod fragments;
pub mod graph;
mod indices;
mod pointers;
pub mod spins;

pub use arrays::{Array, arrays};
pub use carried::{carried_registers, read_registers};
pub use fragments::fragments_are_opaque;
pub use indices::scaled_indices;
pub use pointers::{Pointer, pointers};
