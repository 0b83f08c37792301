//! How the window of a convolution or a pooling moves over the spatial axes.

use crate::prelude::*;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    /// At the start of each axis.
    pub padding: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilation: Vec<i64>,
}

impl Window {
    /// The place in the input that a tap covers, for a place in the output.
    pub fn source<'t>(&self, target: &[Int<'t>], tap: &[Int<'t>]) -> Vec<Int<'t>> {
        let place =
            |axis: usize| target[axis] * self.strides[axis] + tap[axis] * self.dilation[axis] - self.padding[axis];
        (0..target.len()).map(place).collect()
    }

    /// The other way round. It gives -1 where no place of the window puts the tap there.
    pub fn target<'t>(&self, source: &[Int<'t>], tap: &[Int<'t>]) -> Vec<Int<'t>> {
        let place = |axis: usize| {
            let start = source[axis] + self.padding[axis] - tap[axis] * self.dilation[axis];
            let (steps, rest) = start.divide(self.strides[axis]);
            steps.if_else(start.ge(0) & rest.eq(0), -1)
        };
        (0..source.len()).map(place).collect()
    }
}

/// There is at least one axis.
pub fn are_within<'t>(index: &[Int<'t>], shape: &[i64]) -> Flag<'t> {
    index
        .iter()
        .zip(shape)
        .skip(1)
        .fold(index[0].is_within(shape[0]), |all, (place, &size)| all & place.is_within(size))
}
