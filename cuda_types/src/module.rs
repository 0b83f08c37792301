//! Modules, libraries, the linker and functions.

use crate::*;

handles!(CUfunction, CUmodule, CUkernel, CUlibrary, CUlinkState);

pub type CUoccupancyB2DSize = Option<unsafe extern "system" fn(i32) -> usize>;

declare! {
    constants {
        CU_OCCUPANCY_DEFAULT: u32 = 0;
        CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE: u32 = 1;
        CU_SHAREDMEM_CARVEOUT_DEFAULT: i32 = -1;
        CU_SHAREDMEM_CARVEOUT_MAX_SHARED: i32 = 100;
        CU_SHAREDMEM_CARVEOUT_MAX_L1: i32 = 0;
        CU_PREFER_PTX: u32 = 0;
        CU_PREFER_BINARY: u32 = 1;
        CU_JIT_CACHE_OPTION_NONE: u32 = 0;
        CU_JIT_CACHE_OPTION_CG: u32 = 1;
        CU_JIT_CACHE_OPTION_CA: u32 = 2;
    }
    enums {
        CUfunc_cache {
            CU_FUNC_CACHE_PREFER_NONE = 0,
            CU_FUNC_CACHE_PREFER_SHARED = 1,
            CU_FUNC_CACHE_PREFER_L1 = 2,
            CU_FUNC_CACHE_PREFER_EQUAL = 3,
        }
        CUfunction_attribute {
            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
            CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES = 2,
            CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
            CU_FUNC_ATTRIBUTE_NUM_REGS = 4,
            CU_FUNC_ATTRIBUTE_PTX_VERSION = 5,
            CU_FUNC_ATTRIBUTE_BINARY_VERSION = 6,
            CU_FUNC_ATTRIBUTE_CACHE_MODE_CA = 7,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
            CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT = 9,
            CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET = 10,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH = 11,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT = 12,
            CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH = 13,
            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14,
            CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE = 15,
            CU_FUNC_ATTRIBUTE_MAX = 16,
        }
        CUfunctionLoadingState {
            CU_FUNCTION_LOADING_STATE_UNLOADED = 0,
            CU_FUNCTION_LOADING_STATE_LOADED = 1,
            CU_FUNCTION_LOADING_STATE_MAX = 2,
        }
        CUjit_option {
            CU_JIT_MAX_REGISTERS = 0,
            CU_JIT_THREADS_PER_BLOCK = 1,
            CU_JIT_WALL_TIME = 2,
            CU_JIT_INFO_LOG_BUFFER = 3,
            CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES = 4,
            CU_JIT_ERROR_LOG_BUFFER = 5,
            CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
            CU_JIT_OPTIMIZATION_LEVEL = 7,
            CU_JIT_TARGET_FROM_CUCONTEXT = 8,
            CU_JIT_TARGET = 9,
            CU_JIT_FALLBACK_STRATEGY = 10,
            CU_JIT_GENERATE_DEBUG_INFO = 11,
            CU_JIT_LOG_VERBOSE = 12,
            CU_JIT_GENERATE_LINE_INFO = 13,
            CU_JIT_CACHE_MODE = 14,
            CU_JIT_NEW_SM3X_OPT = 15,
            CU_JIT_FAST_COMPILE = 16,
            CU_JIT_GLOBAL_SYMBOL_NAMES = 17,
            CU_JIT_GLOBAL_SYMBOL_ADDRESSES = 18,
            CU_JIT_GLOBAL_SYMBOL_COUNT = 19,
            CU_JIT_LTO = 20,
            CU_JIT_FTZ = 21,
            CU_JIT_PREC_DIV = 22,
            CU_JIT_PREC_SQRT = 23,
            CU_JIT_FMA = 24,
            CU_JIT_REFERENCED_KERNEL_NAMES = 25,
            CU_JIT_REFERENCED_KERNEL_COUNT = 26,
            CU_JIT_REFERENCED_VARIABLE_NAMES = 27,
            CU_JIT_REFERENCED_VARIABLE_COUNT = 28,
            CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES = 29,
            CU_JIT_POSITION_INDEPENDENT_CODE = 30,
            CU_JIT_MIN_CTA_PER_SM = 31,
            CU_JIT_MAX_THREADS_PER_BLOCK = 32,
            CU_JIT_OVERRIDE_DIRECTIVE_VALUES = 33,
            CU_JIT_SPLIT_COMPILE = 34,
            CU_JIT_NUM_OPTIONS = 35,
        }
        CUlibraryOption {
            CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE = 0,
            CU_LIBRARY_BINARY_IS_PRESERVED = 1,
            CU_LIBRARY_NUM_OPTIONS = 2,
        }
        CUjitInputType {
            CU_JIT_INPUT_CUBIN = 0,
            CU_JIT_INPUT_PTX = 1,
            CU_JIT_INPUT_FATBINARY = 2,
            CU_JIT_INPUT_OBJECT = 3,
            CU_JIT_INPUT_LIBRARY = 4,
            CU_JIT_INPUT_NVVM = 5,
            CU_JIT_NUM_INPUT_TYPES = 6,
        }
        CUmoduleLoadingMode {
            CU_MODULE_EAGER_LOADING = 1,
            CU_MODULE_LAZY_LOADING = 2,
        }
    }
    records {}
}
