//! Linux's side of an AMD GPU: the card, its kernel driver, and the device files through which HIP reaches it.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use config::{Device, machine};
use platform::children;

use super::Finding;

const TOPIC: &str = "device files";
const AMD: &str = "0x1002";
/// Display controllers, and accelerators such as the Instinct cards.
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];

/// `root` is where `/dev`, `/sys` and `/etc` are.
pub fn examine(root: &Path, wanted: Device) -> Vec<Finding> {
    let findings = device_files(root, wanted);
    if wanted != Device::Sim {
        return findings;
    }
    // The software GPU needs none of this.
    findings.into_iter().map(|it| Finding::good(TOPIC, it.text)).collect()
}

fn device_files(root: &Path, wanted: Device) -> Vec<Finding> {
    let compute = root.join("dev/kfd");
    if !compute.exists() {
        return vec![without_compute_driver(root, wanted)];
    }
    let is_amds = |node: &PathBuf| {
        let name = node.file_name().unwrap_or_default();
        name.as_encoded_bytes().starts_with(b"renderD")
            && says(&root.join("sys/class/drm").join(name).join("device/vendor"), AMD)
    };
    let nodes: Vec<_> = children(&root.join("dev/dri")).into_iter().filter(is_amds).collect();
    let mut findings: Vec<_> = [&compute].into_iter().chain(&nodes).map(|file| access(root, file)).collect();
    if nodes.is_empty() {
        let remedy =
            "in a container, add `--device /dev/dri`; otherwise see `dmesg | grep amdgpu` for missing firmware";
        findings.push(Finding::bad(TOPIC, "/dev/dri has no render node of an AMD GPU", remedy));
    }
    findings
}

fn without_compute_driver(root: &Path, wanted: Device) -> Finding {
    let is_gpu = |card: &PathBuf| {
        says(&card.join("vendor"), AMD) && GPU_CLASSES.iter().any(|class| says(&card.join("class"), class))
    };
    let has_card = children(&root.join("sys/bus/pci/devices")).iter().any(is_gpu);
    let (text, remedy) = if machine::is_wsl_with_rocm(root) {
        return Finding::good(TOPIC, "/dev/dxg, under WSL");
    } else if machine::is_wsl(root) {
        ("this is WSL, without ROCm", "install AMD's ROCm for WSL")
    } else if !has_card && wanted == Device::Amd {
        ("this machine has no AMD GPU", "use the software GPU: --device sim, or ZLUDA_DEVICE=sim")
    } else if !has_card {
        return Finding::good(TOPIC, "there is no AMD GPU and no /dev/kfd, so `zluda run` uses the software GPU");
    } else if !root.join("sys/module/amdgpu").exists() {
        (
            "there is an AMD GPU, but the amdgpu driver is not loaded",
            "run `sudo modprobe amdgpu`, or install AMD's driver",
        )
    } else if root.join("sys/class/kfd/kfd").exists() {
        (
            "the kernel has /dev/kfd, but it is not visible here",
            "start the container with `--device /dev/kfd --device /dev/dri`",
        )
    } else {
        (
            "the amdgpu driver offers no /dev/kfd",
            "use a kernel built with CONFIG_HSA_AMD that knows this GPU; see `dmesg | grep kfd`",
        )
    };
    if wanted == Device::Amd { Finding::bad(TOPIC, text, remedy) } else { Finding::doubtful(TOPIC, text, remedy) }
}

fn access(root: &Path, file: &Path) -> Finding {
    match OpenOptions::new().read(true).write(true).open(file) {
        Ok(_) => Finding::good(TOPIC, format!("{} can be used", file.display())),
        Err(error) => {
            let groups = fs::read_to_string(root.join("etc/group")).unwrap_or_default();
            let (group, mode) = file.metadata().map_or((0, 0), |it| (it.gid(), it.mode()));
            let remedy = access_remedy(&error, group, mode, &groups, &std::env::var("USER").unwrap_or_default());
            Finding::bad(TOPIC, format!("cannot open {}: {error}", file.display()), remedy)
        }
    }
}

/// `groups` is the text of `/etc/group`.
fn access_remedy(error: &io::Error, group: u32, mode: u32, groups: &str, user: &str) -> String {
    const GROUP_MAY_USE: u32 = 0o060;
    const NOT_PERMITTED: i32 = 1;
    let mut rows = groups.lines().map(|line| line.split(':').collect::<Vec<_>>());
    match rows.find(|row| row.get(2) == Some(&group.to_string().as_str())).as_deref() {
        _ if error.raw_os_error() == Some(NOT_PERMITTED) => {
            "a sandbox forbids it; give the container the file with --device".into()
        }
        _ if error.kind() != io::ErrorKind::PermissionDenied => {
            "see `dmesg | grep amdgpu`; a restart may mend it".into()
        }
        _ if group == 0 || mode & GROUP_MAY_USE != GROUP_MAY_USE => {
            "add a udev rule that gives the file to the group render, with mode 0660".into()
        }
        Some([name, _, _, members]) if members.split(',').any(|member| !user.is_empty() && member == user) => {
            format!("you are in the group {name}, but this session is older than that: log in again")
        }
        Some([name, ..]) => format!("run `sudo usermod -aG {name} $USER`, and log in again"),
        _ => format!("start the container with `--group-add {group}`"),
    }
}

fn says(file: &Path, start: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_towards_a_working_gpu_has_its_own_remedy() {
        let root = tempfile::tempdir().unwrap();
        let steps: [(&[(&str, &str)], &str); 6] = [
            (&[], "ZLUDA_DEVICE=sim"),
            (
                &[("sys/bus/pci/devices/1/vendor", "0x1002\n"), ("sys/bus/pci/devices/1/class", "0x030000\n")],
                "modprobe",
            ),
            (&[("sys/module/amdgpu/version", "")], "CONFIG_HSA_AMD"),
            (&[("sys/class/kfd/kfd/dev", "")], "--device /dev/kfd"),
            (&[("dev/kfd", ""), ("dev/dri/renderD128", "")], "no render node"),
            (&[("sys/class/drm/renderD128/device/vendor", "0x1002\n")], "renderD128 can be used"),
        ];
        for (files, expected) in steps {
            for (path, text) in files {
                fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
                fs::write(root.path().join(path), text).unwrap();
            }
            let last = format!("{:?}", examine(root.path(), Device::Amd).last());
            assert!(last.contains(expected), "{last}");
        }
    }

    #[test]
    fn a_refusal_is_explained_by_the_files_group() {
        let groups = "root:x:0:\nrender:x:105:ann,bob\n";
        for (errno, group, mode, user, expected) in [
            (13, 105, 0o660, "eve", "usermod -aG render"),
            (13, 105, 0o660, "bob", "this session"),
            (13, 0, 0o600, "bob", "udev"),
            (13, 990, 0o660, "bob", "--group-add 990"),
            (1, 105, 0o660, "bob", "sandbox"),
            (22, 105, 0o660, "bob", "dmesg"),
        ] {
            let remedy = access_remedy(&io::Error::from_raw_os_error(errno), group, mode, groups, user);
            assert!(remedy.contains(expected), "{remedy}");
        }
    }
}
