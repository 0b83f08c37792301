//! Graph management.

pub mod edges;
mod executable;
mod memory;
mod nodes;
mod parameters;
mod topology;
mod user_object;

pub mod entries {
    pub use super::executable::*;
    pub use super::memory::*;
    pub use super::nodes::*;
    pub use super::parameters::cuGraphConditionalHandleCreate;
    pub use super::topology::*;
    pub use super::user_object::*;
}
