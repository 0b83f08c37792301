//! The matrix products that are told their types, and those that run groups of batches.
//!
//! The choice of algorithm is a hint, and rocBLAS makes its own.

use crate::prelude::*;

/// One product, with C as its output.
fn product<I: Into<i64>>(
    operations: [cublasOperation_t; 2],
    sizes: [I; 3],
    scalars: [Ptr; 2],
    [a, b, c]: [Matrix; 3],
    precision: cudaDataType,
) -> Gemm {
    let (sizes, batch) = (sizes.map(Into::into), Batch::Strided(1));
    Gemm { operations, sizes, scalars, matrices: [a, b, c, c], batch, precision }
}

exports_in_both_widths! {
    fn cublasGemmEx(
        handle: Handle<Blas>, transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr,
        a: Ptr, a_type: cudaDataType, lda: Int, b: Ptr, b_type: cudaDataType, ldb: Int, beta: Ptr,
        c: Ptr, c_type: cudaDataType, ldc: Int, compute: cublasComputeType_t, _algorithm: i32,
    ) {
        let session = handle.get()?.session;
        let matrices = [Matrix::new(a, a_type, lda), Matrix::new(b, b_type, ldb), Matrix::new(c, c_type, ldc)];
        product([transa, transb], [m, n, k], [alpha, beta], matrices, compute.precision()?).run(&session)
    }

    fn cublasGemmBatchedEx(
        handle: Handle<Blas>, transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr,
        a: Ptr, a_type: cudaDataType, lda: Int, b: Ptr, b_type: cudaDataType, ldb: Int, beta: Ptr,
        c: Ptr, c_type: cudaDataType, ldc: Int, count: Int, compute: cublasComputeType_t, _algorithm: i32,
    ) {
        let session = handle.get()?.session;
        let matrices = [Matrix::new(a, a_type, lda), Matrix::new(b, b_type, ldb), Matrix::new(c, c_type, ldc)];
        let one = product([transa, transb], [m, n, k], [alpha, beta], matrices, compute.precision()?);
        Gemm { batch: Batch::Listed(count.into()), ..one }.run(&session)
    }

    fn cublasGemmStridedBatchedEx(
        handle: Handle<Blas>, transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int, alpha: Ptr,
        a: Ptr, a_type: cudaDataType, lda: Int, stride_a: i64, b: Ptr, b_type: cudaDataType, ldb: Int, stride_b: i64,
        beta: Ptr, c: Ptr, c_type: cudaDataType, ldc: Int, stride_c: i64, count: Int, compute: cublasComputeType_t,
        _algorithm: i32,
    ) {
        let session = handle.get()?.session;
        let matrices = [
            Matrix::new(a, a_type, lda).with_stride(stride_a),
            Matrix::new(b, b_type, ldb).with_stride(stride_b),
            Matrix::new(c, c_type, ldc).with_stride(stride_c),
        ];
        let one = product([transa, transb], [m, n, k], [alpha, beta], matrices, compute.precision()?);
        Gemm { batch: Batch::Strided(count.into()), ..one }.run(&session)
    }

    fn cublasGemmGroupedBatchedEx(
        handle: Handle<Blas>, transa: In<cublasOperation_t>, transb: In<cublasOperation_t>, m: In<Int>, n: In<Int>,
        k: In<Int>, alpha: Ptr, a: Ptr, a_type: cudaDataType, lda: In<Int>, b: Ptr, b_type: cudaDataType, ldb: In<Int>,
        beta: Ptr, c: Ptr, c_type: cudaDataType, ldc: In<Int>, count: Int, sizes: In<Int>, compute: cublasComputeType_t,
    ) {
        let session = handle.get()?.session;
        let matrices = [(a, a_type, lda), (b, b_type, ldb), (c, c_type, ldc)];
        let groups = Groups { operations: [transa, transb], sizes: [m, n, k], scalars: [alpha, beta], matrices };
        groups.run(&session, sizes.list(count)?, compute.precision()?)
    }
}

macro_rules! products_in_single_precision {
    ($($name:ident),*) => {$(
        exports_in_both_widths! {
            fn $name(
                handle: Handle<Blas>, transa: cublasOperation_t, transb: cublasOperation_t, m: Int, n: Int, k: Int,
                alpha: Ptr, a: Ptr, a_type: cudaDataType, lda: Int, b: Ptr, b_type: cudaDataType, ldb: Int, beta: Ptr,
                c: Ptr, c_type: cudaDataType, ldc: Int,
            ) {
                let matrices = [Matrix::new(a, a_type, lda), Matrix::new(b, b_type, ldb), Matrix::new(c, c_type, ldc)];
                product([transa, transb], [m, n, k], [alpha, beta], matrices, CUDA_R_32F).run(&handle.get()?.session)
            }
        }
    )*};
}

products_in_single_precision!(cublasSgemmEx, cublasCgemmEx, cublasCgemm3mEx);

/// Arrays with one entry for each group, but for the matrices' addresses, which have one for each product.
struct Groups<I> {
    operations: [In<cublasOperation_t>; 2],
    sizes: [In<I>; 3],
    scalars: [Ptr; 2],
    matrices: [(Ptr, cudaDataType, In<I>); 3],
}

impl<I: Copy + Into<i64>> Groups<I> {
    fn run(&self, session: &Session, counts: Vec<I>, precision: cudaDataType) -> Result {
        let mut done = 0;
        for (group, count) in counts.into_iter().map(Into::into).enumerate() {
            let matrix = |(list, element, ld): (Ptr, _, In<I>)| {
                // SAFETY: the list has an address for each product.
                let rest = unsafe { list.offset(done * size_of::<Ptr>() as i64) };
                ld.at(group).read().map(|ld| Matrix::new(rest, element, ld))
            };
            let [transa, transb] = self.operations.map(|it| it.at(group).read());
            let [m, n, k] = self.sizes.map(|it| it.at(group).read());
            let [a, b, c] = self.matrices.map(matrix);
            let first = product([transa?, transb?], [m?, n?, k?], self.scalars, [a?, b?, c?], precision);
            let offset = group as i64 * first.scalar_type()?.size()?;
            // SAFETY: each list has a scalar for each group.
            let scalars = self.scalars.map(|list| unsafe { list.offset(offset) });
            Gemm { scalars, batch: Batch::Listed(count), ..first }.run(session)?;
            done += count;
        }
        Ok(())
    }
}

macro_rules! grouped_products {
    ($($name:ident: $element:ident),*) => {$(
        exports_in_both_widths! {
            fn $name(
                handle: Handle<Blas>, transa: In<cublasOperation_t>, transb: In<cublasOperation_t>, m: In<Int>,
                n: In<Int>, k: In<Int>, alpha: Ptr, a: Ptr, lda: In<Int>, b: Ptr, ldb: In<Int>, beta: Ptr, c: Ptr,
                ldc: In<Int>, count: Int, sizes: In<Int>,
            ) {
                let matrices = [(a, $element, lda), (b, $element, ldb), (c, $element, ldc)];
                let groups =
                    Groups { operations: [transa, transb], sizes: [m, n, k], scalars: [alpha, beta], matrices };
                groups.run(&handle.get()?.session, sizes.list(count)?, $element)
            }
        }
    )*};
}

grouped_products!(cublasSgemmGroupedBatched: CUDA_R_32F, cublasDgemmGroupedBatched: CUDA_R_64F);
