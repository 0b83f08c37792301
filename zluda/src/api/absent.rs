//! The exports that are not implemented, and why. Each that NVIDIA's driver has names itself in the log once.

#![allow(non_upper_case_globals)]
#![cfg_attr(windows, allow(dead_code, reason = "`windows.rs` implements one of them"))]

use std::sync::OnceLock;

use super::boundary::Entry;
use crate::prelude::*;

pub struct Absent {
    code: CUresult,
    reason: &'static str,
    /// Says it in the log, or not.
    explain: fn(CUresult, String) -> Error,
    error: OnceLock<Error>,
}

impl<Arguments> Entry<Arguments> for Absent {
    fn run(&self, _: Arguments) -> Result {
        Err(self.error.get_or_init(|| (self.explain)(self.code, format!("not implemented: {}", self.reason))).clone())
    }
}

macro_rules! absent {
    ($list:ident, $explain:path; $($code:ident, $reason:literal: $($name:ident)*;)*) => {
        $($(pub static $name: Absent = Absent { code: $code, reason: $reason, explain: $explain, error: OnceLock::new() };)*)*

        /// Each name and its reason, which ends in a NUL.
        #[allow(dead_code, reason = "only the coverage page reads one of the lists")]
        const $list: &[(&str, &str)] = &[$($((stringify!($name), concat!($reason, "\0")),)*)*];
    };
}

fn terminated_reason(list: &[(&str, &'static str)], function: &str) -> Option<&'static str> {
    list.iter().find(|(name, _)| *name == function).map(|(_, reason)| *reason)
}

#[cfg(test)]
pub fn reason(function: &str) -> Option<&'static str> {
    terminated_reason(LACKING, function).or(terminated_reason(REFUSED_BY_NVIDIA, function))?.strip_suffix('\0')
}

/// Tells `zluda check` why an export that works in NVIDIA's driver does not in ours, or gives null.
///
/// # Safety
/// `function` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn zluda_absent(function: *const c_char) -> *const c_char {
    // SAFETY: the caller's contract.
    let function = unsafe { std::ffi::CStr::from_ptr(function) }.to_string_lossy();
    terminated_reason(LACKING, &function).map_or(std::ptr::null(), |reason| reason.as_ptr().cast())
}

// NVIDIA's driver too gives the first group only to contexts of the 32-bit interface.
absent! {
    REFUSED_BY_NVIDIA, Error::quiet;
    CUDA_ERROR_INVALID_CONTEXT, "its addresses and sizes have 32 bits, so NVIDIA's driver refuses it too; use the _v2 function":
        cuArray3DCreate cuArray3DGetDescriptor cuArrayCreate cuArrayGetDescriptor cuMemAlloc cuMemAllocHost
        cuMemAllocPitch cuMemFree cuMemGetAddressRange cuMemGetInfo cuMemHostGetDevicePointer cuMemcpy2D
        cuMemcpy2DAsync cuMemcpy2DUnaligned cuMemcpy3D cuMemcpy3DAsync cuMemcpyAtoA cuMemcpyAtoD cuMemcpyAtoH
        cuMemcpyAtoHAsync cuMemcpyDtoA cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyHtoA
        cuMemcpyHtoAAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemsetD16 cuMemsetD2D16 cuMemsetD2D32 cuMemsetD2D8
        cuMemsetD32 cuMemsetD8 cuModuleGetGlobal cuTexRefGetAddress cuTexRefSetAddress cuTexRefSetAddress2D
        cuGLMapBufferObject cuGLMapBufferObjectAsync cuGraphicsResourceGetMappedPointer;
    CUDA_ERROR_NOT_SUPPORTED, "NVIDIA's driver for Linux refuses it too":
        cuDeviceGetLuid cuProfilerInitialize;
    CUDA_ERROR_NOT_SUPPORTED, "no header declares it, and NVIDIA's driver refuses it too":
        cuMemGetAttribute cuMemGetAttribute_v2;
}

absent! {
    LACKING, Error::new;
    CUDA_ERROR_NOT_SUPPORTED, "interop with EGL's streams and images, VDPAU and NvSci is not supported":
        cuDeviceGetNvSciSyncAttributes cuEGLApiInit cuEGLStreamConsumerAcquireFrame cuEGLStreamConsumerConnect
        cuEGLStreamConsumerConnectWithFlags cuEGLStreamConsumerDisconnect cuEGLStreamConsumerReleaseFrame
        cuEGLStreamProducerConnect cuEGLStreamProducerDisconnect cuEGLStreamProducerPresentFrame
        cuEGLStreamProducerReturnFrame cuGraphicsEGLRegisterImage cuGraphicsResourceGetMappedEglFrame
        cuGraphicsVDPAURegisterOutputSurface cuGraphicsVDPAURegisterVideoSurface cuVDPAUCtxCreate cuVDPAUCtxCreate_v2
        cuVDPAUGetDevice;
    CUDA_ERROR_NOT_SUPPORTED, "this interop is for contexts with addresses of 32 bits; use cuGLCtxCreate_v2": cuGLCtxCreate;
    CUDA_ERROR_NOT_SUPPORTED, "checkpoints need the kernel driver's help, which AMD's gives only to CRIU's amdgpu plug-in":
        cuCheckpointProcessCheckpoint cuCheckpointProcessGetRestoreThreadId cuCheckpointProcessGetState
        cuCheckpointProcessLock cuCheckpointProcessRestore cuCheckpointProcessUnlock;
    CUDA_ERROR_NOT_SUPPORTED, "AMD's GPUs have no multicast memory, tensor maps, clusters or decompression engine":
        cuMemBatchDecompressAsync cuMulticastAddDevice cuMulticastBindAddr cuMulticastBindMem cuMulticastCreate
        cuMulticastGetGranularity cuMulticastUnbind cuOccupancyMaxActiveClusters cuOccupancyMaxPotentialClusterSize
        cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide cuTensorMapEncodeTiled cuTensorMapReplaceAddress;
    CUDA_ERROR_NOT_SUPPORTED, "interop with other devices, by GPUDirect or DMA buffers, is not supported":
        cuFlushGPUDirectRDMAWrites cuMemGetHandleForAddressRange;
}

#[cfg(windows)]
absent! {
    LACKING_ON_WINDOWS, Error::new;
    CUDA_ERROR_NOT_SUPPORTED, "external memory and semaphores are supported only on Linux":
        cuDestroyExternalMemory cuExternalMemoryGetMappedBuffer cuExternalMemoryGetMappedMipmappedArray
        cuImportExternalMemory cuImportExternalSemaphore;
}
