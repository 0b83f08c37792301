//! The product of two sparse matrices.
//!
//! cuSPARSE computes it into the work area, tells how many entries it has, and then copies it out. rocSPARSE counts the
//! entries first, and computes into the result. So here "compute" counts, with the rows' offsets kept in the work
//! area, and "copy" computes.

use std::sync::Arc;

use crate::prelude::*;

enumerations! {
    rocsparse_spgemm_stage {
        rocsparse_spgemm_stage_buffer_size = 1, rocsparse_spgemm_stage_nnz = 2, rocsparse_spgemm_stage_compute = 3,
    }
}

rocm_functions! {
    in ROCSPARSE;
    rocsparse_spgemm(
        handle: Raw, op_a: rocsparse_operation, op_b: rocsparse_operation, alpha: Ptr, a: Raw, b: Raw, beta: Ptr,
        d: Raw, c: Raw, compute: rocsparse_datatype, algorithm: i32, stage: rocsparse_spgemm_stage, size: &mut usize,
        buffer: Ptr,
    );
    rocsparse_csr_set_pointers(matrix: Raw, offsets: Ptr, indices: Ptr, values: Ptr);
}

/// A program may take a size of 0 for a failure, or pass the null that it gets for it, which asks for the size again.
const TOKEN_SIZE: usize = 4;
const ALIGNMENT: usize = 256;

#[derive(Clone)]
struct Counted {
    result: Arc<Owned>,
    /// The program's work area, which begins with the rows' offsets.
    buffer: Ptr,
}

type Progress = Option<Counted>;

struct Product {
    sparse: Sparse,
    operations: [cusparseOperation_t; 2],
    scalars: [Ptr; 2],
    matrices: [SparseMatrix; 3],
    compute: cudaDataType,
}

impl Product {
    fn check(&self) -> Result {
        let ([a, b, c], [op_a, op_b]) = (self.matrices, self.operations);
        check_product(op_a.shape_of(a.shape)?, op_b.shape_of(b.shape)?, c.shape)?;
        if self.matrices.iter().any(|matrix| matrix.format != CUSPARSE_FORMAT_CSR) {
            return Err(Error::unsupported("a product of sparse matrices in another format than CSR"));
        }
        uniform(self.compute, [a.element, b.element, c.element]).map(drop)
    }

    /// Whether `beta C` is known to be nothing.
    fn adds_nothing(&self) -> Result<bool> {
        if self.matrices[2].entries == 0 || self.sparse.pointer_mode != CUSPARSE_POINTER_MODE_HOST {
            return Ok(self.matrices[2].entries == 0);
        }
        // SAFETY: the mode is the host's.
        let beta = unsafe { self.scalars[1].on_host::<u8>() };
        Ok(beta.list(self.compute.size()?)?.iter().all(|&byte| byte == 0))
    }

    fn offsets_size(&self) -> usize {
        let c = &self.matrices[2];
        (c.shape[0] as usize + 1) * if c.index_types[0] == CUSPARSE_INDEX_64I { 8 } else { 4 }
    }

    fn empty_result(&self, offsets: Ptr) -> Result<Owned> {
        let mut result = self.matrices[2];
        (result.entries, result.major, result.minor, result.values) = (0, offsets, Ptr::NULL, Ptr::NULL);
        result.describe()
    }

    /// Gives the size of the whole work area.
    fn advance(&self, stage: rocsparse_spgemm_stage, result: &Owned, buffer: Ptr) -> Result<usize> {
        let ([a, b, _], [op_a, op_b], alpha) = (self.matrices, self.operations, self.scalars[0]);
        let (op_a, op_b, a, b, c) = (op_a.translate()?, op_b.translate()?, a.describe()?, b.describe()?, result.raw);
        let (compute, start) = (element_type(self.compute)?, self.offsets_size().next_multiple_of(ALIGNMENT));
        // SAFETY: the work area has the size that this function gives.
        let rest = if buffer.is_null() { buffer } else { unsafe { buffer.offset(start as i64) } };
        // rocSPARSE reads counts back between its kernels.
        self.sparse.stream.settle()?;
        let size = self.sparse.measure(|raw, size| {
            rocsparse_spgemm(
                raw,
                op_a,
                op_b,
                alpha,
                a.raw,
                b.raw,
                Ptr::NULL,
                c,
                c,
                compute,
                DEFAULT_ALGORITHM,
                stage,
                size,
                rest,
            )
        })?;
        Ok(start + size.max(TOKEN_SIZE))
    }

    fn measure(&self) -> Result<usize> {
        self.advance(rocsparse_spgemm_stage_buffer_size, &self.empty_result(self.matrices[2].major)?, Ptr::NULL)
    }

    fn count(&self, buffer: Ptr) -> Result<Owned> {
        if !self.adds_nothing()? {
            return Err(Error::unsupported("adding a sparse product to a matrix that has entries"));
        }
        let result = self.empty_result(buffer)?;
        self.advance(rocsparse_spgemm_stage_buffer_size, &result, Ptr::NULL)?;
        self.advance(rocsparse_spgemm_stage_nnz, &result, buffer).map(|_| result)
    }

    fn finish(&self, result: &Owned, buffer: Ptr) -> Result {
        let c = &self.matrices[2];
        self.sparse.stream.copy(c.major, buffer, self.offsets_size())?;
        if c.entries > 0 {
            rocsparse_csr_set_pointers(result.raw, c.major, c.minor, c.values)?;
            self.advance(rocsparse_spgemm_stage_compute, result, buffer)?;
        }
        Ok(())
    }
}

/// Exports calls that begin with the product's arguments. A body gets those, C's handle and the progress.
macro_rules! steps {
    ($(fn $name:ident($product:ident, $c:ident, $progress:ident $(, $argument:ident: $type:ty)*) $body:block)*) => {
        exports! {$(
            fn $name(
                handle: Handle<Sparse>, op_a: cusparseOperation_t, op_b: cusparseOperation_t, alpha: Ptr,
                a: Handle<SparseMatrix>, b: Handle<SparseMatrix>, beta: Ptr, $c: Handle<SparseMatrix>,
                compute: cudaDataType, _algorithm: i32, $progress: Handle<Progress>, $($argument: $type),*
            ) {
                let (sparse, matrices) = (handle.get()?, [a.get()?, b.get()?, $c.get()?]);
                let $product = Product { sparse, operations: [op_a, op_b], scalars: [alpha, beta], matrices, compute };
                $progress.get().and($product.check())?;
                $body
            }
        )*}
    };
}

steps! {
    fn cusparseSpGEMM_workEstimation(product, c, progress, size: Out<usize>, buffer: Ptr) {
        if buffer.is_null() { size.write(TOKEN_SIZE) } else { Ok(()) }
    }

    fn cusparseSpGEMM_estimateMemory(
        product, c, progress, _share: f32, size: Out<usize>, buffer: Ptr, later_size: Out<usize>
    ) {
        if buffer.is_null() { size.write(TOKEN_SIZE) } else { later_size.write(product.measure()?) }
    }

    fn cusparseSpGEMM_compute(product, c, progress, size: Out<usize>, buffer: Ptr) {
        let needed = product.measure()?;
        if buffer.is_null() {
            return size.write(needed);
        } else if size.read()? < needed {
            return Err(Kind::Status(CUSPARSE_STATUS_INSUFFICIENT_RESOURCES).into());
        }
        let result = product.count(buffer)?;
        SparseMatrix::adopt_entries(c, &result)?;
        progress.set(Some(Counted { result: Arc::new(result), buffer }))
    }

    fn cusparseSpGEMM_copy(product, c, progress) {
        let Counted { result, buffer } = progress.get()?.ok_or(Kind::InvalidValue)?;
        product.finish(&result, buffer)
    }
}

exports!(
    fn cusparseSpGEMM_createDescr(out: Out<Handle<Progress>>) {
        Handle::create(out, None)
    }

    fn cusparseSpGEMM_destroyDescr(progress: Handle<Progress>) {
        progress.destroy_if_any()
    }
);
