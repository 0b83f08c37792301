//! Facts about one function. An analysis changes nothing, and gives a side table.

mod carried;
pub mod divergence;
pub mod graph;
mod pointers;
pub mod spins;

pub use carried::carried_registers;
pub use pointers::{Pointer, pointers};
