//! The descriptors of matrices, of products, of transforms and of the program's preferences.

use elementwise::{Array, View};

use crate::prelude::*;

constants! {
    i32: CUBLASLT_ORDER_COL = 0, CUBLASLT_ORDER_ROW = 1, CUBLASLT_BATCH_MODE_STRIDED = 0,
    CUBLASLT_BATCH_MODE_POINTER_ARRAY = 1,
}
constants! {
    u32: CUBLASLT_EPILOGUE_DEFAULT = 1, CUBLASLT_REDUCTION_SCHEME_MASK = 7,
}

/// As a type, it means that of the output.
pub const UNSET: cudaDataType = cudaDataType(-1);

descriptor! {
    Layout in 64, cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayoutGetAttribute {
        CUBLASLT_MATRIX_LAYOUT_TYPE = 0 => element: cudaDataType = CUDA_R_32F,
        CUBLASLT_MATRIX_LAYOUT_ORDER = 1 => order: i32 = CUBLASLT_ORDER_COL,
        CUBLASLT_MATRIX_LAYOUT_ROWS = 2 => rows: i64 = 0,
        CUBLASLT_MATRIX_LAYOUT_COLS = 3 => columns: i64 = 0,
        CUBLASLT_MATRIX_LAYOUT_LD = 4 => ld: i64 = 0,
        CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6 => stride: i64 = 0,
        CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET = 7 => plane_offset: i64 = 0,
        CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5 => count: i32 = 1,
        CUBLASLT_MATRIX_LAYOUT_BATCH_MODE = 8 => batch_mode: i32 = CUBLASLT_BATCH_MODE_STRIDED,
    }
}

life_cycle! {
    Layout: cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutInit_internal, cublasLtMatrixLayoutDestroy,
    |element: cudaDataType, rows: i64, columns: i64, ld: i64| Layout { element, rows, columns, ld, ..Layout::DEFAULT }
}

descriptor! {
    Operation in 256, cublasLtMatmulDescSetAttribute, cublasLtMatmulDescGetAttribute {
        CUBLASLT_MATMUL_DESC_COMPUTE_TYPE = 0 => compute: cublasComputeType_t = CUBLAS_COMPUTE_32F,
        CUBLASLT_MATMUL_DESC_SCALE_TYPE = 1 => scalar_type: cudaDataType = CUDA_R_32F,
        CUBLASLT_MATMUL_DESC_POINTER_MODE = 2 => pointer_mode: cublasPointerMode_t = CUBLAS_POINTER_MODE_HOST,
        CUBLASLT_MATMUL_DESC_TRANSA = 3 => transa: cublasOperation_t = CUBLAS_OP_N,
        CUBLASLT_MATMUL_DESC_TRANSB = 4 => transb: cublasOperation_t = CUBLAS_OP_N,
        CUBLASLT_MATMUL_DESC_TRANSC = 5 => transc: cublasOperation_t = CUBLAS_OP_N,
        CUBLASLT_MATMUL_DESC_FILL_MODE = 6 => fill: cublasFillMode_t = CUBLAS_FILL_MODE_FULL,
        CUBLASLT_MATMUL_DESC_EPILOGUE = 7 => epilogue: u32 = CUBLASLT_EPILOGUE_DEFAULT,
        CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8 => bias: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE = 10 => bias_stride: i64 = 0,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER = 11 => auxiliary: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD = 12 => auxiliary_ld: i64 = 0,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE = 13 => auxiliary_stride: i64 = 0,
        CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE = 14 => alpha_stride: i64 = 0,
        CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17 => a_scale: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18 => b_scale: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_C_SCALE_POINTER = 19 => c_scale: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_D_SCALE_POINTER = 20 => d_scale: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_AMAX_D_POINTER = 21 => d_maximum: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER = 23 => auxiliary_scale: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER = 24 => auxiliary_maximum: Ptr = Ptr::NULL,
        CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET = 15 => multiprocessor_target: i32 = 0,
        CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE = 22 => auxiliary_type: cudaDataType = UNSET,
        CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 26 => bias_type: cudaDataType = UNSET,
        CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31 => a_scale_mode: i32 = 0,
        CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32 => b_scale_mode: i32 = 0,
        CUBLASLT_MATMUL_DESC_FAST_ACCUM = 25 => fast_accumulation: i8 = 0,
    }
}

life_cycle! {
    Operation: cublasLtMatmulDescCreate, cublasLtMatmulDescInit_internal, cublasLtMatmulDescDestroy,
    |compute: cublasComputeType_t, scalar_type: cudaDataType| Operation { compute, scalar_type, ..Operation::DEFAULT }
}

descriptor! {
    /// The one algorithm meets every preference.
    Preference in 64, cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreferenceGetAttribute {
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1 => workspace: u64 = 0,
        CUBLASLT_MATMUL_PREF_IMPL_MASK = 12 => implementations: u64 = u64::MAX,
        CUBLASLT_MATMUL_PREF_SEARCH_MODE = 0 => search_mode: u32 = 0,
        CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3 => reductions: u32 = CUBLASLT_REDUCTION_SCHEME_MASK,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5 => a_alignment: u32 = 256,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = 6 => b_alignment: u32 = 256,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = 7 => c_alignment: u32 = 256,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8 => d_alignment: u32 = 256,
        CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT = 9 => waves: f32 = 0.0,
    }
}

life_cycle! {
    Preference: cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceInit_internal, cublasLtMatmulPreferenceDestroy,
    | | Preference::DEFAULT
}

descriptor! {
    Transform in 64, cublasLtMatrixTransformDescSetAttribute, cublasLtMatrixTransformDescGetAttribute {
        CUBLASLT_MATRIX_TRANSFORM_DESC_SCALE_TYPE = 0 => scalar_type: cudaDataType = CUDA_R_32F,
        CUBLASLT_MATRIX_TRANSFORM_DESC_POINTER_MODE = 1 => pointer_mode: cublasPointerMode_t = CUBLAS_POINTER_MODE_HOST,
        CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSA = 2 => transa: cublasOperation_t = CUBLAS_OP_N,
        CUBLASLT_MATRIX_TRANSFORM_DESC_TRANSB = 3 => transb: cublasOperation_t = CUBLAS_OP_N,
    }
}

life_cycle! {
    Transform: cublasLtMatrixTransformDescCreate, cublasLtMatrixTransformDescInit_internal,
    cublasLtMatrixTransformDescDestroy, |scalar_type: cudaDataType| Transform { scalar_type, ..Transform::DEFAULT }
}

impl Layout {
    /// A copy of the program's descriptor, if it makes sense.
    pub fn checked(descriptor: Descriptor<Self>) -> Result<Self> {
        descriptor.read()?.validated()
    }

    pub fn validated(self) -> Result<Self> {
        if !matches!(self.order, CUBLASLT_ORDER_COL | CUBLASLT_ORDER_ROW) || self.plane_offset != 0 {
            return Err(Error::unsupported("a tiled or planar matrix"));
        }
        let run = if self.is_row_major() { self.columns } else { self.rows };
        require(self.rows >= 0 && self.columns >= 0 && self.count > 0 && self.ld >= run.max(1)).map(|()| self)
    }

    pub fn is_row_major(&self) -> bool {
        self.order == CUBLASLT_ORDER_ROW
    }

    /// The same memory as its transpose.
    pub fn transposed(self) -> Self {
        let order = if self.is_row_major() { CUBLASLT_ORDER_COL } else { CUBLASLT_ORDER_ROW };
        Self { rows: self.columns, columns: self.rows, order, ..self }
    }

    /// What the matrix is after an operation, but for conjugation.
    pub fn after(self, operation: cublasOperation_t) -> Result<Self> {
        Ok(if operation.known()? == CUBLAS_OP_N { self } else { self.transposed() })
    }

    /// The batch, the rows and the columns.
    pub fn shape(&self) -> [i64; 3] {
        [self.count.into(), self.rows, self.columns]
    }

    /// The step from one matrix to the next. A single one serves a whole batch.
    pub fn batch_stride(&self) -> i64 {
        if self.count == 1 { 0 } else { self.stride }
    }

    /// One of the same shape and order, with no gaps.
    pub fn packed(self, element: cudaDataType) -> Self {
        let ld = if self.is_row_major() { self.columns } else { self.rows };
        Self { element, ld: ld.max(1), stride: self.rows.saturating_mul(self.columns), ..self }
    }

    pub fn array(&self, stream: Stream) -> Result<Array> {
        Array::like(stream, self.element, &self.shape(), &self.strides())
    }

    fn strides(&self) -> Vec<i64> {
        let [row, column] = if self.is_row_major() { [self.ld, 1] } else { [1, self.ld] };
        vec![self.batch_stride(), row, column]
    }

    /// With the axes of [`Self::shape`].
    pub fn view(&self, address: Ptr) -> Result<View> {
        if self.batch_mode != CUBLASLT_BATCH_MODE_STRIDED {
            return Err(Error::unsupported("a transform of a batch given by addresses"));
        }
        require(!address.is_null())?;
        Ok(View { address, element: self.element, strides: self.strides() })
    }
}
