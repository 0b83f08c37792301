//! Names and places on Windows.

use std::path::{Path, PathBuf};

use crate::Device;

pub const COMMAND: &str = "zluda.exe";
pub const DRIVER: &str = "nvcuda.dll";
pub const DUMP_LAYER: &str = r"dump\nvcuda.dll";
pub const REDIRECTOR: &str = platform::REDIRECTOR;

/// What a user without a fit LLVM should do.
pub const LLVM_REMEDY: &str = "install the newest AMD driver or HIP SDK, and unset ZLUDA_COMGR";
/// What a user without a working HIP should do.
pub const HIP_REMEDY: &str = "install AMD's current graphics driver or its HIP SDK";

pub fn cache_dir() -> Option<PathBuf> {
    Some(data_dir()?.join("cache"))
}

pub fn config_dir() -> Option<PathBuf> {
    Some(Path::new(&std::env::var_os("APPDATA")?).join("zluda"))
}

pub fn data_dir() -> Option<PathBuf> {
    Some(variable("LOCALAPPDATA").or_else(|| Some(std::env::home_dir()?.join(r"AppData\Local")))?.join("zluda"))
}

/// The graphics driver's folder first, since its HIP matches the driver. Then the HIP SDKs, newest first, and `PATH`.
pub fn installed_rocm_dirs() -> Vec<PathBuf> {
    let named = ["HIP_PATH", "ROCM_PATH"].into_iter().filter_map(variable);
    let sdks = variable("ProgramFiles").map(|dir| newest_first(&dir.join(r"AMD\ROCm"))).unwrap_or_default();
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let has_hip =
        |dir: &PathBuf| dir.is_absolute() && hip_names(Device::Amd).iter().any(|name| dir.join(name).exists());
    let on_path = std::env::split_paths(&search_path).filter(has_hip);
    [platform::system_dir()].into_iter().chain(named.chain(sdks).map(|sdk| sdk.join("bin"))).chain(on_path).collect()
}

/// The file names of HIP, newest first.
pub fn hip_names(_: Device) -> &'static [&'static str] {
    &["amdhip64_7.dll", "amdhip64_6.dll"]
}

/// The driver names comgr by its generation, and an SDK by ROCm's version, as in `amd_comgr0604.dll`.
/// Some builds use the plain name, as did the drivers for HIP 5. Loading it tells its version.
pub fn comgr_in(dir: &Path) -> Option<PathBuf> {
    let is_of_sdk = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let version = name.strip_prefix("amd_comgr").and_then(|rest| rest.strip_suffix(".dll")?.parse::<u32>().ok());
        version.is_some_and(|version| version >= 602)
    };
    super::find_library(&[dir.into()], &["amd_comgr_3.dll", "amd_comgr_2.dll"])
        .or_else(|| newest_first(dir).into_iter().find(is_of_sdk))
        .or_else(|| super::find_library(&[dir.into()], &["amd_comgr.dll"]))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A folder's entries, by the numbers in their names.
fn newest_first(dir: &Path) -> Vec<PathBuf> {
    let numbers = |path: &PathBuf| -> Vec<u32> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    };
    let mut entries = platform::children(dir);
    entries.sort_by_cached_key(|path| std::cmp::Reverse(numbers(path)));
    entries
}
