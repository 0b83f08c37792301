//! What a library that lives in someone else's program needs from the operating system, alike on Linux and Windows.
//!
//! `unix` documents the items that both systems' modules have. `windows` has a few more, for the launcher.

mod files;
mod format;
#[cfg(unix)]
mod unix;
mod variable;
#[cfg(windows)]
mod windows;

pub use files::{
    Mmap, children, create_new_private_dir, create_private_dir, create_private_file, map_installed_file, real_path,
    write_private_file,
};
pub use format::{Printable, format};
#[cfg(unix)]
pub use unix::*;
pub use variable::Variable;
#[cfg(windows)]
pub use windows::*;

/// Handlers run in reverse order of registration, so this one runs before the destructors of libraries loaded so far.
/// On Windows it runs later than those, when [`is_exiting`] holds.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: our libraries are never unloaded.
    unsafe { libc::atexit(handler) };
}

/// Why a library did not load, in the system's words.
pub fn load_failure(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
