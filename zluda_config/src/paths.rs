//! Where our own files are, where the user's are kept, and where HIP is sought.

use std::path::{Path, PathBuf};

use crate::{Device, libraries, settings};

/// The version of HIP that set-up fetches.
pub const PINNED_HIP: &str = "6.3.3";

/// A tree as `cargo xtask dist` lays it out. It can be moved as a whole.
#[derive(Clone, Debug)]
pub struct Installation {
    root: PathBuf,
}

impl Installation {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Installation { root: root.into() }
    }

    /// The tree that holds the library or command that is running.
    pub fn find() -> Option<Self> {
        let file = own_file()?;
        // The deepest files are two folders down, like `lib/sim/`.
        file.ancestors().skip(2).take(2).map(Installation::at).find(|tree| tree.command().is_file())
    }

    /// The `zluda` command, which is also the compiler's worker.
    pub fn command(&self) -> PathBuf {
        self.root.join("bin/zluda")
    }

    /// Our `libcuda`.
    pub fn driver(&self) -> PathBuf {
        self.root.join("lib/libcuda.so.1")
    }

    /// Our replacements for NVIDIA's other libraries. They lie beside the driver.
    pub fn libraries(&self) -> impl Iterator<Item = PathBuf> {
        let driver = self.driver();
        libraries::ALL.iter().flat_map(libraries::Library::files).map(move |file| driver.with_file_name(file))
    }

    /// The `libcuda` that records, in front of another.
    pub fn dump_layer(&self) -> PathBuf {
        self.root.join("lib/dump/libcuda.so.1")
    }

    /// The software GPU's HSA runtime. It must be loaded before HIP.
    pub fn software_gpu(&self) -> PathBuf {
        self.root.join("lib/sim/libhsa-runtime64.so.1")
    }
}

/// The library or executable that this copy of the crate is linked into.
#[cfg(unix)]
fn own_file() -> Option<PathBuf> {
    // The loader's name for a library can be relative to a folder that the program has since left.
    let here = own_file as *const () as usize;
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range = std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
        let (start, end) = range.split_once('-')?;
        let mapped = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        // The kernel marks a file that was replaced while in use, as by an upgrade.
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        mapped.contains(&here).then(|| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into())
    })
}

fn user_dir(variable: &str, under_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(under_home)))?.join("zluda"))
}

/// The folder of compiled kernels, or `None` for a user without a home.
pub fn cache_dir() -> Option<PathBuf> {
    settings::CACHE_DIR.get().or_else(|| user_dir("XDG_CACHE_HOME", ".cache"))
}

/// The folder that set-up fills, or `None` for a user without a home.
pub fn data_dir() -> Option<PathBuf> {
    settings::DATA_DIR.get().or_else(|| user_dir("XDG_DATA_HOME", ".local/share"))
}

/// The prefix of the HIP that set-up fetches, whether or not it is there yet.
pub fn fetched_hip() -> Option<PathBuf> {
    Some(data_dir()?.join(format!("hip-{PINNED_HIP}")))
}

/// The folders in which HIP and comgr are sought, best first.
///
/// An AMD GPU gets the ROCm that is installed. The software GPU gets the fetched HIP, which it is tested with.
pub fn hip_dirs(device: Device) -> Vec<PathBuf> {
    if let Some(dir) = settings::HIP_DIR.get() {
        return vec![dir];
    }
    let fetched = fetched_hip().map(|prefix| prefix.join("lib"));
    match device {
        Device::Sim => fetched.into_iter().chain(installed_rocm_dirs()).collect(),
        Device::Auto | Device::Amd => installed_rocm_dirs().into_iter().chain(fetched).collect(),
    }
}

/// The library folders of AMD's and the distributions' packages, and those that the user put on the loader's path.
pub fn installed_rocm_dirs() -> Vec<PathBuf> {
    let named = std::env::var_os("ROCM_PATH").map(|root| Path::new(&root).join("lib"));
    let loader_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&loader_path).filter(|dir| dir.join("libamdhip64.so").exists());
    let usual = ["/opt/rocm/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from);
    named.into_iter().chain(on_path).chain(usual).collect()
}

/// The file names of HIP that work with a device, newest first. The software GPU serves HIP 6 only.
pub fn hip_names(device: Device) -> &'static [&'static str] {
    match device {
        Device::Sim => &["libamdhip64.so.6"],
        Device::Auto | Device::Amd => &["libamdhip64.so.7", "libamdhip64.so.6"],
    }
}

/// The first of `names` in the first folder that has one.
pub fn find_library(dirs: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    dirs.iter().flat_map(|dir| names.iter().map(move |name| dir.join(name))).find(|path| path.is_file())
}

/// The comgr library that compiles kernels for a device.
pub fn comgr(device: Device) -> Option<PathBuf> {
    settings::COMGR.get().or_else(|| find_library(&hip_dirs(device), &["libamd_comgr.so.3", "libamd_comgr.so.2"]))
}
