//! The general matrix product in any types: `D = alpha op(A) op(B) + beta C`, once or for a batch.

use shim::prelude::*;

use crate::*;

rocm_functions! {
    in ROCBLAS;
    rocblas_gemm_batched_ex(
        handle: Raw, transa: rocblas_operation, transb: rocblas_operation, m: i32, n: i32, k: i32, alpha: Ptr,
        a: Ptr, a_type: rocblas_datatype, lda: i32, b: Ptr, b_type: rocblas_datatype, ldb: i32, beta: Ptr,
        c: Ptr, c_type: rocblas_datatype, ldc: i32, d: Ptr, d_type: rocblas_datatype, ldd: i32,
        count: i32, compute_type: rocblas_datatype, algorithm: rocblas_gemm_algo, solution: i32, flags: u32,
    );
    rocblas_gemm_strided_batched_ex(
        handle: Raw, transa: rocblas_operation, transb: rocblas_operation, m: i32, n: i32, k: i32, alpha: Ptr,
        a: Ptr, a_type: rocblas_datatype, lda: i32, stride_a: i64,
        b: Ptr, b_type: rocblas_datatype, ldb: i32, stride_b: i64, beta: Ptr,
        c: Ptr, c_type: rocblas_datatype, ldc: i32, stride_c: i64,
        d: Ptr, d_type: rocblas_datatype, ldd: i32, stride_d: i64,
        count: i32, compute_type: rocblas_datatype, algorithm: rocblas_gemm_algo, solution: i32, flags: u32,
    );
}

enumerations! {
    rocblas_gemm_algo { rocblas_gemm_algo_standard = 0 }
}

/// A column-major matrix, or a batch of them.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub address: Ptr,
    pub element: cudaDataType,
    pub ld: i64,
    /// The elements from one matrix of a strided batch to the next.
    pub stride: i64,
}

#[derive(Clone, Copy)]
pub enum Batch {
    Strided(i64),
    /// Each address is that of an array of addresses.
    Listed(i64),
}

#[derive(Clone, Copy)]
pub struct Gemm {
    pub operations: [cublasOperation_t; 2],
    /// M, N and K.
    pub sizes: [i64; 3],
    /// Alpha and beta, of [`Self::scalar_type`].
    pub scalars: [Ptr; 2],
    /// A, B, C and D.
    pub matrices: [Matrix; 4],
    pub batch: Batch,
    /// The real type in which products are summed.
    pub precision: cudaDataType,
}

impl Matrix {
    pub fn new(address: Ptr, element: cudaDataType, ld: impl Into<i64>) -> Self {
        Self { address, element, ld: ld.into(), stride: 0 }
    }

    pub fn with_stride(self, stride: i64) -> Self {
        Self { stride, ..self }
    }
}

impl Gemm {
    /// It refuses a mix of types that either vendor lacks.
    pub fn scalar_type(&self) -> Result<cudaDataType> {
        let [a, b, c, d] = self.matrices.map(|matrix| matrix.element);
        let scalar = match (self.precision, a, c) {
            (CUDA_R_16F, CUDA_R_16F, CUDA_R_16F) => Some(CUDA_R_16F),
            (CUDA_R_32I, CUDA_R_8I, CUDA_R_32I) => Some(CUDA_R_32I),
            (CUDA_R_32F, CUDA_R_16F | CUDA_R_16BF, _) if c == a || c == CUDA_R_32F => Some(CUDA_R_32F),
            (CUDA_R_32F | CUDA_R_64F, _, _) if c == a && a.real() == self.precision => Some(a),
            _ => None,
        };
        scalar.filter(|_| a == b && c == d).ok_or_else(|| {
            Error::unsupported(format_args!("a product of {a:?} and {b:?} into {d:?}, summed in {:?},", self.precision))
        })
    }

    pub fn run(&self, session: &Session) -> Result {
        let (Batch::Strided(count) | Batch::Listed(count)) = self.batch;
        require(self.sizes.iter().all(|&size| size >= 0) && count >= 0 && self.matrices.iter().all(|it| it.ld > 0))?;
        let (transa, transb) = (self.operations[0].translate()?, self.operations[1].translate()?);
        let (m, n, k, count) = (narrow(self.sizes[0])?, narrow(self.sizes[1])?, narrow(self.sizes[2])?, narrow(count)?);
        let ([alpha, beta], [a, b, c, d]) = (self.scalars, self.matrices);
        let (lda, ldb, ldc, ldd) = (narrow(a.ld)?, narrow(b.ld)?, narrow(c.ld)?, narrow(d.ld)?);
        let compute = DataType(self.scalar_type()?).translate()?;
        let (source, target) = (DataType(a.element).translate()?, DataType(d.element).translate()?);
        let algorithm = rocblas_gemm_algo_standard;
        session.run(&mut |handle| match self.batch {
            Batch::Listed(_) => rocblas_gemm_batched_ex(
                handle, transa, transb, m, n, k, alpha, a.address, source, lda, b.address, source, ldb, beta,
                c.address, target, ldc, d.address, target, ldd, count, compute, algorithm, 0, 0,
            ),
            Batch::Strided(_) => rocblas_gemm_strided_batched_ex(
                handle, transa, transb, m, n, k, alpha, a.address, source, lda, a.stride, b.address, source, ldb,
                b.stride, beta, c.address, target, ldc, c.stride, d.address, target, ldd, d.stride, count, compute,
                algorithm, 0, 0,
            ),
        })
    }
}
