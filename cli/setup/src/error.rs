//! What can go wrong, each with its remedy.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("there is no home folder to install into; set ZLUDA_DATA_DIR")]
    NoHome,
    #[error(
        "set-up needs Python 3.10 or later with pip, as `python3` on PATH; on Debian and Ubuntu install python3-pip"
    )]
    NoPython,
    #[error("these packages come from Debian, and need apt with a Debian mirror; elsewhere install ROCm 6 instead")]
    NoApt,
    #[error("{name} is used only with HIP 7; add --hip 7")]
    NeedsHip7 { name: &'static str },
    #[error("{step} failed; the messages above give the cause, and running the command again is safe")]
    Step { step: String },
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error("{path} is not the library that was expected: {cause}")]
    Library { path: PathBuf, cause: String },
}

impl Error {
    /// For `map_err`.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::File { path: path.into(), cause }
    }
}
