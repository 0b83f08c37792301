//! Start-up. Export tables need no hook: they must reach the program untouched, since their addresses are signed.

use std::ffi::CStr;
use std::sync::{LazyLock, OnceLock};

use config::{ComputeCapability, settings};
use cuda_types::*;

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
pub unsafe fn cuGetProcAddress(call: &Call, name: *const c_char, out: *mut *mut c_void, _: i32, _: u64) {
    static COUNTERPARTS: OnceLock<Vec<Counterpart>> = OnceLock::new();
    if call.forward() != CUDA_SUCCESS || unsafe { *out }.is_null() {
        return;
    }
    let (name, found) = unsafe { (CStr::from_ptr(name).to_string_lossy(), (*out).addr()) };
    let all = COUNTERPARTS.get_or_init(|| counterparts(call.driver));
    // Two symbols may share an address.
    let best = all.iter().filter(|it| it.in_driver == found).max_by_key(|it| base_name(it.symbol) == name);
    match best {
        Some(counterpart) => unsafe { *out = counterpart.in_layer as *mut c_void },
        None => log::info!("calls of {name} are not recorded, as it is newer than the dump layer"),
    }
}

pub unsafe fn cuGetProcAddress_v2(
    call: &Call,
    name: *const c_char,
    out: *mut *mut c_void,
    version: i32,
    flags: u64,
    _: *mut CUdriverProcAddressQueryResult,
) {
    unsafe { cuGetProcAddress(call, name, out, version, flags) }
}

pub unsafe fn cuDeviceGetAttribute(call: &Call, out: *mut i32, attribute: CUdevice_attribute, _: CUdevice) {
    match (call.forward(), *REPORTED, attribute) {
        (CUDA_SUCCESS, Some(it), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) => unsafe { *out = it.major as i32 },
        (CUDA_SUCCESS, Some(it), CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) => unsafe { *out = it.minor as i32 },
        _ => {}
    }
}

pub unsafe fn cuDeviceComputeCapability(call: &Call, major: *mut i32, minor: *mut i32, _: CUdevice) {
    if let (CUDA_SUCCESS, Some(it)) = (call.forward(), *REPORTED) {
        unsafe { (*major, *minor) = (it.major as i32, it.minor as i32) };
    }
}
