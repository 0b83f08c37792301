//! Facts about one function. An analysis changes nothing, and gives a side table.

mod arrays;
mod atomics;
pub mod divergence;
mod fragments;
pub mod grains;
pub mod graph;
mod indices;
pub mod ladders;
mod lock_free;
pub mod loops;
pub mod meetings;
mod pointers;
mod quads;
mod registers;
mod sweeps;
pub mod waits;

pub use arrays::{Array, arrays};
pub use atomics::atomic_targets;
pub use fragments::fragments_are_opaque;
pub use indices::scaled_indices;
pub use pointers::{Pointer, pointers, short_addresses};
pub use quads::Quads;
pub use registers::{carried_registers, definition_counts, read_registers};
