//! Graphs and stream capture.

use crate::*;

handles!(CUgraphNode, CUgraph, CUgraphExec, CUgraphDeviceNode, CUuserObject);

pub type CUgraphConditionalHandle = u64;

declare! {
    constants {
        CU_STREAM_ADD_CAPTURE_DEPENDENCIES: u32 = 0;
        CU_STREAM_SET_CAPTURE_DEPENDENCIES: u32 = 1;
        CU_GRAPH_DEPENDENCY_TYPE_DEFAULT: u32 = 0;
        CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC: u32 = 1;
        CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE: u32 = 1;
        CU_GRAPH_DEBUG_DOT_FLAGS_RUNTIME_TYPES: u32 = 2;
        CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_PARAMS: u32 = 4;
        CU_GRAPH_DEBUG_DOT_FLAGS_MEMCPY_NODE_PARAMS: u32 = 8;
        CU_GRAPH_DEBUG_DOT_FLAGS_MEMSET_NODE_PARAMS: u32 = 16;
        CU_GRAPH_DEBUG_DOT_FLAGS_HOST_NODE_PARAMS: u32 = 32;
        CU_GRAPH_DEBUG_DOT_FLAGS_EVENT_NODE_PARAMS: u32 = 64;
        CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_SIGNAL_NODE_PARAMS: u32 = 128;
        CU_GRAPH_DEBUG_DOT_FLAGS_EXT_SEMAS_WAIT_NODE_PARAMS: u32 = 256;
        CU_GRAPH_DEBUG_DOT_FLAGS_KERNEL_NODE_ATTRIBUTES: u32 = 512;
        CU_GRAPH_DEBUG_DOT_FLAGS_HANDLES: u32 = 0x400;
        CU_GRAPH_DEBUG_DOT_FLAGS_MEM_ALLOC_NODE_PARAMS: u32 = 0x800;
        CU_GRAPH_DEBUG_DOT_FLAGS_MEM_FREE_NODE_PARAMS: u32 = 0x1000;
        CU_GRAPH_DEBUG_DOT_FLAGS_BATCH_MEM_OP_NODE_PARAMS: u32 = 0x2000;
        CU_GRAPH_DEBUG_DOT_FLAGS_EXTRA_TOPO_INFO: u32 = 0x4000;
        CU_GRAPH_DEBUG_DOT_FLAGS_CONDITIONAL_NODE_PARAMS: u32 = 0x8000;
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC: u32 = 1;
        CU_GRAPH_USER_OBJECT_MOVE: u32 = 1;
        CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH: u32 = 1;
        CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD: u32 = 2;
        CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH: u32 = 4;
        CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY: u32 = 8;
        CU_GRAPH_KERNEL_NODE_PORT_DEFAULT: u32 = 0;
        CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER: u32 = 2;
        CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC: u32 = 1;
    }
    enums {
        CUgraphMem_attribute {
            CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT = 0,
            CU_GRAPH_MEM_ATTR_USED_MEM_HIGH = 1,
            CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT = 2,
            CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH = 3,
        }
        CUgraphNodeType {
            CU_GRAPH_NODE_TYPE_KERNEL = 0,
            CU_GRAPH_NODE_TYPE_MEMCPY = 1,
            CU_GRAPH_NODE_TYPE_MEMSET = 2,
            CU_GRAPH_NODE_TYPE_HOST = 3,
            CU_GRAPH_NODE_TYPE_GRAPH = 4,
            CU_GRAPH_NODE_TYPE_EMPTY = 5,
            CU_GRAPH_NODE_TYPE_WAIT_EVENT = 6,
            CU_GRAPH_NODE_TYPE_EVENT_RECORD = 7,
            CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL = 8,
            CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT = 9,
            CU_GRAPH_NODE_TYPE_MEM_ALLOC = 10,
            CU_GRAPH_NODE_TYPE_MEM_FREE = 11,
            CU_GRAPH_NODE_TYPE_BATCH_MEM_OP = 12,
            CU_GRAPH_NODE_TYPE_CONDITIONAL = 13,
        }
        CUgraphChildGraphNodeOwnership {
            CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE = 0,
            CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE = 1,
        }
        CUgraphConditionalNodeType {
            CU_GRAPH_COND_TYPE_IF = 0,
            CU_GRAPH_COND_TYPE_WHILE = 1,
            CU_GRAPH_COND_TYPE_SWITCH = 2,
        }
        CUgraphExecUpdateResult {
            CU_GRAPH_EXEC_UPDATE_SUCCESS = 0,
            CU_GRAPH_EXEC_UPDATE_ERROR = 1,
            CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED = 2,
            CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED = 3,
            CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED = 4,
            CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED = 5,
            CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED = 6,
            CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE = 7,
            CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED = 8,
        }
        CUgraphInstantiateResult {
            CUDA_GRAPH_INSTANTIATE_SUCCESS = 0,
            CUDA_GRAPH_INSTANTIATE_ERROR = 1,
            CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE = 2,
            CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED = 3,
            CUDA_GRAPH_INSTANTIATE_MULTIPLE_CTXS_NOT_SUPPORTED = 4,
            CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED = 5,
        }
        CUstreamCaptureMode {
            CU_STREAM_CAPTURE_MODE_GLOBAL = 0,
            CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
            CU_STREAM_CAPTURE_MODE_RELAXED = 2,
        }
        CUstreamCaptureStatus {
            CU_STREAM_CAPTURE_STATUS_NONE = 0,
            CU_STREAM_CAPTURE_STATUS_ACTIVE = 1,
            CU_STREAM_CAPTURE_STATUS_INVALIDATED = 2,
        }
    }
    records {
        struct CUDA_BATCH_MEM_OP_NODE_PARAMS {
            ctx: CUcontext,
            count: u32,
            paramArray: *mut CUstreamBatchMemOpParams,
            flags: u32,
        }
        struct CUgraphEdgeData {
            from_port: u8,
            to_port: u8,
            r#type: u8,
            reserved: [u8; 5],
        }
        struct CUDA_HOST_NODE_PARAMS {
            r#fn: CUhostFn,
            userData: *mut c_void,
        }
        struct CUDA_KERNEL_NODE_PARAMS_v1 {
            func: CUfunction,
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            kernelParams: *mut *mut c_void,
            extra: *mut *mut c_void,
        }
        struct CUDA_KERNEL_NODE_PARAMS {
            func: CUfunction,
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            kernelParams: *mut *mut c_void,
            extra: *mut *mut c_void,
            kern: CUkernel,
            ctx: CUcontext,
        }
        struct CUDA_MEM_ALLOC_NODE_PARAMS {
            poolProps: CUmemPoolProps,
            accessDescs: *const CUmemAccessDesc,
            accessDescCount: usize,
            bytesize: usize,
            dptr: CUdeviceptr,
        }
        struct CUDA_MEMSET_NODE_PARAMS {
            dst: CUdeviceptr,
            pitch: usize,
            value: u32,
            elementSize: u32,
            width: usize,
            height: usize,
        }
        struct CUgraphNodeParams {
            r#type: CUgraphNodeType,
            reserved0: [i32; 3],
            anonymous: CUgraphNodeParams_anonymous,
            reserved2: i64,
        }
        union CUgraphNodeParams_anonymous {
            reserved1: [i64; 29],
            kernel: CUDA_KERNEL_NODE_PARAMS_v3,
            memcpy: CUDA_MEMCPY_NODE_PARAMS,
            memset: CUDA_MEMSET_NODE_PARAMS_v2,
            host: CUDA_HOST_NODE_PARAMS_v2,
            graph: CUDA_CHILD_GRAPH_NODE_PARAMS,
            eventWait: CUDA_EVENT_WAIT_NODE_PARAMS,
            eventRecord: CUDA_EVENT_RECORD_NODE_PARAMS,
            extSemSignal: CUDA_EXT_SEM_SIGNAL_NODE_PARAMS_v2,
            extSemWait: CUDA_EXT_SEM_WAIT_NODE_PARAMS_v2,
            alloc: CUDA_MEM_ALLOC_NODE_PARAMS_v2,
            free: CUDA_MEM_FREE_NODE_PARAMS,
            memOp: CUDA_BATCH_MEM_OP_NODE_PARAMS_v2,
            conditional: CUDA_CONDITIONAL_NODE_PARAMS,
        }
        struct CUDA_KERNEL_NODE_PARAMS_v3 {
            func: CUfunction,
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            kernelParams: *mut *mut c_void,
            extra: *mut *mut c_void,
            kern: CUkernel,
            ctx: CUcontext,
        }
        struct CUDA_MEMCPY_NODE_PARAMS {
            flags: i32,
            reserved: i32,
            copyCtx: CUcontext,
            copyParams: CUDA_MEMCPY3D,
        }
        struct CUDA_MEMSET_NODE_PARAMS_v2 {
            dst: CUdeviceptr,
            pitch: usize,
            value: u32,
            elementSize: u32,
            width: usize,
            height: usize,
            ctx: CUcontext,
        }
        struct CUDA_HOST_NODE_PARAMS_v2 {
            r#fn: CUhostFn,
            userData: *mut c_void,
        }
        struct CUDA_CHILD_GRAPH_NODE_PARAMS {
            graph: CUgraph,
            ownership: CUgraphChildGraphNodeOwnership,
        }
        struct CUDA_EVENT_WAIT_NODE_PARAMS {
            event: CUevent,
        }
        struct CUDA_EVENT_RECORD_NODE_PARAMS {
            event: CUevent,
        }
        struct CUDA_MEM_ALLOC_NODE_PARAMS_v2 {
            poolProps: CUmemPoolProps,
            accessDescs: *const CUmemAccessDesc,
            accessDescCount: usize,
            bytesize: usize,
            dptr: CUdeviceptr,
        }
        struct CUDA_MEM_FREE_NODE_PARAMS {
            dptr: CUdeviceptr,
        }
        struct CUDA_BATCH_MEM_OP_NODE_PARAMS_v2 {
            ctx: CUcontext,
            count: u32,
            paramArray: *mut CUstreamBatchMemOpParams,
            flags: u32,
        }
        struct CUDA_CONDITIONAL_NODE_PARAMS {
            handle: CUgraphConditionalHandle,
            r#type: CUgraphConditionalNodeType,
            size: u32,
            phGraph_out: *mut CUgraph,
            ctx: CUcontext,
        }
        struct CUgraphExecUpdateResultInfo {
            result: CUgraphExecUpdateResult,
            errorNode: CUgraphNode,
            errorFromNode: CUgraphNode,
        }
        struct CUDA_GRAPH_INSTANTIATE_PARAMS {
            flags: u64,
            hUploadStream: CUstream,
            hErrNode_out: CUgraphNode,
            result_out: CUgraphInstantiateResult,
        }
    }
}
