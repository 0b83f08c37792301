//! Dumps: their [`format`], writing and reading them, replaying their launches, and comparing the results.
//!
//! `docs/reference/dump-format.md` specifies the files. Nothing here depends on which driver wrote a dump or replays
//! it.

pub mod calls;
pub mod compare;
pub mod driver;
mod error;
pub mod format;
mod reader;
pub mod replay;
pub mod store;

pub use error::Error;
pub use reader::{Dump, RecordedLaunch, Side, open};
