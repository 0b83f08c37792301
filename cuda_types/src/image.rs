//! Arrays, textures and surfaces.

use crate::*;

handles!(CUarray, CUcontext, CUmipmappedArray, CUsurfref, CUtexref);

pub type CUsurfObject = u64;
pub type CUtexObject = u64;

declare! {
    constants {
        CUDA_ARRAY3D_2DARRAY: u32 = 1;
        CUDA_ARRAY3D_COLOR_ATTACHMENT: u32 = 32;
        CUDA_ARRAY3D_CUBEMAP: u32 = 4;
        CUDA_ARRAY3D_DEFERRED_MAPPING: u32 = 128;
        CUDA_ARRAY3D_DEPTH_TEXTURE: u32 = 16;
        CUDA_ARRAY3D_LAYERED: u32 = 1;
        CUDA_ARRAY3D_SPARSE: u32 = 64;
        CUDA_ARRAY3D_SURFACE_LDST: u32 = 2;
        CUDA_ARRAY3D_TEXTURE_GATHER: u32 = 8;
        CUDA_ARRAY3D_VIDEO_ENCODE_DECODE: u32 = 256;
        CU_PARAM_TR_DEFAULT: i32 = -1;
        CU_TRSA_OVERRIDE_FORMAT: u32 = 1;
        CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION: u32 = 32;
        CU_TRSF_NORMALIZED_COORDINATES: u32 = 2;
        CU_TRSF_READ_AS_INTEGER: usize = 1;
        CU_TRSF_SEAMLESS_CUBEMAP: u32 = 64;
        CU_TRSF_SRGB: u32 = 16;
    }
    enums {
        CUarray_format {
            CU_AD_FORMAT_UNSIGNED_INT8 = 1,
            CU_AD_FORMAT_UNSIGNED_INT16 = 2,
            CU_AD_FORMAT_UNSIGNED_INT32 = 3,
            CU_AD_FORMAT_SIGNED_INT8 = 8,
            CU_AD_FORMAT_SIGNED_INT16 = 9,
            CU_AD_FORMAT_SIGNED_INT32 = 10,
            CU_AD_FORMAT_HALF = 16,
            CU_AD_FORMAT_FLOAT = 32,
            CU_AD_FORMAT_NV12 = 176,
            CU_AD_FORMAT_UNORM_INT8X1 = 192,
            CU_AD_FORMAT_UNORM_INT8X2 = 193,
            CU_AD_FORMAT_UNORM_INT8X4 = 194,
            CU_AD_FORMAT_UNORM_INT16X1 = 195,
            CU_AD_FORMAT_UNORM_INT16X2 = 196,
            CU_AD_FORMAT_UNORM_INT16X4 = 197,
            CU_AD_FORMAT_SNORM_INT8X1 = 198,
            CU_AD_FORMAT_SNORM_INT8X2 = 199,
            CU_AD_FORMAT_SNORM_INT8X4 = 200,
            CU_AD_FORMAT_SNORM_INT16X1 = 201,
            CU_AD_FORMAT_SNORM_INT16X2 = 202,
            CU_AD_FORMAT_SNORM_INT16X4 = 203,
            CU_AD_FORMAT_BC1_UNORM = 145,
            CU_AD_FORMAT_BC1_UNORM_SRGB = 146,
            CU_AD_FORMAT_BC2_UNORM = 147,
            CU_AD_FORMAT_BC2_UNORM_SRGB = 148,
            CU_AD_FORMAT_BC3_UNORM = 149,
            CU_AD_FORMAT_BC3_UNORM_SRGB = 150,
            CU_AD_FORMAT_BC4_UNORM = 151,
            CU_AD_FORMAT_BC4_SNORM = 152,
            CU_AD_FORMAT_BC5_UNORM = 153,
            CU_AD_FORMAT_BC5_SNORM = 154,
            CU_AD_FORMAT_BC6H_UF16 = 155,
            CU_AD_FORMAT_BC6H_SF16 = 156,
            CU_AD_FORMAT_BC7_UNORM = 157,
            CU_AD_FORMAT_BC7_UNORM_SRGB = 158,
            CU_AD_FORMAT_P010 = 159,
            CU_AD_FORMAT_P016 = 161,
            CU_AD_FORMAT_NV16 = 162,
            CU_AD_FORMAT_P210 = 163,
            CU_AD_FORMAT_P216 = 164,
            CU_AD_FORMAT_YUY2 = 165,
            CU_AD_FORMAT_Y210 = 166,
            CU_AD_FORMAT_Y216 = 167,
            CU_AD_FORMAT_AYUV = 168,
            CU_AD_FORMAT_Y410 = 169,
            CU_AD_FORMAT_Y416 = 177,
            CU_AD_FORMAT_Y444_PLANAR8 = 178,
            CU_AD_FORMAT_Y444_PLANAR10 = 179,
            CU_AD_FORMAT_YUV444_8bit_SemiPlanar = 180,
            CU_AD_FORMAT_YUV444_16bit_SemiPlanar = 181,
            CU_AD_FORMAT_UNORM_INT_101010_2 = 80,
            CU_AD_FORMAT_MAX = 0x7fffffff,
        }
        CUdevResourceType {
            CU_DEV_RESOURCE_TYPE_INVALID = 0,
            CU_DEV_RESOURCE_TYPE_SM = 1,
            CU_DEV_RESOURCE_TYPE_MAX = 2,
        }
        CUresourcetype {
            CU_RESOURCE_TYPE_ARRAY = 0,
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY = 1,
            CU_RESOURCE_TYPE_LINEAR = 2,
            CU_RESOURCE_TYPE_PITCH2D = 3,
        }
        CUarraySparseSubresourceType {
            CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_SPARSE_LEVEL = 0,
            CU_ARRAY_SPARSE_SUBRESOURCE_TYPE_MIPTAIL = 1,
        }
        CUaddress_mode {
            CU_TR_ADDRESS_MODE_WRAP = 0,
            CU_TR_ADDRESS_MODE_CLAMP = 1,
            CU_TR_ADDRESS_MODE_MIRROR = 2,
            CU_TR_ADDRESS_MODE_BORDER = 3,
        }
        CUfilter_mode {
            CU_TR_FILTER_MODE_POINT = 0,
            CU_TR_FILTER_MODE_LINEAR = 1,
        }
        CUresourceViewFormat {
            CU_RES_VIEW_FORMAT_NONE = 0,
            CU_RES_VIEW_FORMAT_UINT_1X8 = 1,
            CU_RES_VIEW_FORMAT_UINT_2X8 = 2,
            CU_RES_VIEW_FORMAT_UINT_4X8 = 3,
            CU_RES_VIEW_FORMAT_SINT_1X8 = 4,
            CU_RES_VIEW_FORMAT_SINT_2X8 = 5,
            CU_RES_VIEW_FORMAT_SINT_4X8 = 6,
            CU_RES_VIEW_FORMAT_UINT_1X16 = 7,
            CU_RES_VIEW_FORMAT_UINT_2X16 = 8,
            CU_RES_VIEW_FORMAT_UINT_4X16 = 9,
            CU_RES_VIEW_FORMAT_SINT_1X16 = 10,
            CU_RES_VIEW_FORMAT_SINT_2X16 = 11,
            CU_RES_VIEW_FORMAT_SINT_4X16 = 12,
            CU_RES_VIEW_FORMAT_UINT_1X32 = 13,
            CU_RES_VIEW_FORMAT_UINT_2X32 = 14,
            CU_RES_VIEW_FORMAT_UINT_4X32 = 15,
            CU_RES_VIEW_FORMAT_SINT_1X32 = 16,
            CU_RES_VIEW_FORMAT_SINT_2X32 = 17,
            CU_RES_VIEW_FORMAT_SINT_4X32 = 18,
            CU_RES_VIEW_FORMAT_FLOAT_1X16 = 19,
            CU_RES_VIEW_FORMAT_FLOAT_2X16 = 20,
            CU_RES_VIEW_FORMAT_FLOAT_4X16 = 21,
            CU_RES_VIEW_FORMAT_FLOAT_1X32 = 22,
            CU_RES_VIEW_FORMAT_FLOAT_2X32 = 23,
            CU_RES_VIEW_FORMAT_FLOAT_4X32 = 24,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC1 = 25,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC2 = 26,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC3 = 27,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC4 = 28,
            CU_RES_VIEW_FORMAT_SIGNED_BC4 = 29,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC5 = 30,
            CU_RES_VIEW_FORMAT_SIGNED_BC5 = 31,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC6H = 32,
            CU_RES_VIEW_FORMAT_SIGNED_BC6H = 33,
            CU_RES_VIEW_FORMAT_UNSIGNED_BC7 = 34,
        }
    }
    records {
        struct CUDA_ARRAY3D_DESCRIPTOR_v1 {
            Width: u32,
            Height: u32,
            Depth: u32,
            Format: CUarray_format,
            NumChannels: u32,
            Flags: u32,
        }
        struct CUDA_ARRAY3D_DESCRIPTOR {
            Width: usize,
            Height: usize,
            Depth: usize,
            Format: CUarray_format,
            NumChannels: u32,
            Flags: u32,
        }
        struct CUDA_ARRAY_DESCRIPTOR_v1 {
            Width: u32,
            Height: u32,
            Format: CUarray_format,
            NumChannels: u32,
        }
        struct CUDA_ARRAY_DESCRIPTOR {
            Width: usize,
            Height: usize,
            Format: CUarray_format,
            NumChannels: u32,
        }
        struct CUDA_ARRAY_MEMORY_REQUIREMENTS {
            size: usize,
            alignment: usize,
            reserved: [u32; 4],
        }
        struct CUDA_ARRAY_SPARSE_PROPERTIES {
            tileExtent: CUDA_ARRAY_SPARSE_PROPERTIES_tileExtent,
            miptailFirstLevel: u32,
            miptailSize: u64,
            flags: u32,
            reserved: [u32; 4],
        }
        struct CUDA_ARRAY_SPARSE_PROPERTIES_tileExtent {
            width: u32,
            height: u32,
            depth: u32,
        }
        struct CUarrayMapInfo {
            resourceType: CUresourcetype,
            resource: CUarrayMapInfo_resource,
            subresourceType: CUarraySparseSubresourceType,
            subresource: CUarrayMapInfo_subresource,
            memOperationType: CUmemOperationType,
            memHandleType: CUmemHandleType,
            memHandle: CUarrayMapInfo_memHandle,
            offset: u64,
            deviceBitMask: u32,
            flags: u32,
            reserved: [u32; 2],
        }
        union CUarrayMapInfo_resource {
            mipmap: CUmipmappedArray,
            array: CUarray,
        }
        union CUarrayMapInfo_subresource {
            sparseLevel: CUarrayMapInfo_subresource_sparseLevel,
            miptail: CUarrayMapInfo_subresource_miptail,
        }
        struct CUarrayMapInfo_subresource_sparseLevel {
            level: u32,
            layer: u32,
            offsetX: u32,
            offsetY: u32,
            offsetZ: u32,
            extentWidth: u32,
            extentHeight: u32,
            extentDepth: u32,
        }
        struct CUarrayMapInfo_subresource_miptail {
            layer: u32,
            offset: u64,
            size: u64,
        }
        union CUarrayMapInfo_memHandle {
            memHandle: CUmemGenericAllocationHandle,
        }
        struct CUDA_RESOURCE_DESC {
            resType: CUresourcetype,
            res: CUDA_RESOURCE_DESC_res,
            flags: u32,
        }
        union CUDA_RESOURCE_DESC_res {
            array: CUDA_RESOURCE_DESC_res_array,
            mipmap: CUDA_RESOURCE_DESC_res_mipmap,
            linear: CUDA_RESOURCE_DESC_res_linear,
            pitch2D: CUDA_RESOURCE_DESC_res_pitch2D,
            reserved: CUDA_RESOURCE_DESC_res_reserved,
        }
        struct CUDA_RESOURCE_DESC_res_array {
            hArray: CUarray,
        }
        struct CUDA_RESOURCE_DESC_res_mipmap {
            hMipmappedArray: CUmipmappedArray,
        }
        struct CUDA_RESOURCE_DESC_res_linear {
            devPtr: CUdeviceptr,
            format: CUarray_format,
            numChannels: u32,
            sizeInBytes: usize,
        }
        struct CUDA_RESOURCE_DESC_res_pitch2D {
            devPtr: CUdeviceptr,
            format: CUarray_format,
            numChannels: u32,
            width: usize,
            height: usize,
            pitchInBytes: usize,
        }
        struct CUDA_RESOURCE_DESC_res_reserved {
            reserved: [i32; 32],
        }
        struct CUDA_TEXTURE_DESC {
            addressMode: [CUaddress_mode; 3],
            filterMode: CUfilter_mode,
            flags: u32,
            maxAnisotropy: u32,
            mipmapFilterMode: CUfilter_mode,
            mipmapLevelBias: f32,
            minMipmapLevelClamp: f32,
            maxMipmapLevelClamp: f32,
            borderColor: [f32; 4],
            reserved: [i32; 12],
        }
        struct CUDA_RESOURCE_VIEW_DESC {
            format: CUresourceViewFormat,
            width: usize,
            height: usize,
            depth: usize,
            firstMipmapLevel: u32,
            lastMipmapLevel: u32,
            firstLayer: u32,
            lastLayer: u32,
            reserved: [u32; 16],
        }
    }
}
