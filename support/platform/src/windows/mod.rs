//! Windows.

mod library;
mod load;
mod process;
mod shared_file;

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;

pub use library::*;
pub use load::*;
pub use process::*;
pub use shared_file::*;

/// Text as the system's `W` functions take it.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
