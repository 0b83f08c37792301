//! Linux.

mod library;
mod process;
mod shared_file;

pub use library::*;
pub use process::*;
pub use shared_file::*;
