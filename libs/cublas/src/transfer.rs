//! Copies of vectors and matrices between the host and the device, and between packed and full triangles.

use shim::driver::Rows;

use crate::prelude::*;

/// `columns` runs of `rows` elements, which begin `ld` elements apart on each side.
struct Transfer {
    rows: i64,
    columns: i64,
    element_size: i64,
    source: (Ptr, i64),
    target: (Ptr, i64),
}

impl Transfer {
    fn matrix<I: Into<i64>>(rows: I, columns: I, element_size: I, source: (Ptr, I), target: (Ptr, I)) -> Self {
        let (source, target) = ((source.0, source.1.into()), (target.0, target.1.into()));
        Self { rows: rows.into(), columns: columns.into(), element_size: element_size.into(), source, target }
    }

    fn vector<I: Into<i64> + From<u8>>(count: I, element_size: I, source: (Ptr, I), target: (Ptr, I)) -> Self {
        Self::matrix(1.into(), count, element_size, source, target)
    }

    fn queue(&self, handle: CUstream) -> Result<Stream> {
        require(
            self.rows >= 0 && self.columns >= 0 && self.element_size > 0 && self.source.1 > 0 && self.target.1 > 0,
        )?;
        let stream = Context::attach()?.stream(handle);
        if self.rows == 0 || self.columns == 0 {
            return Ok(stream);
        }
        let bytes =
            |count: i64| count.checked_mul(self.element_size).map(|size| size as usize).ok_or(Kind::InvalidValue);
        let (target, source, width) = (self.target.0, self.source.0, bytes(self.rows)?);
        if self.columns == 1 || (self.source.1 == self.rows && self.target.1 == self.rows) {
            stream.copy(target, source, width.checked_mul(self.columns as usize).ok_or(Kind::InvalidValue)?)?;
        } else {
            let (target, source) = (Rows(target, bytes(self.target.1)?), Rows(source, bytes(self.source.1)?));
            stream.copy_2d(target, source, width, self.columns as usize)?;
        }
        Ok(stream)
    }

    fn finish(&self) -> Result {
        self.queue(CUstream::NULL)?.synchronize()
    }
}

/// Addresses are unified, so both directions are the same call.
macro_rules! transfers {
    ($($vector:ident, $vector_async:ident, $matrix:ident, $matrix_async:ident;)*) => {$(
        exports_in_both_widths!(
            fn $vector(n: Int, size: Int, x: Ptr, incx: Int, y: Ptr, incy: Int) {
                Transfer::vector(n, size, (x, incx), (y, incy)).finish()
            }

            fn $vector_async(n: Int, size: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, stream: CUstream) {
                Transfer::vector(n, size, (x, incx), (y, incy)).queue(stream).map(drop)
            }

            fn $matrix(rows: Int, columns: Int, size: Int, a: Ptr, lda: Int, b: Ptr, ldb: Int) {
                Transfer::matrix(rows, columns, size, (a, lda), (b, ldb)).finish()
            }

            fn $matrix_async(rows: Int, columns: Int, size: Int, a: Ptr, lda: Int, b: Ptr, ldb: Int, stream: CUstream) {
                Transfer::matrix(rows, columns, size, (a, lda), (b, ldb)).queue(stream).map(drop)
            }
        );
    )*};
}

transfers! {
    cublasSetVector, cublasSetVectorAsync, cublasSetMatrix, cublasSetMatrixAsync;
    cublasGetVector, cublasGetVectorAsync, cublasGetMatrix, cublasGetMatrixAsync;
}

/// Calls `copy` for each column of a triangle, with its byte offsets in the packed and the full form, and its bytes.
fn each_column(
    fill: cublasFillMode_t,
    n: i32,
    ld: i32,
    element: cudaDataType,
    copy: impl Fn(i64, i64, usize) -> Result,
) -> Result {
    require(matches!(fill, CUBLAS_FILL_MODE_LOWER | CUBLAS_FILL_MODE_UPPER) && n >= 0 && ld >= n.max(1))?;
    let (n, ld, size, mut packed) = (i64::from(n), i64::from(ld), element.size()?, 0);
    for column in 0..n {
        let rows = if fill == CUBLAS_FILL_MODE_UPPER { 0..column + 1 } else { column..n };
        let length = (rows.end - rows.start) * size;
        copy(packed, (column * ld + rows.start) * size, length as usize)?;
        packed += length;
    }
    Ok(())
}

macro_rules! triangles {
    ($($element:ident: $unpack:ident, $pack:ident;)*) => {$(
        exports!(
            fn $unpack(handle: Handle<Blas>, fill: cublasFillMode_t, n: i32, packed: Ptr, full: Ptr, ld: i32) {
                let stream = handle.get()?.session.stream;
                each_column(fill, n, ld, $element, |from, to, size| {
                    stream.copy(full.offset(to), packed.offset(from), size)
                })
            }

            fn $pack(handle: Handle<Blas>, fill: cublasFillMode_t, n: i32, full: Ptr, ld: i32, packed: Ptr) {
                let stream = handle.get()?.session.stream;
                each_column(fill, n, ld, $element, |to, from, size| {
                    stream.copy(packed.offset(to), full.offset(from), size)
                })
            }
        );
    )*};
}

triangles! {
    CUDA_R_32F: cublasStpttr, cublasStrttp;
    CUDA_R_64F: cublasDtpttr, cublasDtrttp;
    CUDA_C_32F: cublasCtpttr, cublasCtrttp;
    CUDA_C_64F: cublasZtpttr, cublasZtrttp;
}
