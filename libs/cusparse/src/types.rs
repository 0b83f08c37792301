//! cuSPARSE's enumerations and statuses, each with rocSPARSE's.

use shim::prelude::*;

enumerations! {
    cusparseOperation_t => rocsparse_operation {
        CUSPARSE_OPERATION_NON_TRANSPOSE = 0 => rocsparse_operation_none = 111,
        CUSPARSE_OPERATION_TRANSPOSE = 1 => rocsparse_operation_transpose = 112,
        CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE = 2 => rocsparse_operation_conjugate_transpose = 113,
    }
    cusparsePointerMode_t => rocsparse_pointer_mode {
        CUSPARSE_POINTER_MODE_HOST = 0 => rocsparse_pointer_mode_host = 0,
        CUSPARSE_POINTER_MODE_DEVICE = 1 => rocsparse_pointer_mode_device = 1,
    }
    cusparseIndexBase_t => rocsparse_index_base {
        CUSPARSE_INDEX_BASE_ZERO = 0 => rocsparse_index_base_zero = 0,
        CUSPARSE_INDEX_BASE_ONE = 1 => rocsparse_index_base_one = 1,
    }
    cusparseIndexType_t => rocsparse_indextype {
        CUSPARSE_INDEX_16U = 1 => rocsparse_indextype_u16 = 1,
        CUSPARSE_INDEX_32I = 2 => rocsparse_indextype_i32 = 2,
        CUSPARSE_INDEX_64I = 3 => rocsparse_indextype_i64 = 3,
    }
    cusparseOrder_t => rocsparse_order {
        CUSPARSE_ORDER_COL = 1 => rocsparse_order_column = 1,
        CUSPARSE_ORDER_ROW = 2 => rocsparse_order_row = 0,
    }
    cusparseDirection_t => rocsparse_direction {
        CUSPARSE_DIRECTION_ROW = 0 => rocsparse_direction_row = 0,
        CUSPARSE_DIRECTION_COLUMN = 1 => rocsparse_direction_column = 1,
    }
    cusparseMatrixType_t => rocsparse_matrix_type {
        CUSPARSE_MATRIX_TYPE_GENERAL = 0 => rocsparse_matrix_type_general = 0,
        CUSPARSE_MATRIX_TYPE_SYMMETRIC = 1 => rocsparse_matrix_type_symmetric = 1,
        CUSPARSE_MATRIX_TYPE_HERMITIAN = 2 => rocsparse_matrix_type_hermitian = 2,
        CUSPARSE_MATRIX_TYPE_TRIANGULAR = 3 => rocsparse_matrix_type_triangular = 3,
    }
    cusparseFillMode_t => rocsparse_fill_mode {
        CUSPARSE_FILL_MODE_LOWER = 0 => rocsparse_fill_mode_lower = 0,
        CUSPARSE_FILL_MODE_UPPER = 1 => rocsparse_fill_mode_upper = 1,
    }
    cusparseDiagType_t => rocsparse_diag_type {
        CUSPARSE_DIAG_TYPE_NON_UNIT = 0 => rocsparse_diag_type_non_unit = 0,
        CUSPARSE_DIAG_TYPE_UNIT = 1 => rocsparse_diag_type_unit = 1,
    }
    cusparseAction_t => rocsparse_action {
        CUSPARSE_ACTION_SYMBOLIC = 0 => rocsparse_action_symbolic = 0,
        CUSPARSE_ACTION_NUMERIC = 1 => rocsparse_action_numeric = 1,
    }
    cusparseFormat_t { CUSPARSE_FORMAT_CSR = 1, CUSPARSE_FORMAT_CSC = 2, CUSPARSE_FORMAT_COO = 3 }
    rocsparse_datatype {
        rocsparse_datatype_f32_r = 151, rocsparse_datatype_f64_r = 152, rocsparse_datatype_f32_c = 154,
        rocsparse_datatype_f64_c = 155,
    }
}

/// For each of rocSPARSE's operations that has only one algorithm.
pub const DEFAULT_ALGORITHM: i32 = 0;

pub fn element_type(element: cudaDataType) -> Result<rocsparse_datatype> {
    element.select([
        rocsparse_datatype_f32_r,
        rocsparse_datatype_f64_r,
        rocsparse_datatype_f32_c,
        rocsparse_datatype_f64_c,
    ])
}

/// rocSPARSE's name for the type of the arithmetic, which every operand must have.
pub fn uniform<const N: usize>(compute: cudaDataType, operands: [cudaDataType; N]) -> Result<rocsparse_datatype> {
    if operands.iter().any(|&element| element != compute) {
        return Err(Error::unsupported(format_args!("computing with {operands:?} in {compute:?}")));
    }
    element_type(compute)
}

impl cusparseOperation_t {
    /// The rows and columns of a matrix after the operation.
    pub fn shape_of(self, [rows, columns]: [i64; 2]) -> Result<[i64; 2]> {
        Ok(if self.known()? == CUSPARSE_OPERATION_NON_TRANSPOSE { [rows, columns] } else { [columns, rows] })
    }
}

/// Refuses shapes for which `C = A B` makes no sense.
pub fn check_product([m, k]: [i64; 2], b: [i64; 2], c: [i64; 2]) -> Result {
    require(b[0] == k && c == [m, b[1]])
}

statuses! {
    CUSPARSE_STATUS_SUCCESS = 0: c"success",
    CUSPARSE_STATUS_NOT_INITIALIZED = 1: c"the library could not start",
    CUSPARSE_STATUS_ALLOC_FAILED = 2: c"out of memory",
    CUSPARSE_STATUS_INVALID_VALUE = 3: c"an argument is invalid",
    CUSPARSE_STATUS_ARCH_MISMATCH = 4: c"the library has no kernels for this GPU",
    CUSPARSE_STATUS_MAPPING_ERROR = 5: c"the GPU's memory could not be reached",
    CUSPARSE_STATUS_EXECUTION_FAILED = 6: c"the work failed on the GPU",
    CUSPARSE_STATUS_INTERNAL_ERROR = 7: c"the library failed internally",
    CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED = 8: c"this type of matrix is not supported",
    CUSPARSE_STATUS_ZERO_PIVOT = 9: c"a pivot is zero",
    CUSPARSE_STATUS_NOT_SUPPORTED = 10: c"this is not supported",
    CUSPARSE_STATUS_INSUFFICIENT_RESOURCES = 11: c"the problem is too large",
}

pub fn status(kind: Kind) -> u32 {
    match kind {
        Kind::InvalidValue | Kind::UnknownHandle => CUSPARSE_STATUS_INVALID_VALUE,
        Kind::Unavailable => CUSPARSE_STATUS_NOT_INITIALIZED,
        Kind::NotSupported => CUSPARSE_STATUS_NOT_SUPPORTED,
        Kind::OutOfMemory => CUSPARSE_STATUS_ALLOC_FAILED,
        Kind::WrongGpu => CUSPARSE_STATUS_ARCH_MISMATCH,
        Kind::Failed => CUSPARSE_STATUS_EXECUTION_FAILED,
        Kind::Internal => CUSPARSE_STATUS_INTERNAL_ERROR,
        Kind::Status(status) => status,
    }
}

constants! {
    u32: rocsparse_status_not_implemented = 2, rocsparse_status_invalid_pointer = 3, rocsparse_status_invalid_size = 4,
    rocsparse_status_memory_error = 5, rocsparse_status_invalid_value = 7, rocsparse_status_arch_mismatch = 8,
    rocsparse_status_zero_pivot = 9, rocsparse_status_type_mismatch = 11,
}

pub fn kind_of(status: u32) -> Kind {
    match status {
        rocsparse_status_invalid_pointer | rocsparse_status_invalid_size | rocsparse_status_invalid_value => {
            Kind::InvalidValue
        }
        rocsparse_status_not_implemented | rocsparse_status_type_mismatch => Kind::NotSupported,
        rocsparse_status_memory_error => Kind::OutOfMemory,
        rocsparse_status_arch_mismatch => Kind::WrongGpu,
        rocsparse_status_zero_pivot => Kind::Status(CUSPARSE_STATUS_ZERO_PIVOT),
        _ => Kind::Failed,
    }
}
