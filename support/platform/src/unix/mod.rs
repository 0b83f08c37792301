//! Linux.

mod library;
mod process;
mod shared_file;
mod shared_words;

pub use library::*;
pub use process::*;
pub use shared_file::*;
pub use shared_words::SharedWords;
