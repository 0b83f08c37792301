//! Names and places on Linux.

use std::path::{Path, PathBuf};

use crate::{Device, HipVersion};

pub const COMMAND: &str = "bin/zluda";
pub const DRIVER: &str = "lib/libcuda.so.1";
pub const DUMP_LAYER: &str = "lib/dump/libcuda.so.1";
pub const REDIRECTOR: &str = "lib/launch/libzluda_audit.so";

/// What a user without a fit LLVM should do.
pub const LLVM_REMEDY: &str = "run `zluda setup`, and unset ZLUDA_COMGR and ZLUDA_LLVM_DIR";
/// What a user without a working HIP should do.
pub const HIP_REMEDY: &str = "install ROCm 6 or 7, or run `zluda setup`";

pub fn cache_dir() -> Option<PathBuf> {
    user_dir("XDG_CACHE_HOME", ".cache")
}

pub fn config_dir() -> Option<PathBuf> {
    user_dir("XDG_CONFIG_HOME", ".config")
}

pub fn data_dir() -> Option<PathBuf> {
    user_dir("XDG_DATA_HOME", ".local/share")
}

fn user_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("zluda"))
}

/// The library folders of AMD's and the distributions' packages, and those that the user put on the loader's path.
pub fn installed_rocm_dirs() -> Vec<PathBuf> {
    let named = std::env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
    let loader_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let has_hip = |dir: &PathBuf| hip_names(Device::Amd).iter().any(|name| dir.join(name).exists());
    let on_path = std::env::split_paths(&loader_path).filter(has_hip);
    let usual = ["/opt/rocm/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from);
    named.into_iter().chain(on_path).chain(usual).collect()
}

/// The file names of HIP that work with a device, newest first. The software GPU runs the version that its setting names.
pub fn hip_names(device: Device) -> &'static [&'static str] {
    match device {
        Device::Sim if super::sim_hip() == HipVersion::Seven => &["libamdhip64.so.7"],
        Device::Sim => &["libamdhip64.so.6"],
        Device::Auto | Device::Amd => &["libamdhip64.so.7", "libamdhip64.so.6"],
    }
}

pub fn comgr_in(dir: &Path) -> Option<PathBuf> {
    super::find_library(&[dir.into()], &["libamd_comgr.so.3", "libamd_comgr.so.2"])
}
