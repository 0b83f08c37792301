//! Facts about one function. An analysis changes nothing, and gives a side table.

mod arrays;
pub mod divergence;
mod fragments;
pub mod graph;
mod indices;
mod pointers;
mod registers;
pub mod spins;

pub use arrays::{Array, arrays};
pub use fragments::fragments_are_opaque;
pub use indices::scaled_indices;
pub use pointers::{Pointer, pointers};
pub use registers::{carried_registers, definition_counts, read_registers};
