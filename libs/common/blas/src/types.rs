//! cuBLAS's enumerations and statuses, each with rocBLAS's.

use shim::prelude::*;

enumerations! {
    cublasOperation_t => rocblas_operation {
        CUBLAS_OP_N = 0 => rocblas_operation_none = 111,
        CUBLAS_OP_T = 1 => rocblas_operation_transpose = 112,
        CUBLAS_OP_C = 2 => rocblas_operation_conjugate_transpose = 113,
    }
    cublasFillMode_t => rocblas_fill {
        CUBLAS_FILL_MODE_LOWER = 0 => rocblas_fill_lower = 122,
        CUBLAS_FILL_MODE_UPPER = 1 => rocblas_fill_upper = 121,
        CUBLAS_FILL_MODE_FULL = 2 => rocblas_fill_full = 123,
    }
    cublasDiagType_t => rocblas_diagonal {
        CUBLAS_DIAG_NON_UNIT = 0 => rocblas_diagonal_non_unit = 131,
        CUBLAS_DIAG_UNIT = 1 => rocblas_diagonal_unit = 132,
    }
    cublasSideMode_t => rocblas_side {
        CUBLAS_SIDE_LEFT = 0 => rocblas_side_left = 141,
        CUBLAS_SIDE_RIGHT = 1 => rocblas_side_right = 142,
    }
    cublasPointerMode_t => rocblas_pointer_mode {
        CUBLAS_POINTER_MODE_HOST = 0 => rocblas_pointer_mode_host = 0,
        CUBLAS_POINTER_MODE_DEVICE = 1 => rocblas_pointer_mode_device = 1,
    }
    cublasAtomicsMode_t => rocblas_atomics_mode {
        CUBLAS_ATOMICS_NOT_ALLOWED = 0 => rocblas_atomics_not_allowed = 0,
        CUBLAS_ATOMICS_ALLOWED = 1 => rocblas_atomics_allowed = 1,
    }
    cublasComputeType_t {
        CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC = 65, CUBLAS_COMPUTE_32F = 68,
        CUBLAS_COMPUTE_32F_PEDANTIC = 69, CUBLAS_COMPUTE_64F = 70, CUBLAS_COMPUTE_64F_PEDANTIC = 71,
        CUBLAS_COMPUTE_32I = 72, CUBLAS_COMPUTE_32I_PEDANTIC = 73, CUBLAS_COMPUTE_32F_FAST_16F = 74,
        CUBLAS_COMPUTE_32F_FAST_16BF = 75, CUBLAS_COMPUTE_32F_FAST_TF32 = 77, CUBLAS_COMPUTE_32F_EMULATED_16BFX9 = 78,
        CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT = 79,
    }
    rocblas_datatype {
        rocblas_datatype_f16_r = 150, rocblas_datatype_f32_r = 151, rocblas_datatype_f64_r = 152,
        rocblas_datatype_f32_c = 154, rocblas_datatype_f64_c = 155, rocblas_datatype_i8_r = 160,
        rocblas_datatype_i32_r = 162, rocblas_datatype_bf16_r = 168,
    }
}

/// A `cudaDataType` on its way to rocBLAS.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct DataType(pub cudaDataType);

shim::note!("pair cudaDataType = rocblas_datatype");

impl Argument for DataType {
    type Twin = rocblas_datatype;

    fn translate(self) -> Result<rocblas_datatype> {
        Ok(match self.0 {
            CUDA_R_16F => rocblas_datatype_f16_r,
            CUDA_R_16BF => rocblas_datatype_bf16_r,
            CUDA_R_32F => rocblas_datatype_f32_r,
            CUDA_R_64F => rocblas_datatype_f64_r,
            CUDA_C_32F => rocblas_datatype_f32_c,
            CUDA_C_64F => rocblas_datatype_f64_c,
            CUDA_R_8I => rocblas_datatype_i8_r,
            CUDA_R_32I => rocblas_datatype_i32_r,
            other => return Err(other.refusal()),
        })
    }
}

impl cublasComputeType_t {
    /// The real type in which products are summed. The faster modes permit less precision, and get the full one.
    pub fn precision(self) -> Result<cudaDataType> {
        Ok(match self {
            CUBLAS_COMPUTE_16F | CUBLAS_COMPUTE_16F_PEDANTIC => CUDA_R_16F,
            CUBLAS_COMPUTE_32I | CUBLAS_COMPUTE_32I_PEDANTIC => CUDA_R_32I,
            CUBLAS_COMPUTE_64F | CUBLAS_COMPUTE_64F_PEDANTIC | CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT => CUDA_R_64F,
            _ if self.known().is_ok() => CUDA_R_32F,
            // Before CUDA 11 this argument was a data type, and that still works.
            _ => cudaDataType(self.0).known()?.real(),
        })
    }
}

statuses! {
    CUBLAS_STATUS_SUCCESS = 0: c"success",
    CUBLAS_STATUS_NOT_INITIALIZED = 1: c"there is no such handle, or the library could not start",
    CUBLAS_STATUS_ALLOC_FAILED = 3: c"out of memory",
    CUBLAS_STATUS_INVALID_VALUE = 7: c"an argument is invalid",
    CUBLAS_STATUS_ARCH_MISMATCH = 8: c"the library has no kernels for this GPU",
    CUBLAS_STATUS_MAPPING_ERROR = 11: c"the GPU's memory could not be reached",
    CUBLAS_STATUS_EXECUTION_FAILED = 13: c"the work failed on the GPU",
    CUBLAS_STATUS_INTERNAL_ERROR = 14: c"the library failed internally",
    CUBLAS_STATUS_NOT_SUPPORTED = 15: c"this is not supported",
    CUBLAS_STATUS_LICENSE_ERROR = 16: c"a licence is missing",
}

/// The name and the meaning of any number.
pub fn status_texts(status: u32) -> (*const c_char, *const c_char) {
    let (name, meaning) = describe(status).unwrap_or((c"<unknown>", c"unknown status"));
    (name.as_ptr(), meaning.as_ptr())
}

pub fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue => CUBLAS_STATUS_INVALID_VALUE,
        Kind::UnknownHandle | Kind::Unavailable => CUBLAS_STATUS_NOT_INITIALIZED,
        Kind::NotSupported => CUBLAS_STATUS_NOT_SUPPORTED,
        Kind::OutOfMemory => CUBLAS_STATUS_ALLOC_FAILED,
        Kind::WrongGpu => CUBLAS_STATUS_ARCH_MISMATCH,
        Kind::Failed => CUBLAS_STATUS_EXECUTION_FAILED,
        Kind::Internal => CUBLAS_STATUS_INTERNAL_ERROR,
        Kind::Status(status) => status,
    }
}

constants! {
    u32: rocblas_status_not_implemented = 2, rocblas_status_invalid_pointer = 3, rocblas_status_invalid_size = 4,
    rocblas_status_memory_error = 5, rocblas_status_perf_degraded = 7, rocblas_status_invalid_value = 11,
    rocblas_status_excluded_from_build = 14, rocblas_status_arch_mismatch = 15,
}

/// The meaning of a status of rocBLAS's or rocSOLVER's.
pub fn kind_of(status: u32) -> Kind {
    match status {
        rocblas_status_invalid_pointer | rocblas_status_invalid_size | rocblas_status_invalid_value => {
            Kind::InvalidValue
        }
        rocblas_status_not_implemented | rocblas_status_excluded_from_build => Kind::NotSupported,
        rocblas_status_memory_error => Kind::OutOfMemory,
        // The work was done, by a slower way that needs less memory.
        rocblas_status_perf_degraded => Kind::Status(CUBLAS_STATUS_SUCCESS),
        rocblas_status_arch_mismatch => Kind::WrongGpu,
        _ => Kind::Failed,
    }
}
