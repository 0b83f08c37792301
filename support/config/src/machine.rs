//! Whether this machine has an AMD GPU.

use std::path::Path;

use crate::Device;

/// Decides what `auto` means here. Linux has the compute driver's file exactly if it has a GPU.
pub fn choose_device(wanted: Device) -> Device {
    match wanted {
        Device::Auto if cfg!(windows) || Path::new("/dev/kfd").exists() || is_wsl_with_rocm("/".as_ref()) => {
            Device::Amd
        }
        Device::Auto => {
            log::warn!("no AMD GPU was found, so kernels run on the software GPU, which is slow");
            Device::Sim
        }
        chosen => chosen,
    }
}

/// `root` is where `/dev` is.
pub fn is_wsl(root: &Path) -> bool {
    root.join("dev/dxg").exists()
}

/// There ROCm reaches the GPU through Windows, without the compute driver.
pub fn is_wsl_with_rocm(root: &Path) -> bool {
    is_wsl(root) && root.join("opt/rocm/lib/libhsa-runtime64.so.1").exists()
}
