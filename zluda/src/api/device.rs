//! Gpu management.

use ffi::{Object, Table};

use crate::gpu::driver;
use crate::objects::image::{Format, MAX_LINEAR_WIDTH};
use crate::prelude::*;

pub fn cuDeviceGetAttribute(out: Out<i32>, attribute: CUdevice_attribute, ordinal: CUdevice) -> Result {
    out.write(driver::device(ordinal)?.attribute(attribute)?)
}

pub fn cuDeviceGetTexture1DLinearMaxWidth(
    out: Out<usize>,
    format: CUarray_format,
    channels: u32,
    ordinal: CUdevice,
) -> Result {
    driver::device(ordinal)?;
    Format::new(format, channels)?;
    out.write(MAX_LINEAR_WIDTH)
}

pub fn cuDeviceGetCount(out: Out<i32>) -> Result {
    out.write(driver::get()?.devices.len() as i32)
}

pub fn cuDeviceGet(out: Out<CUdevice>, ordinal: i32) -> Result {
    out.write(driver::device(ordinal)?.ordinal)
}

pub fn cuDeviceGetName(out: Out<c_char>, capacity: i32, ordinal: CUdevice) -> Result {
    let device = driver::device(ordinal)?;
    require(!out.is_null() && capacity > 0)?;
    out.offer_text(&device.name, capacity as usize);
    Ok(())
}

pub fn cuDeviceGetUuid_v2(out: Out<CUuuid>, ordinal: CUdevice) -> Result {
    out.cast().write(driver::device(ordinal)?.identity.uuid)
}

pub use cuDeviceGetUuid_v2 as cuDeviceGetUuid;

pub fn cuDeviceTotalMem_v2(out: Out<usize>, ordinal: CUdevice) -> Result {
    out.write(driver::device(ordinal)?.hip.total_memory()?)
}

pub fn cuDeviceTotalMem(out: Out<u32>, ordinal: CUdevice) -> Result {
    out.write(driver::device(ordinal)?.hip.total_memory()?.try_into().unwrap_or(u32::MAX))
}

pub fn cuDeviceGetPCIBusId(out: Out<c_char>, capacity: i32, ordinal: CUdevice) -> Result {
    let [domain, bus, slot] = driver::device(ordinal)?.identity.pci;
    let id = format!("{domain:04X}:{bus:02X}:{slot:02X}.0");
    require(!out.is_null() && out.offer_text(&id, capacity.max(0) as usize) == id.len())
}

/// Takes `domain:bus:device.function`, where the domain or the function may be left out.
pub fn cuDeviceGetByPCIBusId(out: Out<CUdevice>, id: In<c_char>) -> Result {
    let id = id.text()?.to_string_lossy();
    let (place, function) = id.split_once('.').unwrap_or((&id, "0"));
    let numbers: Option<Vec<_>> =
        place.split(':').chain([function]).map(|part| u32::from_str_radix(part, 16).ok()).collect();
    let (pci, function) = match numbers.as_deref() {
        Some(&[domain, bus, slot, function]) => ([domain, bus, slot], function),
        Some(&[bus, slot, function]) => ([0, bus, slot], function),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    };
    let found = driver::get()?.devices.iter().find(|device| device.identity.pci == pci && function == 0);
    out.write(found.ok_or(CUDA_ERROR_INVALID_DEVICE)?.ordinal)
}

/// Affinity needs NVIDIA's multi-process service.
pub fn cuDeviceGetExecAffinitySupport(out: Out<i32>, kind: CUexecAffinityType, ordinal: CUdevice) -> Result {
    driver::device(ordinal)?;
    require(kind == CU_EXEC_AFFINITY_TYPE_SM_COUNT)?;
    out.write(0)
}

/// The only notification is of a memory budget, which Linux does not have. So a subscriber is never called.
struct Subscription {
    handle: CUasyncCallbackHandle,
    device: CUdevice,
}

impl Object for Subscription {
    type Handle = CUasyncCallbackHandle;
    type Error = Error;
}

static SUBSCRIPTIONS: Table<Subscription> = Table::new();

pub fn cuDeviceRegisterAsyncNotification(
    ordinal: CUdevice,
    function: CUasyncCallback,
    _data: Out<c_void>,
    out: Out<CUasyncCallbackHandle>,
) -> Result {
    let device = driver::device(ordinal)?.ordinal;
    require(function.is_some() && !out.is_null())?;
    out.write(SUBSCRIPTIONS.insert(|handle| Subscription { handle, device })?.handle)
}

pub fn cuDeviceUnregisterAsyncNotification(ordinal: CUdevice, handle: CUasyncCallbackHandle) -> Result {
    let device = driver::device(ordinal)?;
    require(handle != CUasyncCallbackHandle::NULL)?;
    require(SUBSCRIPTIONS.get(handle)?.device == device.ordinal)?;
    SUBSCRIPTIONS.remove(handle)
}
