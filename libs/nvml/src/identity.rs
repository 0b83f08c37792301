//! What a GPU is.

use shim::inventory::Gpu;
use shim::prelude::*;

use crate::sensors::{AMD, Sensors};
use crate::system::Device;
use crate::*;

const NVLINKS: u32 = 18;
const FABRIC_INFO_SIZES: [u16; 2] = [36, 40];

constants!(u32: NVML_COMPUTEMODE_DEFAULT = 0, NVML_BRAND_UNKNOWN = 0);

/// What the first two versions of the call fill.
#[derive(Clone, Copy)]
#[repr(C)]
struct EarlyPciInfo {
    short_name: [u8; 16],
    place: [u32; 3],
    id: u32,
    subsystem: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct nvmlPciInfo_t {
    early: EarlyPciInfo,
    name: [u8; 32],
}

shim::sizes!(nvmlPciInfo_t = 68);

pub fn uuid_text(gpu: &Gpu) -> String {
    let digits = format!("{:032x}", gpu.uuid);
    format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]).join("-"))
}

/// The address as a C string, with at least `digits` digits of domain.
fn pci_name<const N: usize>(gpu: &Gpu, digits: usize) -> [u8; N] {
    let ([domain, bus, device], mut name) = (gpu.pci, [0; N]);
    let text = format!("{domain:0digits$X}:{bus:02X}:{device:02X}.0");
    name.iter_mut().zip(text.bytes().take(N - 1)).for_each(|(place, byte)| *place = byte);
    name
}

fn pci_info(gpu: &Gpu) -> nvmlPciInfo_t {
    let sensors = Sensors::of(gpu);
    let pair = |high, low| Some((sensors.number(high).ok()? << 16 | sensors.number(low).ok()?) as u32);
    let id = pair("device", "vendor").unwrap_or(AMD as u32);
    let subsystem = pair("subsystem_device", "subsystem_vendor").unwrap_or(0);
    nvmlPciInfo_t {
        early: EarlyPciInfo { short_name: pci_name(gpu, 4), place: gpu.pci, id, subsystem },
        name: pci_name(gpu, 8),
    }
}

exports! {
    /// No link is active.
    fn nvmlDeviceGetNvLinkState(device: Device, link: u32, out: Out<u32>) {
        device.gpu().and(require(link < NVLINKS)).and_then(|()| out.write(0))
    }

    /// Zeros mean that the GPU is part of no fabric. A structure's version starts with its size.
    fn nvmlDeviceGetGpuFabricInfoV(device: Device, out: Out<c_void>) {
        let size = device.gpu().and_then(|_| out.cast::<u16>().read())?;
        require(FABRIC_INFO_SIZES.contains(&size))?;
        (size_of::<u32>()..size.into()).try_for_each(|at| out.cast::<u8>().at(at).write(0))
    }

    fn nvmlDeviceGetName(device: Device, out: Out<c_char>, capacity: u32) {
        write_text(out, capacity, &device.gpu()?.name)
    }

    fn nvmlDeviceGetUUID(device: Device, out: Out<c_char>, capacity: u32) {
        write_text(out, capacity, &uuid_text(&device.gpu()?))
    }

    fn nvmlDeviceGetPciInfo, nvmlDeviceGetPciInfo_v2(device: Device, out: Out<EarlyPciInfo>) {
        out.write(pci_info(&device.gpu()?).early)
    }

    fn nvmlDeviceGetPciInfo_v3(device: Device, out: Out<nvmlPciInfo_t>) {
        out.write(pci_info(&device.gpu()?))
    }

    fn nvmlDeviceGetCudaComputeCapability(device: Device, major: Out<u32>, minor: Out<u32>) {
        let capability = device.gpu()?.capability;
        major.write(capability[0]).and(minor.write(capability[1]))
    }

    fn nvmlDeviceGetMemoryBusWidth(device: Device, out: Out<u32>) {
        out.write(device.gpu()?.memory_bus_width)
    }

    fn nvmlDeviceGetBrand(device: Device, out: Out<u32>) {
        device.gpu().and_then(|_| out.write(NVML_BRAND_UNKNOWN))
    }

    fn nvmlDeviceGetComputeMode(device: Device, out: Out<u32>) {
        device.gpu().and_then(|_| out.write(NVML_COMPUTEMODE_DEFAULT))
    }
}
