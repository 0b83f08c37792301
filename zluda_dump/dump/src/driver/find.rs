//! Where the driver is. Asking the loader for `libcuda.so.1` would give the dump layer itself.

use std::path::{Path, PathBuf};

use config::paths::Installation;
use config::{Device, settings};

/// NVIDIA's driver, unless there is none or the settings name a device of ours.
pub fn default_driver() -> Option<PathBuf> {
    let nvidia = (settings::DEVICE.get() == Device::Auto).then(nvidia_driver).flatten();
    nvidia.or_else(|| Some(Installation::find()?.driver()))
}

/// The first `libcuda` in the loader's own order that is not one of ours.
pub fn nvidia_driver() -> Option<PathBuf> {
    candidates().into_iter().filter_map(|path| platform::real_path(&path).ok()).find(|path| !is_ours(path))
}

#[cfg(windows)]
fn candidates() -> Vec<PathBuf> {
    vec![platform::system_dir().join("nvcuda.dll")]
}

#[cfg(unix)]
fn candidates() -> Vec<PathBuf> {
    const NAME: &str = "libcuda.so.1";
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let usual = ["/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/lib/wsl/lib"].map(PathBuf::from);
    (std::env::split_paths(&search_path).map(|dir| dir.join(NAME)))
        .chain(platform::cached_libraries().into_iter().filter(|path| path.ends_with(NAME)))
        .chain(usual.map(|dir| dir.join(NAME)))
        .collect()
}

fn is_ours(library: &Path) -> bool {
    Installation::holding(library).is_some_and(|it| [it.driver(), it.dump_layer()].iter().any(|ours| ours == library))
}
