//! How a GPU is doing: memory, temperature, power, clocks and load.

use shim::inventory::Gpu;
use shim::prelude::*;

use crate::sensors::{Clock, Sensors};
use crate::system::Device;
use crate::*;

constants!(u32: NVML_TEMPERATURE_GPU = 0, nvmlMemory_v2 = 0x2000028);

enumerations! {
    nvmlClockType_t { NVML_CLOCK_GRAPHICS = 0, NVML_CLOCK_SM = 1, NVML_CLOCK_MEM = 2, NVML_CLOCK_VIDEO = 3 }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct nvmlMemory_t {
    total: u64,
    free: u64,
    used: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct nvmlMemory_v2_t {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

shim::sizes!(nvmlMemory_t = 24, nvmlMemory_v2_t = 40);

/// Without the kernel's figure, this process's driver is asked if it runs on that GPU. Else it is the figure at the
/// start.
fn memory(gpu: &Gpu) -> nvmlMemory_t {
    let total = gpu.total_memory;
    let used = Sensors::of(gpu).number("mem_info_vram_used").unwrap_or_else(|_| {
        let own = Context::current().and_then(|context| Gpu::of(context).ok()).filter(|own| own.uuid == gpu.uuid);
        total.saturating_sub(own.as_ref().unwrap_or(gpu).free_memory)
    });
    nvmlMemory_t { total, free: total.saturating_sub(used), used: used.min(total) }
}

fn clock_of(clock: nvmlClockType_t) -> Result<Clock> {
    match clock.known()? {
        NVML_CLOCK_VIDEO => Err(Kind::NotSupported.into()),
        NVML_CLOCK_MEM => Ok(Clock::Memory),
        _ => Ok(Clock::Processor),
    }
}

fn report(device: Device, out: Out<u32>, read: impl FnOnce(&Sensors) -> Result<u64>) -> Result {
    let sensors = Sensors::of(&device.gpu()?);
    out.check()?;
    out.write(read(&sensors)? as u32)
}

exports! {
    fn nvmlDeviceGetMemoryInfo(device: Device, out: Out<nvmlMemory_t>) {
        out.write(memory(&device.gpu()?))
    }

    fn nvmlDeviceGetMemoryInfo_v2(device: Device, out: Out<nvmlMemory_v2_t>) {
        let nvmlMemory_t { total, free, used } = memory(&device.gpu()?);
        match out.read()?.version {
            version @ nvmlMemory_v2 => out.write(nvmlMemory_v2_t { version, total, reserved: 0, free, used }),
            _ => Err(Kind::Status(NVML_ERROR_FUNCTION_NOT_FOUND).into()),
        }
    }

    fn nvmlDeviceGetTemperature(device: Device, sensor: u32, out: Out<u32>) {
        report(device, out, |sensors| require(sensor == NVML_TEMPERATURE_GPU).and(sensors.celsius()))
    }

    fn nvmlDeviceGetPowerUsage(device: Device, out: Out<u32>) {
        report(device, out, Sensors::milliwatts)
    }

    fn nvmlDeviceGetPowerManagementLimit, nvmlDeviceGetEnforcedPowerLimit(device: Device, out: Out<u32>) {
        report(device, out, Sensors::milliwatt_limit)
    }

    fn nvmlDeviceGetFanSpeed(device: Device, out: Out<u32>) {
        report(device, out, Sensors::fan_percent)
    }

    fn nvmlDeviceGetFanSpeed_v2(device: Device, fan: u32, out: Out<u32>) {
        report(device, out, |sensors| require(fan == 0).and(sensors.fan_percent()))
    }

    fn nvmlDeviceGetClockInfo(device: Device, clock: nvmlClockType_t, out: Out<u32>) {
        report(device, out, |sensors| sensors.megahertz(clock_of(clock)?))
    }

    fn nvmlDeviceGetMaxClockInfo(device: Device, clock: nvmlClockType_t, out: Out<u32>) {
        let gpu = device.gpu()?;
        let kilohertz = match clock_of(clock)? {
            Clock::Processor => gpu.processor_clock,
            Clock::Memory => gpu.memory_clock,
        };
        out.write(kilohertz / 1000)
    }

    /// The percentages of time in which the processor and the memory were busy.
    fn nvmlDeviceGetUtilizationRates(device: Device, out: Out<[u32; 2]>) {
        let sensors = Sensors::of(&device.gpu()?);
        // An integrated GPU has no figure for its memory.
        out.write([sensors.number("gpu_busy_percent")? as u32, sensors.number("mem_busy_percent").unwrap_or(0) as u32])
    }

    fn nvmlDeviceGetCurrPcieLinkWidth(device: Device, out: Out<u32>) {
        report(device, out, |sensors| sensors.number("current_link_width"))
    }

    fn nvmlDeviceGetMaxPcieLinkWidth(device: Device, out: Out<u32>) {
        report(device, out, |sensors| sensors.number("max_link_width"))
    }

    fn nvmlDeviceGetCurrPcieLinkGeneration(device: Device, out: Out<u32>) {
        report(device, out, |sensors| sensors.link_generation("current_link_speed"))
    }

    fn nvmlDeviceGetMaxPcieLinkGeneration(device: Device, out: Out<u32>) {
        report(device, out, |sensors| sensors.link_generation("max_link_speed"))
    }
}
