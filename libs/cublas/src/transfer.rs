//! Copies of vectors and matrices between the host and the device, and between packed and full triangles.

use shim::driver::Rows;

use crate::prelude::*;

/// `columns` runs of `rows` elements.
struct Transfer {
    rows: i64,
    columns: i64,
    element_size: i64,
    source: Side,
    target: Side,
}

struct Side {
    start: Ptr,
    /// The elements from one run to the next.
    ld: i64,
}

fn side(start: Ptr, ld: impl Into<i64>) -> Side {
    Side { start, ld: ld.into() }
}

impl Transfer {
    fn matrix<I: Into<i64>>(rows: I, columns: I, element_size: I, source: Side, target: Side) -> Self {
        Self { rows: rows.into(), columns: columns.into(), element_size: element_size.into(), source, target }
    }

    fn vector<I: Into<i64> + From<u8>>(count: I, element_size: I, source: Side, target: Side) -> Self {
        Self::matrix(1.into(), count, element_size, source, target)
    }

    fn queue(&self, handle: CUstream) -> Result<Stream> {
        let Self { rows, columns, element_size, ref source, ref target } = *self;
        require(rows >= 0 && columns >= 0 && element_size > 0 && source.ld > 0 && target.ld > 0)?;
        let stream = Context::attach()?.stream(handle);
        if rows == 0 || columns == 0 {
            return Ok(stream);
        }
        let bytes = |count: i64| count.checked_mul(element_size).map(|size| size as usize).ok_or(Kind::InvalidValue);
        if columns == 1 || (source.ld == rows && target.ld == rows) {
            stream.copy(target.start, source.start, bytes(rows.checked_mul(columns).ok_or(Kind::InvalidValue)?)?)?;
        } else {
            let runs = |side: &Side| bytes(side.ld).map(|pitch| Rows { start: side.start, pitch });
            stream.copy_2d(runs(target)?, runs(source)?, bytes(rows)?, columns as usize)?;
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
                Transfer::vector(n, size, side(x, incx), side(y, incy)).finish()
            }

            fn $vector_async(n: Int, size: Int, x: Ptr, incx: Int, y: Ptr, incy: Int, stream: CUstream) {
                Transfer::vector(n, size, side(x, incx), side(y, incy)).queue(stream).map(drop)
            }

            fn $matrix(rows: Int, columns: Int, size: Int, a: Ptr, lda: Int, b: Ptr, ldb: Int) {
                Transfer::matrix(rows, columns, size, side(a, lda), side(b, ldb)).finish()
            }

            fn $matrix_async(rows: Int, columns: Int, size: Int, a: Ptr, lda: Int, b: Ptr, ldb: Int, stream: CUstream) {
                Transfer::matrix(rows, columns, size, side(a, lda), side(b, ldb)).queue(stream).map(drop)
            }
        );
    )*};
}

transfers! {
    cublasSetVector, cublasSetVectorAsync, cublasSetMatrix, cublasSetMatrixAsync;
    cublasGetVector, cublasGetVectorAsync, cublasGetMatrix, cublasGetMatrixAsync;
}

/// Calls `copy` for each column of a triangle, with its places in the packed and the full form, and its bytes.
fn each_column(
    fill: cublasFillMode_t,
    n: i32,
    (packed, full, ld): (Ptr, Ptr, i32),
    element: cudaDataType,
    copy: impl Fn(Ptr, Ptr, usize) -> Result,
) -> Result {
    require(matches!(fill, CUBLAS_FILL_MODE_LOWER | CUBLAS_FILL_MODE_UPPER) && n >= 0 && ld >= n.max(1))?;
    let (n, ld, size, mut done) = (i64::from(n), i64::from(ld), element.size()?, 0);
    for column in 0..n {
        let rows = if fill == CUBLAS_FILL_MODE_UPPER { 0..column + 1 } else { column..n };
        let length = (rows.end - rows.start) * size;
        // SAFETY: both arrays hold the triangle.
        let (packed, full) = unsafe { (packed.offset(done), full.offset((column * ld + rows.start) * size)) };
        copy(packed, full, length as usize)?;
        done += length;
    }
    Ok(())
}

macro_rules! triangles {
    ($($element:ident: $unpack:ident, $pack:ident;)*) => {$(
        exports!(
            fn $unpack(handle: Handle<Blas>, fill: cublasFillMode_t, n: i32, packed: Ptr, full: Ptr, ld: i32) {
                let stream = handle.get()?.session.stream;
                each_column(fill, n, (packed, full, ld), $element, |packed, full, size| stream.copy(full, packed, size))
            }

            fn $pack(handle: Handle<Blas>, fill: cublasFillMode_t, n: i32, full: Ptr, ld: i32, packed: Ptr) {
                let stream = handle.get()?.session.stream;
                each_column(fill, n, (packed, full, ld), $element, |packed, full, size| stream.copy(packed, full, size))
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
