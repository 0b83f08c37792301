//! Graphics interop, external memory, checkpoints, core dumps, multicast and tensor maps.

use crate::*;

handles!(CUexternalMemory, CUexternalSemaphore, CUeglStreamConnection, CUgraphicsResource);

pub type CUeglColorFormat = u32;

declare! {
    constants {}
    enums {
        CUprocessState {
            CU_PROCESS_STATE_RUNNING = 0,
            CU_PROCESS_STATE_LOCKED = 1,
            CU_PROCESS_STATE_CHECKPOINTED = 2,
            CU_PROCESS_STATE_FAILED = 3,
        }
        CUcoredumpSettings {
            CU_COREDUMP_ENABLE_ON_EXCEPTION = 1,
            CU_COREDUMP_TRIGGER_HOST = 2,
            CU_COREDUMP_LIGHTWEIGHT = 3,
            CU_COREDUMP_ENABLE_USER_TRIGGER = 4,
            CU_COREDUMP_FILE = 5,
            CU_COREDUMP_PIPE = 6,
            CU_COREDUMP_GENERATION_FLAGS = 7,
            CU_COREDUMP_MAX = 8,
        }
        CUcigDataType {
            CIG_DATA_TYPE_D3D12_COMMAND_QUEUE = 1,
            CIG_DATA_TYPE_NV_BLOB = 2,
        }
        CUeglFrameType {
            CU_EGL_FRAME_TYPE_ARRAY = 0,
            CU_EGL_FRAME_TYPE_PITCH = 1,
        }
        CUflushGPUDirectRDMAWritesTarget {
            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX = 0,
        }
        CUflushGPUDirectRDMAWritesScope {
            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER = 100,
            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES = 200,
        }
        CUGLDeviceList {
            CU_GL_DEVICE_LIST_ALL = 1,
            CU_GL_DEVICE_LIST_CURRENT_FRAME = 2,
            CU_GL_DEVICE_LIST_NEXT_FRAME = 3,
        }
        CUexternalMemoryHandleType {
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD = 1,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32 = 2,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT = 3,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP = 4,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE = 5,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE = 6,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT = 7,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF = 8,
            CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD = 9,
        }
        CUexternalSemaphoreHandleType {
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD = 1,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32 = 2,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_KMT = 3,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE = 4,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_FENCE = 5,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC = 6,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX = 7,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D11_KEYED_MUTEX_KMT = 8,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD = 9,
            CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_WIN32 = 10,
        }
        CUmulticastGranularity_flags {
            CU_MULTICAST_GRANULARITY_MINIMUM = 0,
            CU_MULTICAST_GRANULARITY_RECOMMENDED = 1,
        }
        CUtensorMapDataType {
            CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
            CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
            CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
            CU_TENSOR_MAP_DATA_TYPE_INT32 = 3,
            CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4,
            CU_TENSOR_MAP_DATA_TYPE_INT64 = 5,
            CU_TENSOR_MAP_DATA_TYPE_FLOAT16 = 6,
            CU_TENSOR_MAP_DATA_TYPE_FLOAT32 = 7,
            CU_TENSOR_MAP_DATA_TYPE_FLOAT64 = 8,
            CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 = 9,
            CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ = 10,
            CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 = 11,
            CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ = 12,
            CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B = 13,
            CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B = 14,
            CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B = 15,
        }
        CUtensorMapInterleave {
            CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
            CU_TENSOR_MAP_INTERLEAVE_16B = 1,
            CU_TENSOR_MAP_INTERLEAVE_32B = 2,
        }
        CUtensorMapSwizzle {
            CU_TENSOR_MAP_SWIZZLE_NONE = 0,
            CU_TENSOR_MAP_SWIZZLE_32B = 1,
            CU_TENSOR_MAP_SWIZZLE_64B = 2,
            CU_TENSOR_MAP_SWIZZLE_128B = 3,
            CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B = 4,
            CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B = 5,
            CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B = 6,
        }
        CUtensorMapL2promotion {
            CU_TENSOR_MAP_L2_PROMOTION_NONE = 0,
            CU_TENSOR_MAP_L2_PROMOTION_L2_64B = 1,
            CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
            CU_TENSOR_MAP_L2_PROMOTION_L2_256B = 3,
        }
        CUtensorMapFloatOOBfill {
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA = 1,
        }
        CUtensorMapIm2ColWideMode {
            CU_TENSOR_MAP_IM2COL_WIDE_MODE_W = 0,
            CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 = 1,
        }
    }
    records {
        struct CUcheckpointCheckpointArgs {
            reserved: [u64; 8],
        }
        struct CUcheckpointLockArgs {
            timeoutMs: u32,
            reserved0: u32,
            reserved1: [u64; 7],
        }
        struct CUcheckpointRestoreArgs {
            gpuPairs: *mut CUcheckpointGpuPair,
            gpuPairsCount: u32,
            reserved: [c_char; 44],
            reserved1: u64,
        }
        struct CUcheckpointGpuPair {
            oldUuid: CUuuid,
            newUuid: CUuuid,
        }
        struct CUcheckpointUnlockArgs {
            reserved: [u64; 8],
        }
        struct CUctxCigParam {
            sharedDataType: CUcigDataType,
            sharedData: *mut c_void,
        }
        struct CUeglFrame {
            frame: CUeglFrame_frame,
            width: u32,
            height: u32,
            depth: u32,
            pitch: u32,
            planeCount: u32,
            numChannels: u32,
            frameType: CUeglFrameType,
            eglColorFormat: CUeglColorFormat,
            cuFormat: CUarray_format,
        }
        union CUeglFrame_frame {
            pArray: [CUarray; 3],
            pPitch: [*mut c_void; 3],
        }
        struct CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
            offset: u64,
            size: u64,
            flags: u32,
            reserved: [u32; 16],
        }
        struct CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC {
            offset: u64,
            arrayDesc: CUDA_ARRAY3D_DESCRIPTOR,
            numLevels: u32,
            reserved: [u32; 16],
        }
        struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS {
            extSemArray: *mut CUexternalSemaphore,
            paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
            numExtSems: u32,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS {
            params: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params,
            flags: u32,
            reserved: [u32; 16],
        }
        struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params {
            fence: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_fence,
            nvSciSync: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_nvSciSync,
            keyedMutex: CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_keyedMutex,
            reserved: [u32; 12],
        }
        struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_fence {
            value: u64,
        }
        union CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_nvSciSync {
            fence: *mut c_void,
            reserved: u64,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS_params_keyedMutex {
            key: u64,
        }
        struct CUDA_EXT_SEM_WAIT_NODE_PARAMS {
            extSemArray: *mut CUexternalSemaphore,
            paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
            numExtSems: u32,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS {
            params: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params,
            flags: u32,
            reserved: [u32; 16],
        }
        struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params {
            fence: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_fence,
            nvSciSync: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_nvSciSync,
            keyedMutex: CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_keyedMutex,
            reserved: [u32; 10],
        }
        struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_fence {
            value: u64,
        }
        union CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_nvSciSync {
            fence: *mut c_void,
            reserved: u64,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS_params_keyedMutex {
            key: u64,
            timeoutMs: u32,
        }
        struct CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2 {
            extSemArray: *mut CUexternalSemaphore,
            paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS,
            numExtSems: u32,
        }
        struct CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2 {
            extSemArray: *mut CUexternalSemaphore,
            paramsArray: *const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS,
            numExtSems: u32,
        }
        struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            r#type: CUexternalMemoryHandleType,
            handle: CUDA_EXTERNAL_MEMORY_HANDLE_DESC_handle,
            size: u64,
            flags: u32,
            reserved: [u32; 16],
        }
        union CUDA_EXTERNAL_MEMORY_HANDLE_DESC_handle {
            fd: i32,
            win32: CUDA_EXTERNAL_MEMORY_HANDLE_DESC_handle_win32,
            nvSciBufObject: *const c_void,
        }
        struct CUDA_EXTERNAL_MEMORY_HANDLE_DESC_handle_win32 {
            handle: *mut c_void,
            name: *const c_void,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            r#type: CUexternalSemaphoreHandleType,
            handle: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_handle,
            flags: u32,
            reserved: [u32; 16],
        }
        union CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_handle {
            fd: i32,
            win32: CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_handle_win32,
            nvSciSyncObj: *const c_void,
        }
        struct CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_handle_win32 {
            handle: *mut c_void,
            name: *const c_void,
        }
        struct CUmulticastObjectProp {
            numDevices: u32,
            size: usize,
            handleTypes: u64,
            flags: u64,
        }
        struct CUtensorMap {
            opaque: [u64; 16],
        }
    }
}
