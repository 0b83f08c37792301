//! Devices, contexts and the driver itself.

use crate::*;

handles!(CUgreenCtx, CUdevResourceDesc, CUasyncCallbackHandle, CUlogsCallbackHandle);

pub type CUdevice = i32;
pub type CUlogIterator = u32;
pub type CUasyncCallback = Option<unsafe extern "system" fn(*mut CUasyncNotificationInfo, *mut c_void, CUasyncCallbackHandle)>;
pub type CUlogsCallback = Option<unsafe extern "system" fn(*mut c_void, CUlogLevel, *mut c_char, usize)>;

declare! {
    constants {
        CU_CTX_SCHED_AUTO: u32 = 0;
        CU_CTX_SCHED_SPIN: u32 = 1;
        CU_CTX_SCHED_YIELD: u32 = 2;
        CU_CTX_SCHED_BLOCKING_SYNC: u32 = 4;
        CU_CTX_BLOCKING_SYNC: u32 = 4;
        CU_CTX_SCHED_MASK: u32 = 7;
        CU_CTX_MAP_HOST: u32 = 8;
        CU_CTX_LMEM_RESIZE_TO_MAX: u32 = 16;
        CU_CTX_COREDUMP_ENABLE: u32 = 32;
        CU_CTX_USER_COREDUMP_ENABLE: u32 = 64;
        CU_CTX_SYNC_MEMOPS: u32 = 128;
        CU_CTX_FLAGS_MASK: u32 = 255;
        CU_COMPUTEMODE_DEFAULT: u32 = 0;
        CU_COMPUTEMODE_PROHIBITED: u32 = 2;
        CU_COMPUTEMODE_EXCLUSIVE_PROCESS: u32 = 3;
        CU_GET_PROC_ADDRESS_DEFAULT: u32 = 0;
        CU_GET_PROC_ADDRESS_LEGACY_STREAM: u32 = 1;
        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM: u32 = 2;
        CU_ATOMIC_CAPABILITY_SIGNED: u32 = 1;
        CU_ATOMIC_CAPABILITY_UNSIGNED: u32 = 2;
        CU_ATOMIC_CAPABILITY_REDUCTION: u32 = 4;
        CU_ATOMIC_CAPABILITY_SCALAR_32: u32 = 8;
        CU_ATOMIC_CAPABILITY_SCALAR_64: u32 = 16;
        CU_ATOMIC_CAPABILITY_SCALAR_128: u32 = 32;
        CU_ATOMIC_CAPABILITY_VECTOR_32x4: u32 = 64;
        CU_DEVICE_NUMA_CONFIG_NONE: u32 = 0;
        CU_DEVICE_NUMA_CONFIG_NUMA_NODE: u32 = 1;
        CU_GREEN_CTX_DEFAULT_STREAM: u32 = 1;
        CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING: u32 = 1;
        CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE: u32 = 2;
    }
    enums {
        CUexecAffinityType {
            CU_EXEC_AFFINITY_TYPE_SM_COUNT = 0,
            CU_EXEC_AFFINITY_TYPE_MAX = 1,
        }
        CUlimit {
            CU_LIMIT_STACK_SIZE = 0,
            CU_LIMIT_PRINTF_FIFO_SIZE = 1,
            CU_LIMIT_MALLOC_HEAP_SIZE = 2,
            CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH = 3,
            CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT = 4,
            CU_LIMIT_MAX_L2_FETCH_GRANULARITY = 5,
            CU_LIMIT_PERSISTING_L2_CACHE_SIZE = 6,
            CU_LIMIT_SHMEM_SIZE = 7,
            CU_LIMIT_CIG_ENABLED = 8,
            CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED = 9,
            CU_LIMIT_MAX = 10,
        }
        CUsharedconfig {
            CU_SHARED_MEM_CONFIG_DEFAULT_BANK_SIZE = 0,
            CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE = 1,
            CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE = 2,
        }
        CUatomicOperation {
            CU_ATOMIC_OPERATION_INTEGER_ADD = 0,
            CU_ATOMIC_OPERATION_INTEGER_MIN = 1,
            CU_ATOMIC_OPERATION_INTEGER_MAX = 2,
            CU_ATOMIC_OPERATION_INTEGER_INCREMENT = 3,
            CU_ATOMIC_OPERATION_INTEGER_DECREMENT = 4,
            CU_ATOMIC_OPERATION_AND = 5,
            CU_ATOMIC_OPERATION_OR = 6,
            CU_ATOMIC_OPERATION_XOR = 7,
            CU_ATOMIC_OPERATION_EXCHANGE = 8,
            CU_ATOMIC_OPERATION_CAS = 9,
            CU_ATOMIC_OPERATION_FLOAT_ADD = 10,
            CU_ATOMIC_OPERATION_FLOAT_MIN = 11,
            CU_ATOMIC_OPERATION_FLOAT_MAX = 12,
            CU_ATOMIC_OPERATION_MAX = 13,
        }
        CUdevice_P2PAttribute {
            CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK = 1,
            CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED = 2,
            CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED = 3,
            CU_DEVICE_P2P_ATTRIBUTE_ACCESS_ACCESS_SUPPORTED = 4,
            CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED = 4,
            CU_DEVICE_P2P_ATTRIBUTE_ONLY_PARTIAL_NATIVE_ATOMIC_SUPPORTED = 5,
        }
        CUasyncNotificationType {
            CU_ASYNC_NOTIFICATION_TYPE_OVER_BUDGET = 1,
        }
        CUdriverProcAddressQueryResult {
            CU_GET_PROC_ADDRESS_SUCCESS = 0,
            CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND = 1,
            CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT = 2,
        }
        CUlogLevel {
            CU_LOG_LEVEL_ERROR = 0,
            CU_LOG_LEVEL_WARNING = 1,
        }
    }
    records {
        struct CUuuid {
            bytes: [c_char; 16],
        }
        struct CUexecAffinityParam {
            r#type: CUexecAffinityType,
            param: CUexecAffinityParam_param,
        }
        union CUexecAffinityParam_param {
            smCount: CUexecAffinitySmCount,
        }
        struct CUexecAffinitySmCount {
            val: u32,
        }
        struct CUctxCreateParams {
            execAffinityParams: *mut CUexecAffinityParam,
            numExecAffinityParams: i32,
            cigParams: *mut CUctxCigParam,
        }
        struct CUdevResource {
            r#type: CUdevResourceType,
            _internal_padding: [u8; 92],
            anonymous: CUdevResource_anonymous,
        }
        union CUdevResource_anonymous {
            sm: CUdevSmResource,
            _oversize: [u8; 48],
        }
        struct CUdevSmResource {
            smCount: u32,
            minSmPartitionSize: u32,
            smCoscheduledAlignment: u32,
        }
        struct CUdevprop {
            maxThreadsPerBlock: i32,
            maxThreadsDim: [i32; 3],
            maxGridSize: [i32; 3],
            sharedMemPerBlock: i32,
            totalConstantMemory: i32,
            SIMDWidth: i32,
            memPitch: i32,
            regsPerBlock: i32,
            clockRate: i32,
            textureAlign: i32,
        }
        struct CUasyncNotificationInfo {
            r#type: CUasyncNotificationType,
            info: CUasyncNotificationInfo_info,
        }
        union CUasyncNotificationInfo_info {
            overBudget: CUasyncNotificationInfo_info_overBudget,
        }
        struct CUasyncNotificationInfo_info_overBudget {
            bytesOverBudget: u64,
        }
    }
}
