//! HIP's C interface: the few types and constants that we use, and a table of functions bound one by one.
//!
//! Everything here is the same in HIP 6 and 7. `header_test.rs` compares it with AMD's headers.

#![allow(non_snake_case, non_upper_case_globals, non_camel_case_types)]

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// A stream, event, module, function, graph or allocation of HIP's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Raw(pub usize);

macro_rules! constants {
    ($($(#[$attribute:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$attribute])* pub const $name: u32 = $value;)*

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    hipErrorInvalidValue = 1;
    hipErrorOutOfMemory = 2;
    hipErrorNoDevice = 100;
    hipErrorNotReady = 600;
    hipErrorPeerAccessAlreadyEnabled = 704;
    hipStreamNonBlocking = 1;
    hipStreamCaptureModeRelaxed = 2;
    hipStreamWaitValueGte = 0;
    hipStreamWaitValueEq = 1;
    hipStreamWaitValueAnd = 2;
    hipStreamWaitValueNor = 3;
    hipEventDisableTiming = 2;
    hipHostMallocPortable = 1;
    hipHostMallocMapped = 2;
    hipHostMallocCoherent = 0x4000_0000;
    hipHostRegisterPortable = 1;
    hipHostRegisterMapped = 2;
    hipMemAttachGlobal = 1;
    hipMemcpyDefault = 4;
    hipIpcMemLazyEnablePeerAccess = 1;
    hipMemAllocationTypePinned = 1;
    hipMemLocationTypeDevice = 1;
    hipMemHandleTypePosixFileDescriptor = 1;
    #[cfg_attr(windows, allow(dead_code, reason = "it has no such descriptors"))]
    hipExternalMemoryHandleTypeOpaqueFd = 1;
    hipDevP2PAttrNativeAtomicSupported = 2;
}

/// Only the size, and the fields that no attribute gives.
#[repr(C, align(8))]
pub struct hipDeviceProp_tR0600 {
    pub before: [u8; 272],
    pub luid: [u8; 8],
    pub luidDeviceNodeMask: u32,
    pub between: [u8; 876],
    pub gcnArchName: [u8; 256],
    pub after: [u8; 56],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hipMemLocation {
    pub r#type: u32,
    pub id: i32,
}

#[repr(C)]
pub struct hipMemAllocationProp {
    pub r#type: u32,
    pub requestedHandleType: u32,
    pub location: hipMemLocation,
    pub win32HandleMetaData: usize,
    pub allocFlags: u32,
}

#[repr(C)]
pub struct hipMemAccessDesc {
    pub location: hipMemLocation,
    pub flags: u32,
}

#[repr(C)]
pub struct hipKernelNodeParams {
    pub blockDim: [u32; 3],
    pub extra: *const c_void,
    pub func: Raw,
    pub gridDim: [u32; 3],
    pub kernelParams: *const *const u8,
    pub sharedMemBytes: u32,
}

#[repr(C)]
pub struct hipExternalMemoryHandleDesc {
    pub r#type: u32,
    /// A union that starts with the file descriptor.
    pub handle: [u64; 2],
    pub size: u64,
    pub flags: u32,
    pub reserved: [u32; 16],
}

#[repr(C)]
pub struct hipExternalMemoryBufferDesc {
    pub offset: u64,
    pub size: u64,
    pub flags: u32,
    pub reserved: [u32; 16],
}

/// Names an allocation to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct IpcHandle(pub [u8; 64]);

pub type Api = Functions<Error>;

ffi::bind! {
    /// A function that this HIP lacks is `None`, and only calling it fails.
    pub struct Functions: extern "C" -> u32, prefix "";

    hipInit(flags: u32);
    hipRuntimeGetVersion(version: *mut i32);
    hipGetLastError();
    hipGetDeviceCount(count: *mut i32);
    hipSetDevice(device: i32);
    hipGetDevicePropertiesR0600(properties: *mut hipDeviceProp_tR0600, device: i32);
    hipDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32);
    hipDeviceGetName(name: *mut u8, capacity: i32, device: i32);
    hipDeviceTotalMem(size: *mut usize, device: i32);
    hipDeviceCanAccessPeer(can: *mut i32, device: i32, peer: i32);
    hipDeviceGetP2PAttribute(value: *mut i32, attribute: u32, source: i32, target: i32);
    hipDeviceEnablePeerAccess(peer: i32, flags: u32);
    hipDeviceDisablePeerAccess(peer: i32);
    hipMemGetInfo(free: *mut usize, total: *mut usize);

    hipMalloc(address: *mut u64, size: usize);
    hipMallocManaged(address: *mut u64, size: usize, flags: u32);
    hipFree(address: u64);
    hipHostMalloc(address: *mut u64, size: usize, flags: u32);
    hipHostFree(address: u64);
    hipHostRegister(address: u64, size: usize, flags: u32);
    hipHostUnregister(address: u64);
    hipHostGetDevicePointer(on_device: *mut u64, on_host: u64, flags: u32);
    hipMemAdvise(address: u64, size: usize, advice: u32, device: i32);
    hipMemPrefetchAsync(address: u64, size: usize, device: i32, stream: Raw);
    hipIpcGetMemHandle(handle: *mut IpcHandle, address: u64);
    hipIpcOpenMemHandle(address: *mut u64, handle: IpcHandle, flags: u32);
    hipIpcCloseMemHandle(address: u64);
    hipImportExternalMemory(memory: *mut Raw, description: *const hipExternalMemoryHandleDesc);
    hipExternalMemoryGetMappedBuffer(address: *mut u64, memory: Raw, description: *const hipExternalMemoryBufferDesc);
    hipDestroyExternalMemory(memory: Raw);
    hipMemAddressReserve(address: *mut u64, size: usize, alignment: usize, hint: u64, flags: u64);
    hipMemAddressFree(address: u64, size: usize);
    hipMemCreate(memory: *mut Raw, size: usize, properties: *const hipMemAllocationProp, flags: u64);
    hipMemRelease(memory: Raw);
    hipMemMap(address: u64, size: usize, offset: usize, memory: Raw, flags: u64);
    hipMemUnmap(address: u64, size: usize);
    hipMemSetAccess(address: u64, size: usize, access: *const hipMemAccessDesc, count: usize);
    hipMemExportToShareableHandle(file: *mut i32, memory: Raw, kind: u32, flags: u64);
    hipMemImportFromShareableHandle(memory: *mut Raw, file: usize, kind: u32);

    hipStreamCreateWithPriority(stream: *mut Raw, flags: u32, priority: i32);
    hipExtStreamCreateWithCUMask(stream: *mut Raw, words: u32, mask: *const u32);
    hipStreamDestroy(stream: Raw);
    hipStreamQuery(stream: Raw);
    hipStreamSynchronize(stream: Raw);
    hipStreamWaitEvent(stream: Raw, event: Raw, flags: u32);
    hipStreamWaitValue32(stream: Raw, address: u64, value: u32, flags: u32, mask: u32);
    hipStreamWaitValue64(stream: Raw, address: u64, value: u64, flags: u32, mask: u64);
    hipStreamWriteValue32(stream: Raw, address: u64, value: u32, flags: u32);
    hipStreamWriteValue64(stream: Raw, address: u64, value: u64, flags: u32);
    hipMemcpyAsync(target: u64, source: u64, size: usize, kind: u32, stream: Raw);
    hipMemcpy2DAsync(
        target: u64, target_pitch: usize, source: u64, source_pitch: usize, width: usize, height: usize, kind: u32,
        stream: Raw
    );
    hipMemsetD8Async(address: u64, value: u8, count: usize, stream: Raw);
    hipMemsetD16Async(address: u64, value: u16, count: usize, stream: Raw);
    hipMemsetD32Async(address: u64, value: u32, count: usize, stream: Raw);
    hipMemset2DAsync(address: u64, pitch: usize, value: i32, width: usize, height: usize, stream: Raw);

    hipEventCreateWithFlags(event: *mut Raw, flags: u32);
    hipEventDestroy(event: Raw);
    hipEventRecord(event: Raw, stream: Raw);
    hipEventQuery(event: Raw);
    hipEventElapsedTime(milliseconds: *mut f32, start: Raw, end: Raw);

    hipModuleLoadData(module: *mut Raw, image: *const u8);
    hipModuleUnload(module: Raw);
    hipModuleGetFunction(function: *mut Raw, module: Raw, name: *const c_char);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, function: Raw, threads: i32, shared: usize);
    hipModuleLaunchKernel(
        function: Raw, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32,
        stream: Raw, parameters: *const *const u8, extra: *const c_void
    );
    hipModuleLaunchCooperativeKernel(
        function: Raw, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32,
        stream: Raw, parameters: *const *const u8
    );

    hipStreamBeginCapture(stream: Raw, mode: u32);
    hipStreamEndCapture(stream: Raw, graph: *mut Raw);
    hipGraphGetNodes(graph: Raw, nodes: *mut Raw, count: *mut usize);
    hipGraphCreate(graph: *mut Raw, flags: u32);
    hipGraphDestroy(graph: Raw);
    hipGraphAddKernelNode(
        node: *mut Raw, graph: Raw, after: *const Raw, count: usize, parameters: *const hipKernelNodeParams
    );
    hipGraphInstantiateWithFlags(executable: *mut Raw, graph: Raw, flags: u64);
    hipGraphExecDestroy(executable: Raw);
    hipGraphLaunch(executable: Raw, stream: Raw);
}

pub static API: OnceLock<Api> = OnceLock::new();
pub static SHUT_DOWN: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn api() -> Result<&'static Api> {
    API.get().filter(|_| !SHUT_DOWN.load(Ordering::Relaxed)).ok_or_else(|| {
        std::hint::cold_path();
        Error::Unavailable
    })
}

impl ffi::CallError<u32> for Error {
    fn missing(function: &'static str) -> Self {
        Error::Missing(function)
    }

    #[inline]
    fn check(function: &'static str, status: u32) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(failure(function, status)) }
    }
}

#[cold]
fn failure(call: &'static str, status: u32) -> Error {
    // HIP 7 keeps an error until it is read, where another user of HIP in this process would take it for its own.
    if let Some(clear) = API.get().and_then(|api| api.hipGetLastError) {
        // SAFETY: it has no arguments.
        unsafe { clear() };
    }
    Error::Status { call, status }
}

/// Calls a function of HIP, which is unsafe, and gives `Result<()>`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::api().and_then(|api| api.$name($($argument),*))
    };
}

/// As `call!`, for a function whose first argument receives its result.
macro_rules! query {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        call!($name(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

/// As `call!`, for a destructor: a failure is only logged. Many of these wait for a device, so none is called once
/// that device has stopped, or any device if none is named.
macro_rules! release {
    (on $device:expr, $($call:tt)*) => {
        if let Err(error @ $crate::Error::Status { .. }) = $device.require_running().and_then(|()| call!($($call)*)) {
            log::debug!("{error}");
        }
    };
    ($($call:tt)*) => {
        if !$crate::waiting::has_any_stopped() && let Err(error @ $crate::Error::Status { .. }) = call!($($call)*) {
            log::debug!("{error}");
        }
    };
}
