//! Arrays on the device.

use shim::prelude::*;

use crate::Expression;

/// A stride is in elements, and is 0 along an axis over which the array repeats.
#[derive(Clone, Debug)]
pub struct View {
    pub address: Ptr,
    pub element: cudaDataType,
    pub strides: Vec<i64>,
}

/// A view of memory that lasts for the work which its stream is given until it is dropped.
pub struct Array {
    pub view: View,
    _memory: Scratch,
}

impl View {
    /// One value on the device, for every element of an array with `rank` axes.
    pub fn scalar(address: Ptr, element: cudaDataType, rank: usize) -> Self {
        Self { address, element, strides: vec![0; rank] }
    }

    /// With no gaps, and the last axis innermost. It repeats along an axis of size 1.
    pub fn packed(address: Ptr, element: cudaDataType, shape: &[i64]) -> Self {
        Self { address, element, strides: packed_like(shape, None) }
    }

    /// The same memory, walked otherwise.
    pub fn with_strides(&self, strides: &[i64]) -> Self {
        Self { strides: strides.into(), ..*self }
    }

    /// The part that starts at a place along one axis.
    ///
    /// # Safety
    /// The array has that place.
    pub unsafe fn from(&self, axis: usize, place: i64) -> Result<Self> {
        // SAFETY: the caller's contract.
        let address = unsafe { self.address.offset(place * self.strides[axis] * self.element.size()?) };
        Ok(Self { address, ..self.clone() })
    }

    pub fn load(&self) -> Expression {
        Expression::load(self.clone())
    }

    /// With a factor of 0 the array is not read, so it may hold NaN or be null.
    pub fn times(&self, factor: f64) -> Expression {
        self.load().times(factor)
    }
}

impl Array {
    pub fn packed(stream: Stream, element: cudaDataType, shape: &[i64]) -> Result<Self> {
        Self::like(stream, element, shape, &packed_like(shape, None))
    }

    /// With no gaps, and its axes in the order of another's.
    pub fn packed_like(stream: Stream, element: cudaDataType, shape: &[i64], model: &View) -> Result<Self> {
        Self::like(stream, element, shape, &packed_like(shape, Some(&model.strides)))
    }

    /// No stride is negative.
    pub fn like(stream: Stream, element: cudaDataType, shape: &[i64], strides: &[i64]) -> Result<Self> {
        let add = |last: i64, (size, stride): (&i64, &i64)| last.checked_add((size - 1).max(0).checked_mul(*stride)?);
        let count = shape.iter().zip(strides).try_fold(1, add).ok_or(Kind::OutOfMemory)?;
        let memory = stream.scratch(count.checked_mul(element.size()?).ok_or(Kind::OutOfMemory)? as usize)?;
        Ok(Self { view: View { address: memory.address, element, strides: strides.into() }, _memory: memory })
    }

    /// A copy of the host's numbers, with one axis.
    pub fn of(stream: Stream, numbers: &[i32]) -> Result<Self> {
        let array = Self::like(stream, CUDA_R_32I, &[numbers.len() as i64], &[1])?;
        stream.upload(array.view.address, numbers).map(|()| array)
    }
}

impl std::ops::Deref for Array {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

/// The axes that have other than one element, by a model's strides. Among equals the last comes first.
pub(crate) fn inner_first(shape: &[i64], model: Option<&[i64]>) -> Vec<usize> {
    let mut order: Vec<_> = (0..shape.len()).rev().filter(|&axis| shape[axis] != 1).collect();
    order.sort_by_key(|&axis| model.map(|strides| strides[axis].unsigned_abs()));
    order
}

pub(crate) fn packed_like(shape: &[i64], model: Option<&[i64]>) -> Vec<i64> {
    let (mut strides, mut step) = (vec![0; shape.len()], 1i64);
    for axis in inner_first(shape, model) {
        strides[axis] = step;
        step = step.saturating_mul(shape[axis]);
    }
    strides
}
