//! HIP's C interface: the few types and constants that we use, and a table of functions bound one by one.
//!
//! Everything here is the same in HIP 6 and 7. `header_test.rs` compares it with AMD's headers.

#![allow(non_snake_case, non_upper_case_globals, non_camel_case_types)]

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::Library;

use crate::{Error, Result};

/// A stream, event, module, function, graph or allocation of HIP's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Raw(pub usize);

macro_rules! constants {
    ($($name:ident = $value:expr;)*) => {
        $(pub const $name: u32 = $value;)*

        #[cfg(test)]
        pub const CONSTANTS: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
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
    hipEventBlockingSync = 1;
    hipEventDisableTiming = 2;
    hipEventInterprocess = 4;
    hipHostMallocPortable = 1;
    hipHostMallocMapped = 2;
    hipHostMallocCoherent = 0x4000_0000;
    hipHostRegisterPortable = 1;
    hipHostRegisterMapped = 2;
    hipMemAttachGlobal = 1;
    hipMemAdviseSetCoarseGrain = 100;
    hipMemcpyDefault = 4;
    hipIpcMemLazyEnablePeerAccess = 1;
    hipMemAllocationTypePinned = 1;
    hipMemLocationTypeDevice = 1;
    hipMemHandleTypePosixFileDescriptor = 1;
    hipDevP2PAttrNativeAtomicSupported = 2;
    hipLimitStackSize = 0;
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

/// Names an allocation or an event to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct IpcHandle(pub [u8; 64]);

macro_rules! functions {
    ($($name:ident($($type:ty),*);)*) => {
        /// A function that this HIP lacks is `None`, and only calling it fails.
        pub struct Api {
            $(pub $name: Option<unsafe extern "C" fn($($type),*) -> u32>,)*
        }

        impl Api {
            /// # Safety
            /// `library` is HIP 6 or 7, and is never unloaded.
            pub unsafe fn bind(library: &Library) -> Self {
                // SAFETY: these are the signatures of HIP 6 and 7.
                unsafe { Self { $($name: library.get(stringify!($name)).ok().map(|symbol| *symbol),)* } }
            }
        }

        #[cfg(test)]
        pub const SIGNATURES: &[(&str, &[usize])] = &[$((stringify!($name), &[$(size_of::<$type>()),*])),*];
    };
}

functions! {
    hipInit(u32);
    hipRuntimeGetVersion(*mut i32);
    hipGetLastError();
    hipGetDeviceCount(*mut i32);
    hipSetDevice(i32);
    hipGetDevicePropertiesR0600(*mut hipDeviceProp_tR0600, i32);
    hipDeviceGetAttribute(*mut i32, u32, i32);
    hipDeviceGetName(*mut u8, i32, i32);
    hipDeviceGetUuid(*mut [u8; 16], i32);
    hipDeviceTotalMem(*mut usize, i32);
    hipDeviceCanAccessPeer(*mut i32, i32, i32);
    hipDeviceGetP2PAttribute(*mut i32, u32, i32, i32);
    hipDeviceEnablePeerAccess(i32, u32);
    hipDeviceSetLimit(u32, usize);
    hipMemGetInfo(*mut usize, *mut usize);

    hipMalloc(*mut u64, usize);
    hipMallocManaged(*mut u64, usize, u32);
    hipFree(u64);
    hipHostMalloc(*mut u64, usize, u32);
    hipHostFree(u64);
    hipHostRegister(u64, usize, u32);
    hipHostUnregister(u64);
    hipHostGetDevicePointer(*mut u64, u64, u32);
    hipMemAdvise(u64, usize, u32, i32);
    hipMemPrefetchAsync(u64, usize, i32, Raw);
    hipIpcGetMemHandle(*mut IpcHandle, u64);
    hipIpcOpenMemHandle(*mut u64, IpcHandle, u32);
    hipIpcCloseMemHandle(u64);
    hipMemAddressReserve(*mut u64, usize, usize, u64, u64);
    hipMemAddressFree(u64, usize);
    hipMemCreate(*mut Raw, usize, *const hipMemAllocationProp, u64);
    hipMemRelease(Raw);
    hipMemMap(u64, usize, usize, Raw, u64);
    hipMemUnmap(u64, usize);
    hipMemSetAccess(u64, usize, *const hipMemAccessDesc, usize);
    hipMemExportToShareableHandle(*mut i32, Raw, u32, u64);
    hipMemImportFromShareableHandle(*mut Raw, usize, u32);

    hipStreamCreateWithPriority(*mut Raw, u32, i32);
    hipStreamDestroy(Raw);
    hipStreamQuery(Raw);
    hipStreamSynchronize(Raw);
    hipStreamWaitEvent(Raw, Raw, u32);
    hipStreamWaitValue32(Raw, u64, u32, u32, u32);
    hipStreamWaitValue64(Raw, u64, u64, u32, u64);
    hipStreamWriteValue32(Raw, u64, u32, u32);
    hipStreamWriteValue64(Raw, u64, u64, u32);
    hipMemcpyAsync(u64, u64, usize, u32, Raw);
    hipMemcpy2DAsync(u64, usize, u64, usize, usize, usize, u32, Raw);
    hipMemsetD8Async(u64, u8, usize, Raw);
    hipMemsetD16Async(u64, u16, usize, Raw);
    hipMemsetD32Async(u64, u32, usize, Raw);
    hipMemset2DAsync(u64, usize, i32, usize, usize, Raw);

    hipEventCreateWithFlags(*mut Raw, u32);
    hipEventDestroy(Raw);
    hipEventRecord(Raw, Raw);
    hipEventQuery(Raw);
    hipEventSynchronize(Raw);
    hipEventElapsedTime(*mut f32, Raw, Raw);
    hipIpcGetEventHandle(*mut IpcHandle, Raw);
    hipIpcOpenEventHandle(*mut Raw, IpcHandle);

    hipModuleLoadData(*mut Raw, *const u8);
    hipModuleUnload(Raw);
    hipModuleGetFunction(*mut Raw, Raw, *const c_char);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(*mut i32, Raw, i32, usize);
    hipModuleLaunchKernel(Raw, u32, u32, u32, u32, u32, u32, u32, Raw, *const *const u8, *const c_void);
    hipModuleLaunchCooperativeKernel(Raw, u32, u32, u32, u32, u32, u32, u32, Raw, *const *const u8);

    hipStreamBeginCapture(Raw, u32);
    hipStreamEndCapture(Raw, *mut Raw);
    hipGraphGetNodes(Raw, *mut Raw, *mut usize);
    hipGraphCreate(*mut Raw, u32);
    hipGraphDestroy(Raw);
    hipGraphAddKernelNode(*mut Raw, Raw, *const Raw, usize, *const hipKernelNodeParams);
    hipGraphInstantiateWithFlags(*mut Raw, Raw, u64);
    hipGraphExecDestroy(Raw);
    hipGraphLaunch(Raw, Raw);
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

#[cold]
pub fn failure(api: &Api, call: &'static str, status: u32) -> Error {
    // HIP 7 keeps an error until it is read, where another user of HIP in this process would take it for its own.
    if let Some(clear) = api.hipGetLastError {
        // SAFETY: it has no arguments.
        unsafe { clear() };
    }
    Error::Status { call, status }
}

/// Calls a function of HIP, which is unsafe, and gives `Result<()>`.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::api().and_then(|api| {
            let function = api.$name.ok_or($crate::Error::Missing(stringify!($name)))?;
            match function($($argument),*) {
                0 => Ok(()),
                status => Err($crate::sys::failure(api, stringify!($name), status)),
            }
        })
    };
}

/// As `call!`, for a function whose first argument receives its result.
macro_rules! query {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut result = std::mem::zeroed();
        call!($name(&raw mut result, $($argument),*)).map(|()| result)
    }};
}

/// As `call!`, for a destructor: a failure is only logged.
macro_rules! release {
    ($($call:tt)*) => {
        if let Err(error @ $crate::Error::Status { .. }) = call!($($call)*) {
            log::debug!("{error}");
        }
    };
}
