//! Contexts. HIP has none, so what a context owns, its queues and its limits are all kept here.

mod attributes;
mod cell;
mod instance;
mod limits;
mod printf;
mod queue;
mod services;

pub use self::attributes::*;
pub use self::cell::*;
pub use self::instance::*;
pub use self::limits::*;
pub use self::queue::*;
