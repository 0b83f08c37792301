//! How a worker process is started and reached. Its death is the channel's end, and closing the channel ends it.
//!
//! Each system's module gives:
//! - `stand_in()`, the file to start if the `zluda` command is missing, and `command(file)`;
//! - `Channel`, the parent's end, with `spawn`, `exchange` under a time limit, and `close`;
//! - `connect()`, which gives the worker its requests and its way to reply.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
