//! The HIP runtime and comgr that run over the software GPU, and the clang that builds kernels for them.

use std::path::PathBuf;

use config::paths::PINNED_HIP;

use crate::{Error, Store, loosen_libraries};

/// HIP, and every library that loading it brings in.
const PACKAGES: &[&str] = &[
    "hip-runtime-amd=6.3.3",
    "rocm-comgr=6.3.3",
    "rocr-runtime=6.3.3",
    "libllvm19=19.1.7",
    "elfutils=0.194",
    "bzip2=1.0.8",
    "icu=78",
    "libdrm=2.4",
    "libgcc=16",
    "libiconv=1.18",
    "liblzma=5",
    "libnuma=2.0",
    "libstdcxx=16",
    "libxml2-16=2.15",
    "libzlib=1.3",
    "zstd=1.5",
];

/// The packages on conda-forge of clang, with its linker and AMD's device libraries.
pub const CLANG: &[&str] = &[
    "clang-19=19.1.7",
    "clang-tools=19.1.7",
    "libclang-cpp19.1=19.1.7",
    "lld=19.1.7",
    "libllvm19=19.1.7",
    "rocm-device-libs=6.4.3",
    "icu=78",
    "libgcc=16",
    "libiconv=1.18",
    "liblzma=5",
    "libstdcxx=16",
    "libxml2-16=2.15",
    "libzlib=1.3",
    "zstd=1.5",
];

/// Fetches HIP unless that was done, and gives its prefix.
pub fn fetch_hip(store: &Store) -> Result<PathBuf, Error> {
    store.ensure(&format!("hip-{PINNED_HIP}"), PACKAGES, |prefix| {
        store.install_conda(prefix, PACKAGES)?;
        loosen_libraries(&prefix.join("lib"))
    })
}
