//! Memory. One index holds every range that the driver has handed out; all checks of addresses go through it.

mod allocation;
mod graph;
mod hints;
mod index;
pub mod ipc;
mod physical;
pub mod pool;
mod recent;

pub use self::allocation::*;
pub use self::graph::*;
pub use self::hints::*;
pub use self::index::*;
pub use self::physical::*;
pub use self::pool::{POOLS, Pool, Pools};
pub use self::recent::*;
