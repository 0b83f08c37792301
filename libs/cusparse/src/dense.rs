//! The descriptors of dense vectors and matrices. Each call makes rocSPARSE's anew, which costs only the host's memory.

use crate::prelude::*;

rocm_functions! {
    in ROCSPARSE;
    rocsparse_create_dnvec_descr(made: &mut Raw, size: i64, values: Ptr, element: rocsparse_datatype);
    rocsparse_create_dnmat_descr(
        made: &mut Raw, rows: i64, columns: i64, ld: i64, values: Ptr, element: rocsparse_datatype,
        order: rocsparse_order,
    );
    rocsparse_dnmat_set_strided_batch(matrix: Raw, count: i32, stride: i64);
    rocsparse_destroy_dnvec_descr, rocsparse_destroy_dnmat_descr(descriptor: Raw);
}

#[derive(Clone, Copy)]
pub struct DenseVector {
    pub size: i64,
    pub values: Ptr,
    pub element: cudaDataType,
}

#[derive(Clone, Copy)]
pub struct DenseMatrix {
    pub shape: [i64; 2],
    ld: i64,
    pub values: Ptr,
    pub element: cudaDataType,
    order: cusparseOrder_t,
    pub count: i32,
    stride: i64,
}

impl DenseVector {
    pub fn describe(&self) -> Result<Owned> {
        let element = element_type(self.element)?;
        Owned::new(
            |made| rocsparse_create_dnvec_descr(made, self.size, self.values, element),
            rocsparse_destroy_dnvec_descr,
        )
    }
}

impl DenseMatrix {
    pub fn describe(&self) -> Result<Owned> {
        let ([rows, columns], element, order) = (self.shape, element_type(self.element)?, self.order.translate()?);
        let create =
            |made: &mut Raw| rocsparse_create_dnmat_descr(made, rows, columns, self.ld, self.values, element, order);
        let matrix = Owned::new(create, rocsparse_destroy_dnmat_descr)?;
        rocsparse_dnmat_set_strided_batch(matrix.raw, self.count, self.stride).map(|()| matrix)
    }

    /// The steps along the batch, the rows and the columns.
    pub fn strides(&self) -> Vec<i64> {
        if self.order == CUSPARSE_ORDER_ROW { vec![self.stride, self.ld, 1] } else { vec![self.stride, 1, self.ld] }
    }
}

exports! {
    fn cusparseCreateDnVec, cusparseCreateConstDnVec(
        out: Out<Handle<DenseVector>>, size: i64, values: Ptr, element: cudaDataType,
    ) {
        require(size >= 0)?;
        Handle::create(out, DenseVector { size, values, element })
    }

    fn cusparseDestroyDnVec(vector: Handle<DenseVector>) {
        vector.destroy()
    }

    fn cusparseDnVecGet, cusparseConstDnVecGet(
        vector: Handle<DenseVector>, size: Out<i64>, values: Out<Ptr>, element: Out<cudaDataType>,
    ) {
        let it = vector.get()?;
        size.write(it.size).and(values.write(it.values)).and(element.write(it.element))
    }

    fn cusparseDnVecGetValues, cusparseConstDnVecGetValues(vector: Handle<DenseVector>, out: Out<Ptr>) {
        out.write(vector.get()?.values)
    }

    fn cusparseDnVecSetValues(vector: Handle<DenseVector>, values: Ptr) {
        vector.update(|it| it.values = values)
    }

    fn cusparseCreateDnMat, cusparseCreateConstDnMat(
        out: Out<Handle<DenseMatrix>>, rows: i64, columns: i64, ld: i64, values: Ptr, element: cudaDataType,
        order: cusparseOrder_t,
    ) {
        let run = if order.known()? == CUSPARSE_ORDER_ROW { columns } else { rows };
        require(rows >= 0 && columns >= 0 && ld >= run)?;
        Handle::create(out, DenseMatrix { shape: [rows, columns], ld, values, element, order, count: 1, stride: 0 })
    }

    fn cusparseDestroyDnMat(matrix: Handle<DenseMatrix>) {
        matrix.destroy()
    }

    fn cusparseDnMatGet, cusparseConstDnMatGet(
        matrix: Handle<DenseMatrix>, rows: Out<i64>, columns: Out<i64>, ld: Out<i64>, values: Out<Ptr>,
        element: Out<cudaDataType>, order: Out<cusparseOrder_t>,
    ) {
        let it = matrix.get()?;
        rows.write(it.shape[0]).and(columns.write(it.shape[1])).and(ld.write(it.ld))?;
        values.write(it.values).and(element.write(it.element)).and(order.write(it.order))
    }

    fn cusparseDnMatGetValues, cusparseConstDnMatGetValues(matrix: Handle<DenseMatrix>, out: Out<Ptr>) {
        out.write(matrix.get()?.values)
    }

    fn cusparseDnMatSetValues(matrix: Handle<DenseMatrix>, values: Ptr) {
        matrix.update(|it| it.values = values)
    }

    fn cusparseDnMatSetStridedBatch(matrix: Handle<DenseMatrix>, count: i32, stride: i64) {
        require(count > 0 && stride >= 0)?;
        matrix.update(|it| (it.count, it.stride) = (count, stride))
    }

    fn cusparseDnMatGetStridedBatch(matrix: Handle<DenseMatrix>, count: Out<i32>, stride: Out<i64>) {
        let it = matrix.get()?;
        count.write(it.count).and(stride.write(it.stride))
    }
}
