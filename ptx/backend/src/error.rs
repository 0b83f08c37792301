//! What can go wrong, each with its remedy.

use std::path::PathBuf;

use config::paths::LLVM_REMEDY;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("found no LLVM to compile kernels with, and no comgr library in {searched}; {LLVM_REMEDY}")]
    NotFound { searched: String },
    #[error("{0} has no lib/libLLVM-N.so; correct or unset ZLUDA_LLVM_DIR")]
    NoLlvmIn(PathBuf),
    #[error("cannot load LLVM from {path}: {cause}; {LLVM_REMEDY}")]
    Load { path: PathBuf, cause: String },
    #[error("kernels would be compiled by LLVM {version}, and {oldest} is the oldest that is tested; {LLVM_REMEDY}")]
    TooOld { version: u32, oldest: u32 },
    #[error("this build of LLVM {version} leaves out waits that {processor} needs for right results; {LLVM_REMEDY}")]
    UnsafeFor { version: u32, processor: String },
    #[error(transparent)]
    Comgr(hip_common::comgr::Error),
    /// LLVM refused this one input, and `log` says why.
    #[error("{log}")]
    Refused { log: String },
}
