//! What the passes over a recurrent network share.

use super::network::{Network, Part, Weights};
use super::sequences::{Sequences, Steps};
use super::space::Space;
use crate::prelude::*;
use crate::product::multiply;

pub struct Pass {
    pub stream: Stream,
    pub network: Network,
    pub steps: i64,
    pub batch: i64,
    pub used: Steps,
    pub space: Space,
    /// Of each unit.
    pub weights: Vec<Weights>,
    /// The weights, or their gradients.
    pub weight_space: View,
    pub precision: Precision,
}

/// The program's states or cells, or their gradients, for every unit. Each may be absent.
#[derive(Clone, Copy)]
pub struct Ends {
    pub first: Ptr,
    pub last: Ptr,
}

/// One step of an array with the axes step, sequence and element. It is a batch of one matrix.
pub fn at(view: &View, step: i64) -> Result<View> {
    // SAFETY: the passes name only steps that their arrays have.
    unsafe { view.from(0, step) }
}

/// All steps of such an array, as one matrix.
pub fn joined(view: &View) -> View {
    view.with_strides(&[0, view.strides[1], view.strides[2]])
}

pub fn transposed(view: &View) -> View {
    view.with_strides(&[0, view.strides[2], view.strides[1]])
}

impl Pass {
    pub fn new(
        stream: Stream,
        network: Network,
        [x, y]: [&Sequences; 2],
        is_training: bool,
        (weights, weight_size): (Ptr, usize),
        (space, size): (Ptr, usize),
    ) -> Result<Self> {
        let [steps, batch, width] = x.shape;
        require(x.data_type == network.data_type && y.data_type == network.data_type && x.layout == y.layout)?;
        require(
            width == network.input
                && y.shape == [steps, batch, network.width(network.layers)]
                && x.lengths == y.lengths,
        )?;
        let (weight_space, laid_out) =
            (network.weight_space(weights, weight_size)?, Space::new(&network, [steps, batch], is_training, space)?);
        require(!weights.is_null() && !space.is_null() && size >= laid_out.size)?;
        let (used, precision) = (Steps::new(stream, x)?, Precision::of(weight_space.element));
        Ok(Self {
            stream,
            network,
            steps,
            batch,
            used,
            space: laid_out,
            weights: network.weights().0,
            weight_space,
            precision,
        })
    }

    /// Refuses a descriptor of states or cells that does not fit, unless the program gives none of them.
    pub fn check_ends(&self, tensor: Descriptor<Tensor>, width: i64, ends: Ends) -> Result {
        if ends.first.is_null() && ends.last.is_null() {
            return Ok(());
        }
        let (tensor, shape) = (tensor.get()?, [self.weights.len() as i64, self.batch, width]);
        let fits = tensor.shape.starts_with(&shape) && tensor.count() == shape.iter().product::<i64>();
        require(fits && tensor.data_type == self.network.data_type && tensor.has_format(CUDNN_TENSOR_NCHW))
    }

    /// One unit's part of the program's states or cells.
    fn end(&self, address: Ptr, unit: usize, width: i64) -> Result<View> {
        at(
            &View { address, element: self.weight_space.element, strides: vec![self.batch * width, width, 1] },
            unit as i64,
        )
    }

    /// An absent one counts as 0.
    pub fn read_end(&self, target: &View, address: Ptr, unit: usize, width: i64) -> Result {
        let value = self.end(address, unit, width)?.times((!address.is_null()).into());
        target.assign(self.stream, &[1, self.batch, width], value)
    }

    pub fn write_end(&self, source: &View, address: Ptr, unit: usize, width: i64) -> Result {
        let shape = [(!address.is_null()).into(), self.batch, width];
        self.end(address, unit, width)?.assign(self.stream, &shape, source.load())
    }

    /// As a batch of one matrix.
    pub fn matrix(&self, part: Part) -> Result<View> {
        Ok(part.view(&self.weight_space)?.with_strides(&[0, part.columns, 1]))
    }

    /// Room for some steps of vectors, in the precision of the arithmetic.
    pub fn room(&self, steps: i64, width: i64) -> Result<Array> {
        Array::like(self.stream, self.precision.element(), &[steps, self.batch, width], &[self.batch * width, width, 1])
    }

    /// `C = A B + beta C`, for M, N and K.
    pub fn multiply(&self, [m, n, k]: [i64; 3], matrices: [&View; 3], beta: f64) -> Result {
        multiply(self.stream, [1, m, n, k], matrices, beta)
    }

    /// Runs a thread for each element of one step's vectors. It gets the step, the sequence and the element, and whether
    /// the sequence has that step.
    pub fn for_step(
        &self,
        step: i64,
        width: i64,
        work: impl for<'t> FnOnce(&'t Thread, [Int<'t>; 3], Flag<'t>),
    ) -> Result {
        for_each(self.stream, &[self.batch, width], self.precision, |thread, index| {
            let step = thread.int(step);
            work(thread, [step, index[0], index[1]], self.used.has(thread, step, index[0]));
        })
    }
}
