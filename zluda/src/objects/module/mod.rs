//! Code: programs, and the modules, libraries and functions through which contexts use them.

mod beside;
mod function;
mod instance;
mod interest;
mod kernel;
mod library;
mod occupancy;
mod program;
pub mod sources;

pub use self::function::*;
pub use self::instance::*;
pub use self::library::*;
pub use self::program::*;
