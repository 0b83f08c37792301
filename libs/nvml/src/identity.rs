//! What a GPU is.

use shim::inventory::Gpu;
use shim::prelude::*;

use crate::sensors::{AMD, Sensors};
use crate::system::Device;
use crate::*;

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
