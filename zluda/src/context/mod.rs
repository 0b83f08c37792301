//! Contexts. HIP has none, so what a context owns, its queues and its limits are all kept here.

mod attributes;
mod cell;
mod channel;
mod instance;
mod limits;
mod marker;
mod printf;
mod queue;
mod queues;
mod services;

pub use self::attributes::*;
pub use self::cell::*;
pub use self::channel::{Channels, Tenant};
pub use self::instance::*;
pub use self::marker::Marker;
pub use self::queue::*;
pub use self::queues::Queues;
