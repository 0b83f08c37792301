//! The processes that compute on a GPU, as the kernel's amdkfd driver lists them.

use std::path::Path;

use config::settings;
use shim::inventory::Gpu;
use shim::prelude::*;

use crate::system::Device;
use crate::*;

const KFD: &str = "/sys/class/kfd/kfd";
/// The instance of a GPU that is not partitioned.
const NO_INSTANCE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
struct nvmlProcessInfo_v1_t {
    pid: u32,
    used: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct nvmlProcessInfo_t {
    first: nvmlProcessInfo_v1_t,
    instances: [u32; 2],
}

shim::sizes!(nvmlProcessInfo_v1_t = 16, nvmlProcessInfo_t = 24);

fn folders(dir: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn number_in(file: &Path) -> Option<u64> {
    std::fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// `None` if the kernel does not know the GPU.
fn listed(kfd: &Path, [domain, bus, device]: [u32; 3]) -> Option<Vec<nvmlProcessInfo_v1_t>> {
    let place = [format!("domain {domain}"), format!("location_id {}", bus << 8 | device << 3)];
    let is_there = |text: String| place.iter().all(|wanted| text.lines().any(|line| line == wanted));
    let node = folders(&kfd.join("topology/nodes"))
        .find(|node| std::fs::read_to_string(node.join("properties")).is_ok_and(is_there))?;
    let usage = format!("vram_{}", number_in(&node.join("gpu_id"))?);
    let process = |dir: std::path::PathBuf| {
        let used = number_in(&dir.join(&usage)).filter(|&used| used > 0)?;
        Some(nvmlProcessInfo_v1_t { pid: dir.file_name()?.to_str()?.parse().ok()?, used })
    };
    let mut processes: Vec<_> = folders(&kfd.join("proc")).filter_map(process).collect();
    processes.sort();
    Some(processes)
}

/// Without the kernel's list only this process is known. A software GPU has no other.
fn processes(gpu: &Gpu) -> Vec<nvmlProcessInfo_v1_t> {
    let is_real = settings::DEVICE.get() != config::Device::Sim;
    is_real.then(|| listed(Path::new(KFD), gpu.pci)).flatten().unwrap_or_else(|| {
        let own = Context::current().and_then(|context| Gpu::of(context).ok()).filter(|own| own.uuid == gpu.uuid);
        let used = own.map(|own| own.total_memory.saturating_sub(own.free_memory));
        used.map(|used| nvmlProcessInfo_v1_t { pid: std::process::id(), used }).into_iter().collect()
    })
}

fn report<T: Copy>(device: Device, count: Out<u32>, out: Out<T>, form: fn(nvmlProcessInfo_v1_t) -> T) -> Result {
    let (processes, room) = (processes(&device.gpu()?), count.read()?);
    count.write(processes.len() as u32)?;
    if processes.len() > room as usize {
        return Err(Kind::Status(NVML_ERROR_INSUFFICIENT_SIZE).into());
    }
    processes.into_iter().enumerate().try_for_each(|(index, process)| out.at(index).write(form(process)))
}

exports! {
    fn nvmlDeviceGetComputeRunningProcesses(device: Device, count: Out<u32>, out: Out<nvmlProcessInfo_v1_t>) {
        report(device, count, out, |process| process)
    }

    fn nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses_v3(
        device: Device, count: Out<u32>, out: Out<nvmlProcessInfo_t>,
    ) {
        report(device, count, out, |first| nvmlProcessInfo_t { first, instances: [NO_INSTANCE; 2] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_processes_with_memory_on_that_gpu_are_listed() {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("topology/nodes/1/properties", "simd_count 192\nlocation_id 768\ndomain 0\n"),
            ("topology/nodes/1/gpu_id", "4660\n"),
            ("topology/nodes/2/properties", "simd_count 192\nlocation_id 7680\ndomain 0\n"),
            ("topology/nodes/2/gpu_id", "22\n"),
            ("proc/901/vram_4660", "1048576\n"),
            ("proc/901/vram_22", "0\n"),
            ("proc/77/vram_4660", "4096\n"),
            ("proc/80/vram_22", "8192\n"),
        ] {
            let path = dir.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let on = |bus| listed(dir.path(), [0, bus, 0]).map(|all| all.iter().map(|it| (it.pid, it.used)).collect());
        assert_eq!([3, 30, 4].map(on), [Some(vec![(77, 4096), (901, 1 << 20)]), Some(vec![(80, 8192)]), None]);
    }
}
