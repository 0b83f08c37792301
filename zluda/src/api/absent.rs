//! The exports that are not implemented, and why. Each names itself in the log once.

#![allow(non_upper_case_globals)]
#![cfg_attr(windows, allow(dead_code, reason = "`windows.rs` implements one of them"))]

use std::sync::OnceLock;

use super::boundary::Entry;
use crate::prelude::*;

pub struct Absent {
    code: CUresult,
    reason: &'static str,
    error: OnceLock<Error>,
}

impl<Arguments> Entry<Arguments> for Absent {
    fn run(&self, _: Arguments) -> Result {
        Err(self.error.get_or_init(|| Error::new(self.code, format!("not implemented: {}", self.reason))).clone())
    }
}

macro_rules! absent {
    ($list:ident; $($code:ident, $reason:literal: $($name:ident)*;)*) => {
        $($(pub static $name: Absent = Absent { code: $code, reason: $reason, error: OnceLock::new() };)*)*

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
    REFUSED_BY_NVIDIA;
    CUDA_ERROR_INVALID_CONTEXT, "its addresses and sizes have 32 bits; use the _v2 function":
        cuArray3DCreate cuArray3DGetDescriptor cuArrayCreate cuArrayGetDescriptor cuMemAlloc cuMemAllocHost
        cuMemAllocPitch cuMemFree cuMemGetAddressRange cuMemGetInfo cuMemHostGetDevicePointer cuMemcpy2D
        cuMemcpy2DAsync cuMemcpy2DUnaligned cuMemcpy3D cuMemcpy3DAsync cuMemcpyAtoA cuMemcpyAtoD cuMemcpyAtoH
        cuMemcpyAtoHAsync cuMemcpyDtoA cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync cuMemcpyHtoA
        cuMemcpyHtoAAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemsetD16 cuMemsetD2D16 cuMemsetD2D32 cuMemsetD2D8
        cuMemsetD32 cuMemsetD8 cuModuleGetGlobal cuTexRefGetAddress cuTexRefSetAddress cuTexRefSetAddress2D;
    CUDA_ERROR_NOT_SUPPORTED, "NVIDIA's driver for Linux refuses it too":
        cuDeviceGetLuid cuProfilerInitialize;
    CUDA_ERROR_NOT_SUPPORTED, "no header declares it":
        cuMemGetAttribute cuMemGetAttribute_v2;
}

absent! {
    LACKING;
    CUDA_ERROR_NOT_SUPPORTED, "graphics interop is not supported":
        cuEGLApiInit cuEGLStreamConsumerAcquireFrame cuEGLStreamConsumerConnect cuEGLStreamConsumerConnectWithFlags
        cuEGLStreamConsumerDisconnect cuEGLStreamConsumerReleaseFrame cuEGLStreamProducerConnect
        cuEGLStreamProducerDisconnect cuEGLStreamProducerPresentFrame cuEGLStreamProducerReturnFrame cuGLCtxCreate
        cuGLCtxCreate_v2 cuGLGetDevices cuGLGetDevices_v2 cuGLInit cuGLMapBufferObject cuGLMapBufferObjectAsync
        cuGLMapBufferObjectAsync_v2 cuGLMapBufferObject_v2 cuGLRegisterBufferObject cuGLSetBufferObjectMapFlags
        cuGLUnmapBufferObject cuGLUnmapBufferObjectAsync cuGLUnregisterBufferObject cuGraphicsEGLRegisterImage
        cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage cuGraphicsMapResources
        cuGraphicsResourceGetMappedEglFrame cuGraphicsResourceGetMappedMipmappedArray
        cuGraphicsResourceGetMappedPointer cuGraphicsResourceGetMappedPointer_v2 cuGraphicsResourceSetMapFlags
        cuGraphicsResourceSetMapFlags_v2 cuGraphicsSubResourceGetMappedArray cuGraphicsUnmapResources
        cuGraphicsUnregisterResource cuGraphicsVDPAURegisterOutputSurface cuGraphicsVDPAURegisterVideoSurface
        cuVDPAUCtxCreate cuVDPAUCtxCreate_v2 cuVDPAUGetDevice;
    CUDA_ERROR_NOT_SUPPORTED, "external memory and semaphores are not supported":
        cuDestroyExternalMemory cuDestroyExternalSemaphore cuDeviceGetNvSciSyncAttributes
        cuExternalMemoryGetMappedBuffer cuExternalMemoryGetMappedMipmappedArray
        cuGraphAddExternalSemaphoresSignalNode cuGraphAddExternalSemaphoresWaitNode
        cuGraphExecExternalSemaphoresSignalNodeSetParams cuGraphExecExternalSemaphoresWaitNodeSetParams
        cuGraphExternalSemaphoresSignalNodeGetParams cuGraphExternalSemaphoresSignalNodeSetParams
        cuGraphExternalSemaphoresWaitNodeGetParams cuGraphExternalSemaphoresWaitNodeSetParams cuImportExternalMemory
        cuImportExternalSemaphore cuSignalExternalSemaphoresAsync cuWaitExternalSemaphoresAsync;
    CUDA_ERROR_NOT_SUPPORTED, "green contexts are not supported":
        cuCtxFromGreenCtx cuCtxGetDevResource cuDevResourceGenerateDesc cuDevSmResourceSplitByCount
        cuDeviceGetDevResource cuGreenCtxCreate cuGreenCtxDestroy cuGreenCtxGetDevResource cuGreenCtxGetId
        cuGreenCtxRecordEvent cuGreenCtxStreamCreate cuGreenCtxWaitEvent;
    CUDA_ERROR_NOT_SUPPORTED, "checkpoints and core dumps need NVIDIA's kernel driver":
        cuCheckpointProcessCheckpoint cuCheckpointProcessGetRestoreThreadId cuCheckpointProcessGetState
        cuCheckpointProcessLock cuCheckpointProcessRestore cuCheckpointProcessUnlock cuCoredumpGetAttribute
        cuCoredumpGetAttributeGlobal cuCoredumpSetAttribute cuCoredumpSetAttributeGlobal;
    CUDA_ERROR_NOT_SUPPORTED, "AMD's GPUs have no multicast memory, tensor maps, clusters or decompression engine":
        cuMemBatchDecompressAsync cuMulticastAddDevice cuMulticastBindAddr cuMulticastBindMem cuMulticastCreate
        cuMulticastGetGranularity cuMulticastUnbind cuOccupancyMaxActiveClusters cuOccupancyMaxPotentialClusterSize
        cuTensorMapEncodeIm2col cuTensorMapEncodeIm2colWide cuTensorMapEncodeTiled cuTensorMapReplaceAddress;
    CUDA_ERROR_NOT_SUPPORTED, "GPUDirect and DMA buffers are not supported":
        cuFlushGPUDirectRDMAWrites cuMemGetHandleForAddressRange;
    CUDA_ERROR_NOT_SUPPORTED, "sparse arrays are not supported":
        cuMemMapArrayAsync;
}
