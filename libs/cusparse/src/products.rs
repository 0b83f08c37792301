//! Products of a sparse and a dense operand, and the dense product that is sampled at a sparse matrix's entries.
//!
//! cuSPARSE lets a program skip the analysis, and change a matrix's arrays between calls. So the algorithms chosen
//! here are those of rocSPARSE's that keep nothing from one call to the next.

use crate::lent::with_descriptor;
use crate::prelude::*;
use crate::widening::Widening;

enumerations! {
    rocsparse_spmv_stage { rocsparse_spmv_stage_buffer_size = 1, rocsparse_spmv_stage_compute = 3 }
    rocsparse_spmv_alg { rocsparse_spmv_alg_coo = 1, rocsparse_spmv_alg_csr_stream = 3 }
    rocsparse_spmm_stage { rocsparse_spmm_stage_buffer_size = 1, rocsparse_spmm_stage_compute = 3 }
    rocsparse_spmm_alg { rocsparse_spmm_alg_coo_atomic = 3, rocsparse_spmm_alg_csr_row_split = 4 }
}

rocm_functions! {
    in ROCSPARSE;
    rocsparse_spmv(
        handle: Raw, operation: rocsparse_operation, alpha: Ptr, a: Raw, x: Raw, beta: Ptr, y: Raw,
        compute: rocsparse_datatype, algorithm: rocsparse_spmv_alg, stage: rocsparse_spmv_stage, size: &mut usize,
        buffer: Ptr,
    );
    rocsparse_spmm(
        handle: Raw, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: Ptr, a: Raw, b: Raw, beta: Ptr,
        c: Raw, compute: rocsparse_datatype, algorithm: rocsparse_spmm_alg, stage: rocsparse_spmm_stage,
        size: &mut usize, buffer: Ptr,
    );
    rocsparse_sddmm_buffer_size(
        handle: Raw, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: Ptr, a: Raw, b: Raw, beta: Ptr,
        c: Raw, compute: rocsparse_datatype, algorithm: i32, size: &mut usize,
    );
    rocsparse_sddmm_preprocess, rocsparse_sddmm(
        handle: Raw, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: Ptr, a: Raw, b: Raw, beta: Ptr,
        c: Raw, compute: rocsparse_datatype, algorithm: i32, buffer: Ptr,
    );
}

/// A call's arguments: `C = alpha op(A) op(B) + beta C`.
struct Product<A, B, C> {
    sparse: Sparse,
    operations: [cusparseOperation_t; 2],
    scalars: [Ptr; 2],
    operands: (A, B, C),
    compute: cudaDataType,
}

impl<A, B, C> Product<A, B, C> {
    /// Gives `call` rocSPARSE's handle, its descriptor of the matrix, and a place for the size of the work area.
    fn measure(&self, matrix: SparseMatrix, call: impl Fn(Raw, Raw, &mut usize) -> Result) -> Result<usize> {
        with_descriptor(matrix, self.sparse.stream, |matrix| self.sparse.measure(|raw, size| call(raw, matrix, size)))
    }
}

/// Each `run` gives the size of its work area. Without one, it does no more than that.
impl Product<SparseMatrix, DenseVector, DenseVector> {
    fn run(&self, buffer: Option<Ptr>) -> Result<usize> {
        let ((a, x, y), [alpha, beta], compute) = (self.operands, self.scalars, self.compute);
        check_product(self.operations[0].shape_of(a.shape)?, [x.size, 1], [y.size, 1])?;
        let mut copies = Widening::new(self.sparse.stream, buffer.is_none());
        let (a, x, y) = (copies.widen(a, compute)?, copies.widen(x, compute)?, copies.widen(y, compute)?);
        let (operation, compute) =
            (self.operations[0].translate()?, uniform(compute, [a.element, x.element, y.element])?);
        let algorithm =
            if a.format == CUSPARSE_FORMAT_COO { rocsparse_spmv_alg_coo } else { rocsparse_spmv_alg_csr_stream };
        let stage = if buffer.is_some() { rocsparse_spmv_stage_compute } else { rocsparse_spmv_stage_buffer_size };
        let (output, buffer, x, y) = (y.values, buffer.unwrap_or_default(), x.describe()?, y.describe()?);
        let size = self.measure(a, |raw, a, size| {
            rocsparse_spmv(raw, operation, alpha, a, x.raw, beta, y.raw, compute, algorithm, stage, size, buffer)
        })?;
        copies.finish(output).map(|()| size)
    }
}

impl Product<SparseMatrix, DenseMatrix, DenseMatrix> {
    fn run(&self, buffer: Option<Ptr>) -> Result<usize> {
        let ((a, b, c), [alpha, beta], [op_a, op_b], compute) =
            (self.operands, self.scalars, self.operations, self.compute);
        check_product(op_a.shape_of(a.shape)?, op_b.shape_of(b.shape)?, c.shape)?;
        let mut copies = Widening::new(self.sparse.stream, buffer.is_none());
        let (a, b, c) = (copies.widen(a, compute)?, copies.widen(b, compute)?, copies.widen(c, compute)?);
        let (op_a, op_b, compute) =
            (op_a.translate()?, op_b.translate()?, uniform(compute, [a.element, b.element, c.element])?);
        let is_coo = a.format == CUSPARSE_FORMAT_COO;
        let algorithm = if is_coo { rocsparse_spmm_alg_coo_atomic } else { rocsparse_spmm_alg_csr_row_split };
        let stage = if buffer.is_some() { rocsparse_spmm_stage_compute } else { rocsparse_spmm_stage_buffer_size };
        let (output, buffer, b, c) = (c.values, buffer.unwrap_or_default(), b.describe()?, c.describe()?);
        let size = self.measure(a, |raw, a, size| {
            rocsparse_spmm(raw, op_a, op_b, alpha, a, b.raw, beta, c.raw, compute, algorithm, stage, size, buffer)
        })?;
        copies.finish(output).map(|()| size)
    }
}

impl Product<DenseMatrix, DenseMatrix, SparseMatrix> {
    fn run(&self, buffer: Option<Ptr>) -> Result<usize> {
        let ((a, b, c), [alpha, beta], [op_a, op_b], compute) =
            (self.operands, self.scalars, self.operations, self.compute);
        check_product(op_a.shape_of(a.shape)?, op_b.shape_of(b.shape)?, c.shape)?;
        if c.count > 1 {
            return Err(Error::unsupported("a batch of sampled products"));
        }
        let mut copies = Widening::new(self.sparse.stream, buffer.is_none());
        let (a, b, c) = (copies.widen(a, compute)?, copies.widen(b, compute)?, copies.widen(c, compute)?);
        let (op_a, op_b, compute) =
            (op_a.translate()?, op_b.translate()?, uniform(compute, [a.element, b.element, c.element])?);
        let (output, a, b) = (c.values, a.describe()?, b.describe()?);
        let (a, b) = (a.raw, b.raw);
        let size = self.measure(c, |raw, c, size| match buffer {
            None => {
                rocsparse_sddmm_buffer_size(raw, op_a, op_b, alpha, a, b, beta, c, compute, DEFAULT_ALGORITHM, size)
            }
            Some(buffer) => [rocsparse_sddmm_preprocess, rocsparse_sddmm]
                .iter()
                .try_for_each(|step| step(raw, op_a, op_b, alpha, a, b, beta, c, compute, DEFAULT_ALGORITHM, buffer)),
        })?;
        copies.finish(output).map(|()| size)
    }
}

/// Exports the three calls of a product. The analysis only checks its arguments, and the algorithm is a hint.
macro_rules! products {
    ($(
        $measure:ident, $analyse:ident, $run:ident: ($($operation:ident),+) => $operations:expr, $a:ty, $b:ty, $c:ty;
    )*) => {$(
        products!(@one $measure, ($($operation),+), $operations, $a, $b, $c,
            |it, out: Out<usize>| out.write(it.run(None)?));
        products!(@one $analyse, ($($operation),+), $operations, $a, $b, $c,
            |it, _buffer: Ptr| it.run(None).map(drop));
        products!(@one $run, ($($operation),+), $operations, $a, $b, $c,
            |it, buffer: Ptr| it.run(Some(buffer)).map(drop));
    )*};
    (
        @one $name:ident, ($($operation:ident),+), $operations:expr, $a:ty, $b:ty, $c:ty,
        |$it:ident, $last:ident: $type:ty| $step:expr
    ) => {
        exports! {
            fn $name(
                handle: Handle<Sparse>, $($operation: cusparseOperation_t,)+ alpha: Ptr, a: Handle<$a>, b: Handle<$b>,
                beta: Ptr, c: Handle<$c>, compute: cudaDataType, _algorithm: i32, $last: $type,
            ) {
                let (sparse, operands) = (handle.get()?, (a.get()?, b.get()?, c.get()?));
                let $it = Product { sparse, operations: $operations, scalars: [alpha, beta], operands, compute };
                $step
            }
        }
    };
}

products! {
    cusparseSpMV_bufferSize, cusparseSpMV_preprocess, cusparseSpMV:
        (op_a) => [op_a, CUSPARSE_OPERATION_NON_TRANSPOSE], SparseMatrix, DenseVector, DenseVector;
    cusparseSpMM_bufferSize, cusparseSpMM_preprocess, cusparseSpMM:
        (op_a, op_b) => [op_a, op_b], SparseMatrix, DenseMatrix, DenseMatrix;
    cusparseSDDMM_bufferSize, cusparseSDDMM_preprocess, cusparseSDDMM:
        (op_a, op_b) => [op_a, op_b], DenseMatrix, DenseMatrix, SparseMatrix;
}
