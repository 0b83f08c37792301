//! Streams, events and launches.

use crate::*;

handles!(CUevent, CUstream);

pub type CUhostFn = Option<unsafe extern "system" fn(*mut c_void)>;
pub type CUstreamCallback = Option<unsafe extern "system" fn(CUstream, CUresult, *mut c_void)>;

declare! {
    constants {
        CU_EVENT_SCHED_AUTO: u32 = 0;
        CU_EVENT_SCHED_SPIN: u32 = 1;
        CU_EVENT_SCHED_YIELD: u32 = 2;
        CU_EVENT_SCHED_BLOCKING_SYNC: u32 = 4;
        CU_STREAM_DEFAULT: u32 = 0;
        CU_STREAM_NON_BLOCKING: u32 = 1;
        CU_EVENT_DEFAULT: u32 = 0;
        CU_EVENT_BLOCKING_SYNC: u32 = 1;
        CU_EVENT_DISABLE_TIMING: u32 = 2;
        CU_EVENT_INTERPROCESS: u32 = 4;
        CU_EVENT_RECORD_DEFAULT: u32 = 0;
        CU_EVENT_RECORD_EXTERNAL: u32 = 1;
        CU_EVENT_WAIT_DEFAULT: u32 = 0;
        CU_EVENT_WAIT_EXTERNAL: u32 = 1;
        CU_STREAM_WAIT_VALUE_GEQ: u32 = 0;
        CU_STREAM_WAIT_VALUE_EQ: u32 = 1;
        CU_STREAM_WAIT_VALUE_AND: u32 = 2;
        CU_STREAM_WAIT_VALUE_NOR: u32 = 3;
        CU_STREAM_WAIT_VALUE_FLUSH: u32 = 0x40000000;
        CU_STREAM_WRITE_VALUE_DEFAULT: u32 = 0;
        CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER: u32 = 1;
        CU_STREAM_MEMORY_BARRIER_TYPE_SYS: u32 = 0;
        CU_STREAM_MEMORY_BARRIER_TYPE_GPU: u32 = 1;
        CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC: u32 = 2;
        CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC: u32 = 1;
        CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT: usize = 1;
        CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT: usize = 2;
        CU_LAUNCH_PARAM_END_AS_INT: usize = 0;
    }
    enums {
        CUstreamBatchMemOpType {
            CU_STREAM_MEM_OP_WAIT_VALUE_32 = 1,
            CU_STREAM_MEM_OP_WRITE_VALUE_32 = 2,
            CU_STREAM_MEM_OP_WAIT_VALUE_64 = 4,
            CU_STREAM_MEM_OP_WRITE_VALUE_64 = 5,
            CU_STREAM_MEM_OP_BARRIER = 6,
            CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES = 3,
        }
        CUlaunchAttributeID {
            CU_LAUNCH_ATTRIBUTE_IGNORE = 0,
            CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW = 1,
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE = 2,
            CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY = 3,
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4,
            CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE = 5,
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT = 7,
            CU_LAUNCH_ATTRIBUTE_PRIORITY = 8,
            CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP = 9,
            CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN = 10,
            CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION = 11,
            CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT = 12,
            CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE = 13,
            CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT = 14,
            CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING = 16,
            CU_LAUNCH_ATTRIBUTE_MAX = 17,
        }
        CUaccessProperty {
            CU_ACCESS_PROPERTY_NORMAL = 0,
            CU_ACCESS_PROPERTY_STREAMING = 1,
            CU_ACCESS_PROPERTY_PERSISTING = 2,
        }
        CUsynchronizationPolicy {
            CU_SYNC_POLICY_AUTO = 1,
            CU_SYNC_POLICY_SPIN = 2,
            CU_SYNC_POLICY_YIELD = 3,
            CU_SYNC_POLICY_BLOCKING_SYNC = 4,
        }
        CUclusterSchedulingPolicy {
            CU_CLUSTER_SCHEDULING_POLICY_DEFAULT = 0,
            CU_CLUSTER_SCHEDULING_POLICY_SPREAD = 1,
            CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING = 2,
        }
        CUlaunchMemSyncDomain {
            CU_LAUNCH_MEM_SYNC_DOMAIN_DEFAULT = 0,
            CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE = 1,
        }
    }
    records {
        union CUstreamBatchMemOpParams {
            operation: CUstreamBatchMemOpType,
            waitValue: CUstreamBatchMemOpParams_waitValue,
            writeValue: CUstreamBatchMemOpParams_writeValue,
            flushRemoteWrites: CUstreamBatchMemOpParams_flushRemoteWrites,
            memoryBarrier: CUstreamBatchMemOpParams_memoryBarrier,
            pad: [u64; 6],
        }
        struct CUstreamBatchMemOpParams_waitValue {
            operation: CUstreamBatchMemOpType,
            address: CUdeviceptr,
            anonymous: CUstreamBatchMemOpParams_waitValue_anonymous,
            flags: u32,
            alias: CUdeviceptr,
        }
        union CUstreamBatchMemOpParams_waitValue_anonymous {
            value: u32,
            value64: u64,
        }
        struct CUstreamBatchMemOpParams_writeValue {
            operation: CUstreamBatchMemOpType,
            address: CUdeviceptr,
            anonymous: CUstreamBatchMemOpParams_writeValue_anonymous,
            flags: u32,
            alias: CUdeviceptr,
        }
        union CUstreamBatchMemOpParams_writeValue_anonymous {
            value: u32,
            value64: u64,
        }
        struct CUstreamBatchMemOpParams_flushRemoteWrites {
            operation: CUstreamBatchMemOpType,
            flags: u32,
        }
        struct CUstreamBatchMemOpParams_memoryBarrier {
            operation: CUstreamBatchMemOpType,
            flags: u32,
        }
        union CUlaunchAttributeValue {
            pad: [c_char; 64],
            accessPolicyWindow: CUaccessPolicyWindow,
            cooperative: i32,
            syncPolicy: CUsynchronizationPolicy,
            clusterDim: CUlaunchAttributeValue_clusterDim,
            clusterSchedulingPolicyPreference: CUclusterSchedulingPolicy,
            programmaticStreamSerializationAllowed: i32,
            programmaticEvent: CUlaunchAttributeValue_programmaticEvent,
            launchCompletionEvent: CUlaunchAttributeValue_launchCompletionEvent,
            priority: i32,
            memSyncDomainMap: CUlaunchMemSyncDomainMap,
            memSyncDomain: CUlaunchMemSyncDomain,
            preferredClusterDim: CUlaunchAttributeValue_preferredClusterDim,
            deviceUpdatableKernelNode: CUlaunchAttributeValue_deviceUpdatableKernelNode,
            sharedMemCarveout: u32,
            nvlinkUtilCentricScheduling: u32,
        }
        struct CUaccessPolicyWindow {
            base_ptr: *mut c_void,
            num_bytes: usize,
            hitRatio: f32,
            hitProp: CUaccessProperty,
            missProp: CUaccessProperty,
        }
        struct CUlaunchAttributeValue_clusterDim {
            x: u32,
            y: u32,
            z: u32,
        }
        struct CUlaunchAttributeValue_programmaticEvent {
            event: CUevent,
            flags: i32,
            triggerAtBlockStart: i32,
        }
        struct CUlaunchAttributeValue_launchCompletionEvent {
            event: CUevent,
            flags: i32,
        }
        struct CUlaunchMemSyncDomainMap {
            default_: u8,
            remote: u8,
        }
        struct CUlaunchAttributeValue_preferredClusterDim {
            x: u32,
            y: u32,
            z: u32,
        }
        struct CUlaunchAttributeValue_deviceUpdatableKernelNode {
            deviceUpdatable: i32,
            devNode: CUgraphDeviceNode,
        }
        struct CUipcEventHandle {
            reserved: [c_char; 64],
        }
        struct CUDA_LAUNCH_PARAMS {
            function: CUfunction,
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            hStream: CUstream,
            kernelParams: *mut *mut c_void,
        }
        struct CUlaunchConfig {
            gridDimX: u32,
            gridDimY: u32,
            gridDimZ: u32,
            blockDimX: u32,
            blockDimY: u32,
            blockDimZ: u32,
            sharedMemBytes: u32,
            hStream: CUstream,
            attrs: *mut CUlaunchAttribute,
            numAttrs: u32,
        }
        struct CUlaunchAttribute {
            id: CUlaunchAttributeID,
            pad: [c_char; 4],
            value: CUlaunchAttributeValue,
        }
    }
}
