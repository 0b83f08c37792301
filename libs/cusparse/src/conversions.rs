//! Conversions between dense and sparse matrices, and between CSR and CSC.

use crate::prelude::*;

rocm_functions! {
    in ROCSPARSE;
    rocsparse_sparse_to_dense, rocsparse_dense_to_sparse
        (handle: Raw, source: Raw, target: Raw, algorithm: i32, size: Option<&mut usize>, buffer: Ptr);
    rocsparse_csr2csc_buffer_size(
        handle: Raw, m: i32, n: i32, entries: i32, offsets: Ptr, indices: Ptr, action: rocsparse_action,
        size: &mut usize,
    );
    rocsparse_scsr2csc, rocsparse_dcsr2csc, rocsparse_ccsr2csc, rocsparse_zcsr2csc(
        handle: Raw, m: i32, n: i32, entries: i32, values: Ptr, offsets: Ptr, indices: Ptr, new_values: Ptr,
        new_indices: Ptr, new_offsets: Ptr, action: rocsparse_action, base: rocsparse_index_base, buffer: Ptr,
    );
}

/// The same matrix in both forms. rocSPARSE tells the steps of a conversion apart by which of the size and the work
/// area it is given.
struct Pair {
    handle: Sparse,
    sparse: Owned,
    dense: Owned,
}

impl Pair {
    fn new(handle: Handle<Sparse>, sparse: Handle<SparseMatrix>, dense: Handle<DenseMatrix>) -> Result<Self> {
        let (handle, sparse, dense) = (handle.get()?, sparse.get()?, dense.get()?);
        require(sparse.shape == dense.shape)?;
        uniform(sparse.element, [dense.element])?;
        Ok(Self { handle, sparse: sparse.describe()?, dense: dense.describe()? })
    }

    fn expand(&self, buffer: Ptr) -> Result<usize> {
        let (source, target) = (self.sparse.raw, self.dense.raw);
        self.handle
            .measure(|raw, size| rocsparse_sparse_to_dense(raw, source, target, DEFAULT_ALGORITHM, Some(size), buffer))
    }

    fn compress(&self, buffer: Ptr) -> Result<usize> {
        let (source, target) = (self.dense.raw, self.sparse.raw);
        self.handle
            .measure(|raw, size| rocsparse_dense_to_sparse(raw, source, target, DEFAULT_ALGORITHM, Some(size), buffer))
    }

    fn count(&self, buffer: Ptr) -> Result {
        self.handle.run_waiting(&mut |raw| {
            rocsparse_dense_to_sparse(raw, self.dense.raw, self.sparse.raw, DEFAULT_ALGORITHM, None, buffer)
        })
    }
}

/// No size that is reported is 0, so a program has no reason to pass a null work area.
fn given(buffer: Ptr) -> Result<Ptr> {
    require(!buffer.is_null()).map(|()| buffer)
}

exports! {
    fn cusparseSparseToDense_bufferSize(
        handle: Handle<Sparse>, a: Handle<SparseMatrix>, b: Handle<DenseMatrix>, _algorithm: i32, out: Out<usize>,
    ) {
        out.write(Pair::new(handle, a, b)?.expand(Ptr::NULL)?.max(1))
    }

    fn cusparseSparseToDense(
        handle: Handle<Sparse>, a: Handle<SparseMatrix>, b: Handle<DenseMatrix>, _algorithm: i32, buffer: Ptr,
    ) {
        Pair::new(handle, a, b)?.expand(given(buffer)?).map(drop)
    }

    fn cusparseDenseToSparse_bufferSize(
        handle: Handle<Sparse>, a: Handle<DenseMatrix>, b: Handle<SparseMatrix>, _algorithm: i32, out: Out<usize>,
    ) {
        out.write(Pair::new(handle, b, a)?.compress(Ptr::NULL)?.max(1))
    }

    fn cusparseDenseToSparse_analysis(
        handle: Handle<Sparse>, a: Handle<DenseMatrix>, b: Handle<SparseMatrix>, _algorithm: i32, buffer: Ptr,
    ) {
        let pair = Pair::new(handle, b, a)?;
        pair.count(given(buffer)?)?;
        SparseMatrix::adopt_entries(b, &pair.sparse)
    }

    fn cusparseDenseToSparse_convert(
        handle: Handle<Sparse>, a: Handle<DenseMatrix>, b: Handle<SparseMatrix>, _algorithm: i32, buffer: Ptr,
    ) {
        Pair::new(handle, b, a)?.compress(given(buffer)?).map(drop)
    }

    fn cusparseCsr2cscEx2_bufferSize(
        handle: Handle<Sparse>, m: i32, n: i32, entries: i32, _values: Ptr, offsets: Ptr, indices: Ptr,
        _new_values: Ptr, _new_offsets: Ptr, _new_indices: Ptr, _element: cudaDataType, action: cusparseAction_t,
        _base: cusparseIndexBase_t, _algorithm: i32, out: Out<usize>,
    ) {
        let (sparse, action) = (handle.get()?, action.translate()?);
        out.write(
            sparse.measure(|raw, size| {
                rocsparse_csr2csc_buffer_size(raw, m, n, entries, offsets, indices, action, size)
            })?,
        )
    }

    fn cusparseCsr2cscEx2(
        handle: Handle<Sparse>, m: i32, n: i32, entries: i32, values: Ptr, offsets: Ptr, indices: Ptr, new_values: Ptr,
        new_offsets: Ptr, new_indices: Ptr, element: cudaDataType, action: cusparseAction_t, base: cusparseIndexBase_t,
        _algorithm: i32, buffer: Ptr,
    ) {
        let convert = element.select([rocsparse_scsr2csc, rocsparse_dcsr2csc, rocsparse_ccsr2csc, rocsparse_zcsr2csc])?;
        let (action, base) = (action.translate()?, base.translate()?);
        handle.get()?.run(&mut |raw| {
            convert(
                raw, m, n, entries, values, offsets, indices, new_values, new_indices, new_offsets, action, base,
                buffer,
            )
        })
    }
}
