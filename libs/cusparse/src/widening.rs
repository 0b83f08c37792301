//! Products of 16-bit floats. rocSPARSE 6 has none, so it gets copies in single precision, which is what cuSPARSE
//! computes in too.

use elementwise::{Array, View};

use crate::prelude::*;

/// The copies that one call needs.
pub struct Widening {
    stream: Stream,
    /// A call that only asks for the size of its work area reads no value.
    is_dry: bool,
    copies: Vec<Widened>,
}

struct Widened {
    shape: Vec<i64>,
    original: View,
    copy: Array,
}

/// An array of values, with its axes.
pub trait Values {
    fn array(&mut self) -> (&mut Ptr, &mut cudaDataType);
    /// The sizes and the strides.
    fn axes(&self) -> (Vec<i64>, Vec<i64>);
}

impl Values for DenseVector {
    fn array(&mut self) -> (&mut Ptr, &mut cudaDataType) {
        (&mut self.values, &mut self.element)
    }

    fn axes(&self) -> (Vec<i64>, Vec<i64>) {
        (vec![self.size], vec![1])
    }
}

impl Values for DenseMatrix {
    fn array(&mut self) -> (&mut Ptr, &mut cudaDataType) {
        (&mut self.values, &mut self.element)
    }

    fn axes(&self) -> (Vec<i64>, Vec<i64>) {
        (vec![self.count.into(), self.shape[0], self.shape[1]], self.strides())
    }
}

impl Values for SparseMatrix {
    fn array(&mut self) -> (&mut Ptr, &mut cudaDataType) {
        (&mut self.values, &mut self.element)
    }

    fn axes(&self) -> (Vec<i64>, Vec<i64>) {
        (vec![self.count.into(), self.entries], vec![self.entry_stride, 1])
    }
}

impl Widening {
    pub fn new(stream: Stream, is_dry: bool) -> Self {
        Self { stream, is_dry, copies: Vec::new() }
    }

    /// The operand as rocSPARSE can take it. The output must come last.
    pub fn widen<T: Values>(&mut self, mut operand: T, compute: cudaDataType) -> Result<T> {
        let (shape, strides) = operand.axes();
        let (address, element) = operand.array();
        if compute != CUDA_R_32F || !matches!(*element, CUDA_R_16F | CUDA_R_16BF) {
            return Ok(operand);
        }
        let original = View { address: *address, element: std::mem::replace(element, compute), strides };
        if !self.is_dry {
            let copy = Array::like(self.stream, compute, &shape, &original.strides)?;
            copy.assign(self.stream, &shape, original.load())?;
            *address = copy.address;
            self.copies.push(Widened { shape, original, copy });
        }
        Ok(operand)
    }

    /// Rounds the result back, if `output` is a copy.
    pub fn finish(self, output: Ptr) -> Result {
        let copied = self.copies.last().filter(|it| it.copy.address == output);
        copied.map_or(Ok(()), |it| it.original.assign(self.stream, &it.shape, it.copy.load()))
    }
}
