//! Where a layer's result goes, and how it is blended with what is there.

use crate::prelude::*;

/// A tensor of the program's.
pub type Given = (Descriptor<Tensor>, Ptr);

/// The output becomes `alpha * result + beta * output`.
#[derive(Clone, Copy, PartialEq)]
pub struct Blend {
    pub alpha: f64,
    pub beta: f64,
}

impl Blend {
    pub const OVERWRITE: Self = Self { alpha: 1.0, beta: 0.0 };

    pub fn read(alpha: Scalar, beta: Scalar, output: &Tensor) -> Result<Self> {
        Ok(Self { alpha: output.scalar(alpha)?, beta: output.scalar(beta)? })
    }

    pub fn store(self, stream: Stream, target: &View, shape: &[i64], result: Expression) -> Result {
        let result = result.times(self.alpha);
        target.assign(stream, shape, if self.beta == 0.0 { result } else { result + target.times(self.beta) })
    }
}

pub struct Output {
    pub stream: Stream,
    pub tensor: Tensor,
    pub view: View,
    pub blend: Blend,
}

impl Output {
    pub fn new(handle: Handle<Dnn>, (tensor, address): Given, alpha: Scalar, beta: Scalar) -> Result<Self> {
        let (stream, tensor) = (handle.get()?.stream, tensor.get()?);
        Ok(Self { stream, view: tensor.view(address)?, blend: Blend::read(alpha, beta, &tensor)?, tensor })
    }

    pub fn shape(&self) -> &[i64] {
        &self.tensor.shape
    }

    /// An input that must have the output's type and shape.
    pub fn load_alike(&self, (tensor, address): Given) -> Result<Expression> {
        let input = tensor.get()?;
        require((input.data_type, &input.shape) == (self.tensor.data_type, &self.tensor.shape))?;
        Ok(input.view(address)?.load())
    }

    pub fn store(&self, result: Expression) -> Result {
        self.blend.store(self.stream, &self.view, self.shape(), result)
    }

    /// Stores what `result` gives for each index. Neighbouring threads get neighbouring elements.
    pub fn store_each(&self, result: impl for<'t> FnOnce(&'t Thread, &[Int<'t>]) -> Real<'t>) -> Result {
        let mut order: Vec<_> = (0..self.shape().len()).collect();
        order.sort_by_key(|&axis| -self.tensor.strides[axis]);
        let shape: Vec<_> = order.iter().map(|&axis| self.shape()[axis]).collect();
        for_each(self.stream, &shape, Precision::of(self.view.element), |thread, ordered| {
            let mut index = ordered.to_vec();
            order.iter().zip(ordered).for_each(|(&axis, &place)| index[axis] = place);
            let mut value = result(thread, &index) * self.blend.alpha;
            if self.blend.beta != 0.0 {
                value = value + thread.load(&self.view, &index) * self.blend.beta;
            }
            thread.store(&self.view, &index, value);
        })
    }
}
