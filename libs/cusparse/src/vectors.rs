//! Sparse vectors, and what they do with a dense one.

use crate::prelude::*;

rocm_functions! {
    in ROCSPARSE;
    rocsparse_create_spvec_descr(
        made: &mut Raw, size: i64, entries: i64, indices: Ptr, values: Ptr, index_type: rocsparse_indextype,
        base: rocsparse_index_base, element: rocsparse_datatype,
    );
    rocsparse_destroy_spvec_descr(vector: Raw);
    rocsparse_gather, rocsparse_scatter(handle: Raw, source: Raw, target: Raw);
    rocsparse_axpby(handle: Raw, alpha: Ptr, x: Raw, beta: Ptr, y: Raw);
    rocsparse_rot(handle: Raw, c: Ptr, s: Ptr, x: Raw, y: Raw);
    rocsparse_spvv(
        handle: Raw, operation: rocsparse_operation, x: Raw, y: Raw, result: Ptr, compute: rocsparse_datatype,
        size: &mut usize, buffer: Ptr,
    );
}

#[derive(Clone, Copy)]
struct SparseVector {
    size: i64,
    entries: i64,
    indices: Ptr,
    values: Ptr,
    index_type: cusparseIndexType_t,
    base: cusparseIndexBase_t,
    element: cudaDataType,
}

/// Gives `work` rocSPARSE's handle, and its descriptors of the sparse and the dense vector.
fn with_pair(
    handle: Handle<Sparse>,
    x: Handle<SparseVector>,
    y: Handle<DenseVector>,
    mut work: impl FnMut(Raw, Raw, Raw) -> Result,
) -> Result {
    let (sparse, x, y) = (handle.get()?, x.get()?, y.get()?);
    require(x.size == y.size)?;
    let (index_type, base, element) =
        (x.index_type.translate()?, x.base.translate()?, uniform(x.element, [y.element])?);
    let create = |made: &mut Raw| {
        rocsparse_create_spvec_descr(made, x.size, x.entries, x.indices, x.values, index_type, base, element)
    };
    let (x, y) = (Owned::new(create, rocsparse_destroy_spvec_descr)?, y.describe()?);
    sparse.run(&mut |raw| work(raw, x.raw, y.raw))
}

exports! {
    fn cusparseCreateSpVec, cusparseCreateConstSpVec(
        out: Out<Handle<SparseVector>>, size: i64, entries: i64, indices: Ptr, values: Ptr,
        index_type: cusparseIndexType_t, base: cusparseIndexBase_t, element: cudaDataType,
    ) {
        require((0..=size).contains(&entries))?;
        let (index_type, base) = (index_type.known()?, base.known()?);
        Handle::create(out, SparseVector { size, entries, indices, values, index_type, base, element })
    }

    fn cusparseDestroySpVec(vector: Handle<SparseVector>) {
        vector.destroy()
    }

    fn cusparseSpVecGet, cusparseConstSpVecGet(
        vector: Handle<SparseVector>, size: Out<i64>, entries: Out<i64>, indices: Out<Ptr>, values: Out<Ptr>,
        index_type: Out<cusparseIndexType_t>, base: Out<cusparseIndexBase_t>, element: Out<cudaDataType>,
    ) {
        let it = vector.get()?;
        size.write(it.size).and(entries.write(it.entries)).and(indices.write(it.indices)).and(values.write(it.values))?;
        index_type.write(it.index_type).and(base.write(it.base)).and(element.write(it.element))
    }

    fn cusparseSpVecGetIndexBase(vector: Handle<SparseVector>, out: Out<cusparseIndexBase_t>) {
        out.write(vector.get()?.base)
    }

    fn cusparseSpVecGetValues, cusparseConstSpVecGetValues(vector: Handle<SparseVector>, out: Out<Ptr>) {
        out.write(vector.get()?.values)
    }

    fn cusparseSpVecSetValues(vector: Handle<SparseVector>, values: Ptr) {
        vector.update(|it| it.values = values)
    }

    fn cusparseGather(handle: Handle<Sparse>, y: Handle<DenseVector>, x: Handle<SparseVector>) {
        with_pair(handle, x, y, |raw, x, y| rocsparse_gather(raw, y, x))
    }

    fn cusparseScatter(handle: Handle<Sparse>, x: Handle<SparseVector>, y: Handle<DenseVector>) {
        with_pair(handle, x, y, rocsparse_scatter)
    }

    fn cusparseAxpby(handle: Handle<Sparse>, alpha: Ptr, x: Handle<SparseVector>, beta: Ptr, y: Handle<DenseVector>) {
        with_pair(handle, x, y, |raw, x, y| rocsparse_axpby(raw, alpha, x, beta, y))
    }

    fn cusparseRot(handle: Handle<Sparse>, c: Ptr, s: Ptr, x: Handle<SparseVector>, y: Handle<DenseVector>) {
        with_pair(handle, x, y, |raw, x, y| rocsparse_rot(raw, c, s, x, y))
    }

    fn cusparseSpVV_bufferSize(
        handle: Handle<Sparse>, operation: cusparseOperation_t, x: Handle<SparseVector>, y: Handle<DenseVector>,
        result: Ptr, compute: cudaDataType, out: Out<usize>,
    ) {
        let (operation, compute, mut size) = (operation.translate()?, element_type(compute)?, 0);
        with_pair(handle, x, y, |raw, x, y| {
            rocsparse_spvv(raw, operation, x, y, result, compute, &mut size, Ptr::NULL)
        })?;
        out.write(size)
    }

    fn cusparseSpVV(
        handle: Handle<Sparse>, operation: cusparseOperation_t, x: Handle<SparseVector>, y: Handle<DenseVector>,
        result: Ptr, compute: cudaDataType, buffer: Ptr,
    ) {
        // To rocSPARSE, a null buffer asks for its size.
        require(!buffer.is_null())?;
        handle.get()?.before_answer()?;
        let (operation, compute) = (operation.translate()?, element_type(compute)?);
        with_pair(handle, x, y, |raw, x, y| rocsparse_spvv(raw, operation, x, y, result, compute, &mut 0, buffer))
    }
}
