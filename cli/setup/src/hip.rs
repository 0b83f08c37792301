//! The HIP runtime and comgr that run over the software GPU, and the clang that builds kernels for them.

use std::path::PathBuf;

use config::HipVersion;
use objects::loosen::search_own_folder;

use crate::edit::edit_libraries;
use crate::{Error, Store, loosen_libraries};

/// Debian's HIP 7, with its headers and what it links and a system may lack. conda-forge stops at HIP 6.
const HIP_7: &[&str] = &[
    "libamdhip64-7=7.2.*",
    "libamdhip64-dev=7.2.*",
    "libamd-comgr3=7.2.*",
    "libhiprtc7=7.2.*",
    "libhiprtc-builtins7=7.2.*",
    "libllvm22",
    "libclang-common-22-dev",
    "libedit2",
    "libxml2-16",
    "libz3-4",
];

/// HIP 6 from conda-forge, and every library that loading it brings in.
const HIP_6: &[&str] = &[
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
pub fn fetch_hip(store: &Store, version: HipVersion) -> Result<PathBuf, Error> {
    let name = format!("hip-{}", version.pinned());
    match version {
        HipVersion::Six => store.ensure(&name, HIP_6, |prefix| {
            store.install_conda(prefix, HIP_6)?;
            loosen_libraries(&prefix.join("lib"))
        }),
        HipVersion::Seven => store.ensure(&name, HIP_7, |prefix| {
            store.install_debs(prefix, HIP_7)?;
            loosen_libraries(&prefix.join("lib"))?;
            edit_libraries(&prefix.join("lib"), search_own_folder)
        }),
    }
}
