//! Which LLVM compiles the kernels.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use config::{Device, paths, settings};

use crate::error::Error;

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Llvm(PathBuf),
    Comgr(PathBuf),
}

impl Location {
    /// What a setting names; else the LLVM that set-up has fetched; else the comgr that belongs to the device's HIP.
    pub fn find(device: Device) -> Result<Self, Error> {
        if let Some(library) = settings::COMGR.get() {
            return Ok(Self::Comgr(library));
        }
        if let Some(prefix) = settings::LLVM_DIR.get() {
            return Self::llvm_in(&prefix).ok_or(Error::NoLlvmIn(prefix));
        }
        let fetched = paths::fetched_llvm().and_then(|prefix| Self::llvm_in(&prefix));
        fetched.or_else(|| paths::comgr(device).map(Self::Comgr)).ok_or_else(|| {
            let dirs: Vec<_> = paths::hip_dirs(device).iter().map(|dir| dir.display().to_string()).collect();
            Error::NotFound { searched: dirs.join(", ") }
        })
    }

    /// The newest one, if the prefix has several.
    fn llvm_in(prefix: &Path) -> Option<Self> {
        let numbered = |path: PathBuf| {
            let version: u32 =
                path.file_name()?.to_str()?.strip_prefix("libLLVM-")?.strip_suffix(".so")?.parse().ok()?;
            Some((version, path))
        };
        let (_, library) =
            prefix.join("lib").read_dir().ok()?.flatten().filter_map(|file| numbered(file.path())).max()?;
        Some(Self::Llvm(library))
    }

    pub fn library(&self) -> &Path {
        match self {
            Self::Llvm(library) | Self::Comgr(library) => library,
        }
    }

    /// For another process.
    pub fn to_arguments(&self) -> [&OsStr; 2] {
        match self {
            Self::Llvm(library) => ["llvm".as_ref(), library.as_ref()],
            Self::Comgr(library) => ["comgr".as_ref(), library.as_ref()],
        }
    }

    pub fn from_arguments(arguments: &[OsString]) -> Option<Self> {
        match arguments {
            [kind, library] if kind == "llvm" => Some(Self::Llvm(library.into())),
            [kind, library] if kind == "comgr" => Some(Self::Comgr(library.into())),
            _ => None,
        }
    }
}
