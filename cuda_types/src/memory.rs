//! Memory, copies, pools and pointer queries.

use crate::*;

handles!(CUmemoryPool);

pub type CUdeviceptr = u64;
pub type CUdeviceptr_v1 = u32;
pub type CUmemGenericAllocationHandle = u64;

declare! {
    constants {
        CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS: u32 = 1;
        CU_MEM_ATTACH_GLOBAL: u32 = 1;
        CU_MEM_ATTACH_HOST: u32 = 2;
        CU_MEM_ATTACH_SINGLE: u32 = 4;
        CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE: u32 = 0;
        CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ: u32 = 1;
        CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE: u32 = 3;
        CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE: u32 = 1;
        CU_MEM_ALLOCATION_COMP_NONE: u32 = 0;
        CU_MEM_ALLOCATION_COMP_GENERIC: u32 = 1;
        CU_MEMCPY_FLAG_DEFAULT: u32 = 0;
        CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE: u32 = 1;
        CU_MEMHOSTALLOC_DEVICEMAP: u32 = 2;
        CU_MEMHOSTALLOC_PORTABLE: u32 = 1;
        CU_MEMHOSTALLOC_WRITECOMBINED: u32 = 4;
        CU_MEMHOSTREGISTER_DEVICEMAP: u32 = 2;
        CU_MEMHOSTREGISTER_IOMEMORY: u32 = 4;
        CU_MEMHOSTREGISTER_PORTABLE: u32 = 1;
        CU_MEMHOSTREGISTER_READ_ONLY: u32 = 8;
        CU_MEM_CREATE_USAGE_HW_DECOMPRESS: u32 = 2;
        CU_MEM_CREATE_USAGE_TILE_POOL: u32 = 1;
        CU_DEVICE_CPU: i32 = -1;
        CU_DEVICE_INVALID: i32 = -2;
    }
    enums {
        CUmemAllocationType {
            CU_MEM_ALLOCATION_TYPE_INVALID = 0,
            CU_MEM_ALLOCATION_TYPE_PINNED = 1,
            CU_MEM_ALLOCATION_TYPE_MANAGED = 2,
            CU_MEM_ALLOCATION_TYPE_MAX = 0x7fffffff,
        }
        CUmemAllocationHandleType {
            CU_MEM_HANDLE_TYPE_NONE = 0,
            CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1,
            CU_MEM_HANDLE_TYPE_WIN32 = 2,
            CU_MEM_HANDLE_TYPE_WIN32_KMT = 4,
            CU_MEM_HANDLE_TYPE_FABRIC = 8,
            CU_MEM_HANDLE_TYPE_MAX = 0x7fffffff,
        }
        CUmemLocationType {
            CU_MEM_LOCATION_TYPE_INVALID = 0,
            CU_MEM_LOCATION_TYPE_NONE = 0,
            CU_MEM_LOCATION_TYPE_DEVICE = 1,
            CU_MEM_LOCATION_TYPE_HOST = 2,
            CU_MEM_LOCATION_TYPE_HOST_NUMA = 3,
            CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT = 4,
            CU_MEM_LOCATION_TYPE_MAX = 0x7fffffff,
        }
        CUmemAccess_flags {
            CU_MEM_ACCESS_FLAGS_PROT_NONE = 0,
            CU_MEM_ACCESS_FLAGS_PROT_READ = 1,
            CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3,
            CU_MEM_ACCESS_FLAGS_PROT_MAX = 0x7fffffff,
        }
        CUmemorytype {
            CU_MEMORYTYPE_HOST = 1,
            CU_MEMORYTYPE_DEVICE = 2,
            CU_MEMORYTYPE_ARRAY = 3,
            CU_MEMORYTYPE_UNIFIED = 4,
        }
        CUmem_advise {
            CU_MEM_ADVISE_SET_READ_MOSTLY = 1,
            CU_MEM_ADVISE_UNSET_READ_MOSTLY = 2,
            CU_MEM_ADVISE_SET_PREFERRED_LOCATION = 3,
            CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION = 4,
            CU_MEM_ADVISE_SET_ACCESSED_BY = 5,
            CU_MEM_ADVISE_UNSET_ACCESSED_BY = 6,
        }
        CUmemDecompressAlgorithm {
            CU_MEM_DECOMPRESS_UNSUPPORTED = 0,
            CU_MEM_DECOMPRESS_ALGORITHM_DEFLATE = 1,
            CU_MEM_DECOMPRESS_ALGORITHM_SNAPPY = 2,
            CU_MEM_DECOMPRESS_ALGORITHM_LZ4 = 4,
        }
        CUmemAllocationGranularity_flags {
            CU_MEM_ALLOC_GRANULARITY_MINIMUM = 0,
            CU_MEM_ALLOC_GRANULARITY_RECOMMENDED = 1,
        }
        CUmemRangeHandleType {
            CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD = 1,
            CU_MEM_RANGE_HANDLE_TYPE_MAX = 0x7fffffff,
        }
        CUmemOperationType {
            CU_MEM_OPERATION_TYPE_MAP = 1,
            CU_MEM_OPERATION_TYPE_UNMAP = 2,
        }
        CUmemHandleType {
            CU_MEM_HANDLE_TYPE_GENERIC = 0,
        }
        CUmemPool_attribute {
            CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES = 1,
            CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC = 2,
            CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES = 3,
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD = 4,
            CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT = 5,
            CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH = 6,
            CU_MEMPOOL_ATTR_USED_MEM_CURRENT = 7,
            CU_MEMPOOL_ATTR_USED_MEM_HIGH = 8,
        }
        CUmem_range_attribute {
            CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY = 1,
            CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION = 2,
            CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY = 3,
            CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION = 4,
            CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE = 5,
            CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID = 6,
            CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE = 7,
            CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID = 8,
        }
        CUmemcpy3DOperandType {
            CU_MEMCPY_OPERAND_TYPE_POINTER = 1,
            CU_MEMCPY_OPERAND_TYPE_ARRAY = 2,
            CU_MEMCPY_OPERAND_TYPE_MAX = 0x7fffffff,
        }
        CUmemcpySrcAccessOrder {
            CU_MEMCPY_SRC_ACCESS_ORDER_INVALID = 0,
            CU_MEMCPY_SRC_ACCESS_ORDER_STREAM = 1,
            CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL = 2,
            CU_MEMCPY_SRC_ACCESS_ORDER_ANY = 3,
            CU_MEMCPY_SRC_ACCESS_ORDER_MAX = 0x7fffffff,
        }
        CUpointer_attribute {
            CU_POINTER_ATTRIBUTE_CONTEXT = 1,
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
            CU_POINTER_ATTRIBUTE_DEVICE_POINTER = 3,
            CU_POINTER_ATTRIBUTE_HOST_POINTER = 4,
            CU_POINTER_ATTRIBUTE_P2P_TOKENS = 5,
            CU_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6,
            CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,
            CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
            CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE = 10,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,
            CU_POINTER_ATTRIBUTE_MAPPED = 13,
            CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES = 14,
            CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE = 15,
            CU_POINTER_ATTRIBUTE_ACCESS_FLAGS = 16,
            CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17,
            CU_POINTER_ATTRIBUTE_MAPPING_SIZE = 18,
            CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR = 19,
            CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID = 20,
            CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE = 21,
        }
    }
    records {
        struct CUmemPoolProps {
            allocType: CUmemAllocationType,
            handleTypes: CUmemAllocationHandleType,
            location: CUmemLocation,
            win32SecurityAttributes: *mut c_void,
            maxSize: usize,
            usage: u16,
            reserved: [u8; 54],
        }
        struct CUmemLocation {
            r#type: CUmemLocationType,
            id: i32,
        }
        struct CUmemAccessDesc {
            location: CUmemLocation,
            flags: CUmemAccess_flags,
        }
        struct CUDA_MEMCPY3D {
            srcXInBytes: usize,
            srcY: usize,
            srcZ: usize,
            srcLOD: usize,
            srcMemoryType: CUmemorytype,
            srcHost: *const c_void,
            srcDevice: CUdeviceptr,
            srcArray: CUarray,
            reserved0: *mut c_void,
            srcPitch: usize,
            srcHeight: usize,
            dstXInBytes: usize,
            dstY: usize,
            dstZ: usize,
            dstLOD: usize,
            dstMemoryType: CUmemorytype,
            dstHost: *mut c_void,
            dstDevice: CUdeviceptr,
            dstArray: CUarray,
            reserved1: *mut c_void,
            dstPitch: usize,
            dstHeight: usize,
            WidthInBytes: usize,
            Height: usize,
            Depth: usize,
        }
        struct CUipcMemHandle {
            reserved: [c_char; 64],
        }
        struct CUmemDecompressParams {
            srcNumBytes: usize,
            dstNumBytes: usize,
            dstActBytes: *mut u32,
            src: *const c_void,
            dst: *mut c_void,
            algo: CUmemDecompressAlgorithm,
            padding: [u8; 20],
        }
        struct CUmemAllocationProp {
            r#type: CUmemAllocationType,
            requestedHandleTypes: CUmemAllocationHandleType,
            location: CUmemLocation,
            win32HandleMetaData: *mut c_void,
            allocFlags: CUmemAllocationProp_allocFlags,
        }
        struct CUmemAllocationProp_allocFlags {
            compressionType: u8,
            gpuDirectRDMACapable: u8,
            usage: u16,
            reserved: [u8; 4],
        }
        struct CUmemPoolPtrExportData {
            reserved: [u8; 64],
        }
        struct CUDA_MEMCPY2D_v1 {
            srcXInBytes: u32,
            srcY: u32,
            srcMemoryType: CUmemorytype,
            srcHost: *const c_void,
            srcDevice: CUdeviceptr_v1,
            srcArray: CUarray,
            srcPitch: u32,
            dstXInBytes: u32,
            dstY: u32,
            dstMemoryType: CUmemorytype,
            dstHost: *mut c_void,
            dstDevice: CUdeviceptr_v1,
            dstArray: CUarray,
            dstPitch: u32,
            WidthInBytes: u32,
            Height: u32,
        }
        struct CUDA_MEMCPY2D {
            srcXInBytes: usize,
            srcY: usize,
            srcMemoryType: CUmemorytype,
            srcHost: *const c_void,
            srcDevice: CUdeviceptr,
            srcArray: CUarray,
            srcPitch: usize,
            dstXInBytes: usize,
            dstY: usize,
            dstMemoryType: CUmemorytype,
            dstHost: *mut c_void,
            dstDevice: CUdeviceptr,
            dstArray: CUarray,
            dstPitch: usize,
            WidthInBytes: usize,
            Height: usize,
        }
        struct CUDA_MEMCPY3D_v1 {
            srcXInBytes: u32,
            srcY: u32,
            srcZ: u32,
            srcLOD: u32,
            srcMemoryType: CUmemorytype,
            srcHost: *const c_void,
            srcDevice: CUdeviceptr_v1,
            srcArray: CUarray,
            reserved0: *mut c_void,
            srcPitch: u32,
            srcHeight: u32,
            dstXInBytes: u32,
            dstY: u32,
            dstZ: u32,
            dstLOD: u32,
            dstMemoryType: CUmemorytype,
            dstHost: *mut c_void,
            dstDevice: CUdeviceptr_v1,
            dstArray: CUarray,
            reserved1: *mut c_void,
            dstPitch: u32,
            dstHeight: u32,
            WidthInBytes: u32,
            Height: u32,
            Depth: u32,
        }
        struct CUDA_MEMCPY3D_BATCH_OP {
            src: CUmemcpy3DOperand,
            dst: CUmemcpy3DOperand,
            extent: CUextent3D,
            srcAccessOrder: CUmemcpySrcAccessOrder,
            flags: u32,
        }
        struct CUmemcpy3DOperand {
            r#type: CUmemcpy3DOperandType,
            op: CUmemcpy3DOperand_op,
        }
        union CUmemcpy3DOperand_op {
            ptr: CUmemcpy3DOperand_op_ptr,
            array: CUmemcpy3DOperand_op_array,
        }
        struct CUmemcpy3DOperand_op_ptr {
            ptr: CUdeviceptr,
            rowLength: usize,
            layerHeight: usize,
            locHint: CUmemLocation,
        }
        struct CUmemcpy3DOperand_op_array {
            array: CUarray,
            offset: CUoffset3D,
        }
        struct CUoffset3D {
            x: usize,
            y: usize,
            z: usize,
        }
        struct CUextent3D {
            width: usize,
            height: usize,
            depth: usize,
        }
        struct CUDA_MEMCPY3D_PEER {
            srcXInBytes: usize,
            srcY: usize,
            srcZ: usize,
            srcLOD: usize,
            srcMemoryType: CUmemorytype,
            srcHost: *const c_void,
            srcDevice: CUdeviceptr,
            srcArray: CUarray,
            srcContext: CUcontext,
            srcPitch: usize,
            srcHeight: usize,
            dstXInBytes: usize,
            dstY: usize,
            dstZ: usize,
            dstLOD: usize,
            dstMemoryType: CUmemorytype,
            dstHost: *mut c_void,
            dstDevice: CUdeviceptr,
            dstArray: CUarray,
            dstContext: CUcontext,
            dstPitch: usize,
            dstHeight: usize,
            WidthInBytes: usize,
            Height: usize,
            Depth: usize,
        }
        struct CUmemcpyAttributes {
            srcAccessOrder: CUmemcpySrcAccessOrder,
            srcLocHint: CUmemLocation,
            dstLocHint: CUmemLocation,
            flags: u32,
        }
        struct CUDA_POINTER_ATTRIBUTE_P2P_TOKENS {
            p2pToken: u64,
            vaSpaceToken: u32,
        }
    }
}
