//! Linux.

mod library;
mod load;
mod process;
mod shared_file;
mod shared_words;

pub use library::*;
pub use load::*;
pub use process::*;
pub use shared_file::*;
pub use shared_words::SharedWords;
