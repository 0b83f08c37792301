//! The LLVM that compiles kernels, whichever HIP runs them.

use std::path::PathBuf;

use config::paths::PINNED_LLVM;

use crate::{Error, Store};

/// LLVM's library on conda-forge, and every library that loading it brings in.
pub const LLVM: &[&str] = &[
    "libllvm22=22.1.6",
    "icu=78",
    "libgcc=16",
    "libiconv=1.18",
    "liblzma=5",
    "libstdcxx=16",
    "libxml2-16=2.15",
    "libzlib=1.3",
    "zstd=1.5",
];

/// Fetches LLVM unless that was done, and gives its prefix.
pub fn fetch_llvm(store: &Store) -> Result<PathBuf, Error> {
    store.ensure(&format!("compiler-{PINNED_LLVM}"), LLVM, |prefix| store.install_conda(prefix, LLVM))
}
