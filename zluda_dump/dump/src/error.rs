//! What can go wrong with a dump.

use std::io;
use std::path::{Path, PathBuf};

use cuda_types::CUresult;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error("{path} is damaged: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{path} has format version {version}, and this release reads up to {}; use a newer one",
        crate::format::VERSION
    )]
    Newer { path: PathBuf, version: u64 },
    #[error("{0} holds no dump: neither it nor its subfolders have a manifest.json or a kernel_launch.json")]
    NotADump(PathBuf),
    #[error("the dump's size limit is reached")]
    Limit,
    #[error("the disk is nearly full; free some space, or set ZLUDA_DUMP_CHUNKS=1")]
    DiskFull,
    #[error("{function} gave {result:?}")]
    Cuda { function: &'static str, result: CUresult },
    #[error("{0}")]
    Export(String),
    #[error("a kernel has faulted on it")]
    Faulted,
    #[error("cannot load the driver {path}: {cause}")]
    NoDriver { path: PathBuf, cause: String },
}

impl Error {
    /// For `map_err`.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::File { path: path.into(), cause }
    }

    pub(crate) fn damaged(path: &Path, cause: impl ToString) -> Error {
        Error::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
