//! Starting and ending, the versions, and finding a GPU.

use std::sync::Arc;

use parking_lot::Mutex;
use shim::inventory::{self, Gpu};
use shim::prelude::*;

use crate::identity::uuid_text;
use crate::*;

/// One more than the GPU's index, so that null is none.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Device(usize);

struct State {
    /// Each start needs its end.
    starts: usize,
    /// They are kept after the last end, since some programs start NVML for each question.
    gpus: Option<Arc<[Gpu]>>,
}

static STATE: Mutex<State> = Mutex::new(State { starts: 0, gpus: None });

/// Programs compare the driver's version with the least that a version of CUDA needs. These are those, newest first.
const DRIVERS: [(i32, &str); 4] = [(13000, "580.65.06"), (12080, "570.26"), (12000, "525.60.13"), (0, "520.61.05")];

fn gpus() -> Result<Arc<[Gpu]>> {
    let state = STATE.lock();
    state.gpus.clone().filter(|_| state.starts > 0).ok_or(Kind::Status(NVML_ERROR_UNINITIALIZED).into())
}

fn start() -> Result {
    let mut state = STATE.lock();
    if state.gpus.is_none() {
        state.gpus = Some(inventory::take()?.into());
    }
    state.starts += 1;
    Ok(())
}

fn driver_version() -> Result<&'static str> {
    let cuda = gpus().and_then(|_| shim::driver::version())?;
    DRIVERS.iter().find(|(since, _)| cuda >= *since).map(|(_, driver)| *driver).ok_or(Kind::Internal.into())
}

fn find(out: Out<Device>, is_wanted: impl Fn(&Gpu) -> bool) -> Result {
    out.write(Device(gpus()?.iter().position(is_wanted).ok_or(Kind::Status(NVML_ERROR_NOT_FOUND))? + 1))
}

/// Takes `domain:bus:device.function`, where the domain or the function may be left out.
fn parse_pci(text: &str) -> Option<[u32; 3]> {
    let place = text.strip_suffix(".0").unwrap_or(text);
    match place.split(':').map(|part| u32::from_str_radix(part, 16).ok()).collect::<Option<Vec<_>>>()?[..] {
        [domain, bus, device] => Some([domain, bus, device]),
        [bus, device] => Some([0, bus, device]),
        _ => None,
    }
}

impl Device {
    pub fn gpu(self) -> Result<Gpu> {
        gpus()?.get(self.0.wrapping_sub(1)).cloned().ok_or(Kind::UnknownHandle.into())
    }
}

exports! {
    fn nvmlInit, nvmlInit_v2() {
        start()
    }

    fn nvmlInitWithFlags(_flags: u32) {
        start()
    }

    fn nvmlShutdown() {
        let mut state = STATE.lock();
        state.starts = state.starts.checked_sub(1).ok_or(Kind::Status(NVML_ERROR_UNINITIALIZED))?;
        Ok(())
    }

    fn nvmlSystemGetDriverVersion(out: Out<c_char>, capacity: u32) {
        write_text(out, capacity, driver_version()?)
    }

    fn nvmlSystemGetNVMLVersion(out: Out<c_char>, capacity: u32) {
        write_text(out, capacity, &format!("{}.{}", shim::driver::version()? / 1000, driver_version()?))
    }

    fn nvmlSystemGetCudaDriverVersion, nvmlSystemGetCudaDriverVersion_v2(out: Out<i32>) {
        out.write(shim::driver::version()?)
    }

    fn nvmlDeviceGetCount, nvmlDeviceGetCount_v2(out: Out<u32>) {
        out.write(gpus()?.len() as u32)
    }

    fn nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2(index: u32, out: Out<Device>) {
        let device = Device(index as usize + 1);
        device.gpu().and_then(|_| out.write(device))
    }

    fn nvmlDeviceGetHandleByUUID(uuid: In<c_char>, out: Out<Device>) {
        let uuid = uuid.text()?.to_string_lossy();
        find(out, |gpu| uuid_text(gpu).eq_ignore_ascii_case(&uuid))
    }

    fn nvmlDeviceGetHandleByPciBusId, nvmlDeviceGetHandleByPciBusId_v2(id: In<c_char>, out: Out<Device>) {
        let pci = gpus().and_then(|_| parse_pci(&id.text()?.to_string_lossy()).ok_or(Kind::InvalidValue.into()))?;
        find(out, |gpu| gpu.pci == pci)
    }

    fn nvmlDeviceGetIndex(device: Device, out: Out<u32>) {
        device.gpu().and_then(|_| out.write(device.0 as u32 - 1))
    }
}
