//! Where our own files are, where the user's are kept, and where HIP is sought.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::{Path, PathBuf};

pub use system::{HIP_REMEDY, LLVM_REMEDY, hip_names, installed_rocm_dirs};

use crate::{Device, HipVersion, libraries, settings};

/// The file with which set-up marks a folder as complete.
pub const RECEIPT: &str = ".complete";

/// The version of LLVM that set-up fetches.
pub const PINNED_LLVM: &str = "22";

/// What a user does for a program on Windows that lacks its [`hybrid_runtime`].
pub const HYBRID_RUNTIME_REMEDY: &str =
    "put the one from NVIDIA's display driver beside nvcuda.dll, or use the program's build for CUDA 12";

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
        Installation::holding(&platform::own_file()?)
    }

    /// The tree in which this file has the place of one of ours.
    pub fn holding(file: &Path) -> Option<Self> {
        // Some libraries are one folder deeper than the command.
        let depth = Path::new(system::COMMAND).components().count();
        file.ancestors().skip(depth).take(2).map(Installation::at).find(|tree| tree.command().is_file())
    }

    /// The `zluda` command, which is also the compiler's worker.
    pub fn command(&self) -> PathBuf {
        self.root.join(system::COMMAND)
    }

    /// Our `libcuda`.
    pub fn driver(&self) -> PathBuf {
        self.root.join(system::DRIVER)
    }

    /// Our replacements for NVIDIA's other libraries. They lie beside the driver.
    pub fn libraries(&self) -> impl Iterator<Item = PathBuf> {
        let driver = self.driver();
        libraries::ALL.iter().flat_map(libraries::Library::files).map(move |file| driver.with_file_name(file))
    }

    /// The `libcuda` that records, in front of another.
    pub fn dump_layer(&self) -> PathBuf {
        self.root.join(system::DUMP_LAYER)
    }

    /// The library through which the launcher redirects a program's requests for libraries.
    pub fn redirector(&self) -> PathBuf {
        self.root.join(system::REDIRECTOR)
    }

    /// What the built-in profiles name.
    pub fn profile_files(&self) -> PathBuf {
        self.root.join("share/profiles")
    }

    /// The software GPU's HSA runtime. It must be loaded before HIP.
    pub fn software_gpu(&self) -> PathBuf {
        self.root.join("lib/sim/libhsa-runtime64.so.1")
    }
}

/// The folder of compiled kernels, or `None` for a user without a home.
pub fn cache_dir() -> Option<PathBuf> {
    settings::CACHE_DIR.get().or_else(system::cache_dir)
}

/// The folder that set-up fills, or `None` for a user without a home.
pub fn data_dir() -> Option<PathBuf> {
    settings::DATA_DIR.get().or_else(system::data_dir)
}

/// The user's own profiles, whether or not there is such a file.
pub fn profiles_file() -> Option<PathBuf> {
    settings::PROFILES.get().or_else(|| Some(system::config_dir()?.join("profiles.toml")))
}

/// The version of HIP that runs on the software GPU. HIP 6 does not know gfx950.
pub fn sim_hip() -> HipVersion {
    if settings::SIM_GPU.get().0 == "gfx950" { HipVersion::Seven } else { settings::SIM_HIP.get() }
}

/// The prefix of the HIP that set-up fetches, whether or not it is there yet.
pub fn fetched_hip(version: HipVersion) -> Option<PathBuf> {
    Some(data_dir()?.join(format!("hip-{}", version.pinned())))
}

/// The prefix of the LLVM that set-up has fetched, if that is complete.
pub fn fetched_llvm() -> Option<PathBuf> {
    Some(data_dir()?.join(format!("compiler-{PINNED_LLVM}"))).filter(|prefix| prefix.join(RECEIPT).exists())
}

/// The folders in which HIP and comgr are sought, best first.
///
/// An AMD GPU gets the ROCm that is installed. The software GPU gets the fetched HIP, which it is tested with.
pub fn hip_dirs(device: Device) -> Vec<PathBuf> {
    if let Some(dir) = settings::HIP_DIR.get() {
        return vec![dir];
    }
    // The fetched HIP 7 comes without the HSA runtime of a real card.
    let version = if device == Device::Sim { sim_hip() } else { HipVersion::Six };
    let fetched = fetched_hip(version).map(|prefix| prefix.join("lib"));
    match device {
        Device::Sim => fetched.into_iter().chain(installed_rocm_dirs()).collect(),
        Device::Auto | Device::Amd => installed_rocm_dirs().into_iter().chain(fetched).collect(),
    }
}

/// The first of `names` in the first folder that has one.
pub fn find_library(dirs: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    dirs.iter().flat_map(|dir| names.iter().map(move |name| dir.join(name))).find(|path| path.is_file())
}

/// The comgr library beside a device's HIP.
pub fn comgr(device: Device) -> Option<PathBuf> {
    hip_dirs(device).iter().find_map(|dir| system::comgr_in(dir))
}

/// The DLL of this name that CUDA 13's runtime for Windows forwards to: beside our driver, the program, or in `System32`.
pub fn hybrid_runtime(name: &Path, driver: &Path, program: &Path) -> Option<PathBuf> {
    let places = [driver, program].into_iter().filter_map(|file| Some(file.parent()?.join(name)));
    #[cfg(windows)]
    let places = places.chain([platform::system_dir().join(name)]);
    places.into_iter().find(|file| file.is_file())
}
