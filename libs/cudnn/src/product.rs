//! Products of matrices that are given as views, by rocBLAS.

use blas::{Batch, CUBLAS_OP_N, CUBLAS_OP_T, Gemm, Matrix, Session, cublasOperation_t};

use crate::prelude::*;

/// `C = A B + beta C`. Each view has the axes batch, row and column, and `sizes` are the batch, M, N and K.
///
/// A and B have one type, and C has that or `f32`. C's rows must have no gaps.
pub fn multiply(stream: Stream, [count, m, n, k]: [i64; 4], [a, b, c]: [&View; 3], beta: f64) -> Result {
    let mut copies = Vec::new();
    let mut operand = |view: &View, rows, columns| -> Result<(cublasOperation_t, Matrix)> {
        if let Some(found) = as_transpose(view, rows, columns) {
            return Ok(found);
        }
        let shape = [if view.strides[0] == 0 { 1 } else { count }, rows, columns];
        let copy = copies.push_mut(Array::packed(stream, view.element, &shape)?);
        copy.assign(stream, &shape, view.load())?;
        as_transpose(copy, rows, columns).ok_or(Kind::Internal.into())
    };
    // rocBLAS knows only column-major matrices, so it computes `C' = B' A'`.
    let (first, second) = (operand(b, k, n)?, operand(a, m, k)?);
    let Some((CUBLAS_OP_N, target)) = as_transpose(c, m, n) else { return Err(Kind::Internal.into()) };
    let (precision, doubles, singles) = (Precision::of(c.element), [1.0, beta], [1.0, beta as f32]);
    // SAFETY: rocBLAS reads the scalars during the call.
    let scalar = |index: usize| unsafe {
        if precision == Precision::Double { Ptr::of(&doubles[index]) } else { Ptr::of(&singles[index]) }
    };
    let gemm = Gemm {
        operations: [first.0, second.0],
        sizes: [n, m, k],
        scalars: [scalar(0), scalar(1)],
        matrices: [first.1, second.1, target, target],
        batch: Batch::Strided(count),
        precision: precision.element(),
    };
    gemm.run(&Session::on(stream))
}

/// What makes the view's transpose of a column-major matrix, if anything does.
fn as_transpose(view: &View, rows: i64, columns: i64) -> Option<(cublasOperation_t, Matrix)> {
    let [batch, down, across] = view.strides[..] else { return None };
    let lines = |count: i64, step: i64, length: i64, inner: i64| {
        let ld = if count == 1 { length } else { step };
        ((length == 1 || inner == 1) && ld >= length)
            .then(|| Matrix::new(view.address, view.element, ld).with_stride(batch))
    };
    let by_rows = lines(rows, down, columns, across).map(|matrix| (CUBLAS_OP_N, matrix));
    by_rows.or(lines(columns, across, rows, down).map(|matrix| (CUBLAS_OP_T, matrix)))
}

/// The products of two batches of matrices, each given with its shape, in the precision of their sums.
///
/// The last two axes are a matrix's. Along any other, a factor with fewer elements than the result repeats each in turn.
pub fn multiply_batches(stream: Stream, [a, b]: [(&View, &[i64]); 2], shape: &[i64]) -> Result<Array> {
    let (Some((batch, &[m, n])), Some(&k)) = (shape.split_last_chunk(), a.1.last()) else {
        return Err(Kind::InvalidValue.into());
    };
    let (count, mut copies) = (batch.iter().product(), Vec::new());
    let mut flat = |(view, own): (&View, &[i64]), matrix: [i64; 2]| -> Result<View> {
        require(
            own.len() == shape.len()
                && own.ends_with(&matrix)
                && own.iter().zip(batch).all(|(own, size)| size % own == 0),
        )?;
        let split = (0..batch.len()).flat_map(|axis| [(own[axis], view.strides[axis]), (batch[axis] / own[axis], 0)]);
        let (mut sizes, mut strides): (Vec<_>, Vec<_>) = split.filter(|(size, _)| *size > 1).unzip();
        let within = &view.strides[batch.len()..];
        if (1..sizes.len()).all(|axis| strides[axis - 1] == strides[axis] * sizes[axis]) {
            return Ok(view.with_strides(&[&[strides.last().copied().unwrap_or(0)], within].concat()));
        }
        sizes.extend(matrix);
        strides.extend(within);
        let copy = copies.push_mut(Array::packed(stream, view.element, &sizes)?);
        copy.assign(stream, &sizes, view.with_strides(&strides).load())?;
        Ok(View::packed(copy.address, copy.element, &[count, matrix[0], matrix[1]]))
    };
    let (a, b) = (flat(a, [m, k])?, flat(b, [k, n])?);
    let product = Array::packed(stream, Precision::of(a.element).element(), shape)?;
    multiply(stream, [count, m, n, k], [&a, &b, &View::packed(product.address, product.element, &[count, m, n])], 0.0)?;
    Ok(product)
}
