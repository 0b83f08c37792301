//! Start-up, and what a device says of itself.

use std::sync::{LazyLock, OnceLock};

use config::{ComputeCapability, settings};
use cuda_types::*;
use ffi::{In, Out};

use crate::exports::{Call, Counterpart, counterparts};

static REPORTED: LazyLock<Option<ComputeCapability>> = LazyLock::new(|| settings::DUMP_CC.get());

pub fn cuInit(call: &Call, _: u32) {
    if let (CUDA_SUCCESS, Some(recorder)) = (call.forward(), call.recorder)
        && let Err(error) = recorder.note_devices(call.driver)
    {
        log::warn!("the dump's manifest lacks the devices: {error}");
    }
}

/// The driver chooses the version, and the program gets our export of the same symbol.
pub fn cuGetProcAddress(call: &Call, name: In<c_char>, out: Out<*mut c_void>, _: i32, _: u64) {
    static COUNTERPARTS: OnceLock<Vec<Counterpart>> = OnceLock::new();
    let found = (call.forward() == CUDA_SUCCESS).then(|| out.optional()).flatten().filter(|it| !it.is_null());
    let (Some(found), Ok(name)) = (found, name.text()) else { return };
    let (found, name) = (found.addr(), name.to_string_lossy());
    let all = COUNTERPARTS.get_or_init(|| counterparts(call.driver));
    // Two symbols may share an address.
    let best = all.iter().filter(|it| it.in_driver == found).max_by_key(|it| base_name(it.symbol) == name);
    match best {
        Some(counterpart) => out.offer(counterpart.in_layer as *mut c_void),
        None => log::info!("calls of {name} are not recorded, as it is newer than the dump layer"),
    }
}

pub fn cuGetProcAddress_v2(
    call: &Call,
    name: In<c_char>,
    out: Out<*mut c_void>,
    version: i32,
    flags: u64,
    _: Out<CUdriverProcAddressQueryResult>,
) {
    cuGetProcAddress(call, name, out, version, flags)
}

pub fn cuDeviceGetAttribute(call: &Call, out: Out<i32>, attribute: CUdevice_attribute, _: CUdevice) {
    match (call.forward(), *REPORTED, attribute) {
        (CUDA_SUCCESS, Some(it), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) => out.offer(it.major as i32),
        (CUDA_SUCCESS, Some(it), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) => out.offer(it.minor as i32),
        _ => {}
    }
}

pub fn cuDeviceComputeCapability(call: &Call, major: Out<i32>, minor: Out<i32>, _: CUdevice) {
    if let (CUDA_SUCCESS, Some(it)) = (call.forward(), *REPORTED) {
        major.offer(it.major as i32);
        minor.offer(it.minor as i32);
    }
}
