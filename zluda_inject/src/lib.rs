//! Starts a program so that it, and every process that it starts, gets certain libraries.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use unix::exit_like;

/// A program to start. It keeps the caller's streams, working folder and environment.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// Variables to add.
    pub environment: Vec<(OsString, OsString)>,
    /// Libraries that take the place of any other with the same name, however the program asks for them.
    pub libraries: Vec<PathBuf>,
    /// Folders that are searched before the user's and the system's.
    pub library_dirs: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot run {}: {cause}", program.display())]
    Start { program: OsString, cause: io::Error },
    #[error(
        "the system's loader cannot be given {path}, which holds ':', ';' or '$'; move that folder"
    )]
    Unnameable { path: PathBuf },
}

impl Error {
    /// The status with which a shell reports the same failure.
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Start { cause, .. } if cause.kind() == io::ErrorKind::NotFound => 127,
            _ => 126,
        }
    }
}
