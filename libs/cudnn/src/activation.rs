//! Activation functions and softmax: the layers whose output has their input's shape.

use crate::prelude::*;

enumerations! {
    cudnnActivationMode_t {
        CUDNN_ACTIVATION_SIGMOID = 0, CUDNN_ACTIVATION_RELU = 1, CUDNN_ACTIVATION_TANH = 2,
        CUDNN_ACTIVATION_CLIPPED_RELU = 3, CUDNN_ACTIVATION_ELU = 4, CUDNN_ACTIVATION_IDENTITY = 5,
        CUDNN_ACTIVATION_SWISH = 6,
    }
    cudnnSoftmaxAlgorithm_t { CUDNN_SOFTMAX_FAST = 0, CUDNN_SOFTMAX_ACCURATE = 1, CUDNN_SOFTMAX_LOG = 2 }
    cudnnSoftmaxMode_t { CUDNN_SOFTMAX_MODE_INSTANCE = 0, CUDNN_SOFTMAX_MODE_CHANNEL = 1 }
}

#[derive(Clone, Copy)]
pub struct Activation {
    mode: cudnnActivationMode_t,
    nan: cudnnNanPropagation_t,
    /// The ceiling of a clipped ReLU, or the scale of an ELU.
    coefficient: f64,
    swish_beta: f64,
}

impl Activation {
    pub fn apply(self, x: Expression) -> Expression {
        let Self { mode, nan, coefficient, swish_beta } = self;
        x.map(move |x| {
            let clipped = |y| x.if_else(x.is_nan(), y);
            match mode {
                CUDNN_ACTIVATION_SIGMOID => x.sigmoid(),
                CUDNN_ACTIVATION_TANH => x.tanh(),
                CUDNN_ACTIVATION_RELU if nan == CUDNN_PROPAGATE_NAN => clipped(x.max(0.0)),
                CUDNN_ACTIVATION_RELU => x.max(0.0),
                CUDNN_ACTIVATION_CLIPPED_RELU if nan == CUDNN_PROPAGATE_NAN => clipped(x.max(0.0).min(coefficient)),
                CUDNN_ACTIVATION_CLIPPED_RELU => x.max(0.0).min(coefficient),
                CUDNN_ACTIVATION_ELU => x.if_else(x.gt(0.0), (x.exp() - 1.0) * coefficient),
                CUDNN_ACTIVATION_SWISH => x * (x * swish_beta).sigmoid(),
                _ => x,
            }
        })
    }

    fn gradient(self, y_dy_x: [Expression; 3]) -> Expression {
        let Self { mode, coefficient, swish_beta, .. } = self;
        Expression::of(y_dy_x, move |[y, dy, x]| match mode {
            CUDNN_ACTIVATION_SIGMOID => dy * (y - y * y),
            CUDNN_ACTIVATION_TANH => dy - dy * y * y,
            CUDNN_ACTIVATION_RELU => dy.if_else(x.gt(0.0), 0.0),
            CUDNN_ACTIVATION_CLIPPED_RELU => dy.if_else(x.gt(0.0) & x.le(coefficient), 0.0),
            CUDNN_ACTIVATION_ELU => dy.if_else(x.ge(0.0), dy * (y + coefficient)),
            CUDNN_ACTIVATION_SWISH => dy * (x * swish_beta).slope_of_swish(),
            _ => dy,
        })
    }
}

/// The logarithm of the sum of `exp(x)` over the axes on which `kept` has 1, in two parts that add up to it.
pub struct Normaliser {
    maximum: Array,
    sum: Array,
}

impl Normaliser {
    pub fn new(stream: Stream, x: &Expression, shape: &[i64], kept: &[i64]) -> Result<Self> {
        let maximum = x.clone().reduce(stream, shape, kept, Reduction::Max)?;
        let sum = (x.clone() - maximum.load()).map(|x| x.exp()).reduce(stream, shape, kept, Reduction::Sum)?;
        Ok(Self { maximum, sum })
    }

    pub fn softmax(&self, x: Expression) -> Expression {
        Expression::of([x, self.maximum.load(), self.sum.load()], |[x, maximum, sum]| (x - maximum).exp() / sum)
    }

    pub fn log_softmax(&self, x: Expression) -> Expression {
        x - self.maximum.load() - self.sum.load().map(|sum| sum.ln())
    }

    pub fn total(&self) -> Expression {
        self.maximum.load() + self.sum.load().map(|sum| sum.ln())
    }
}

/// The shape of what softmax has one of for each set of elements that add up to 1.
fn kept_by(mode: cudnnSoftmaxMode_t, shape: &[i64]) -> Result<Vec<i64>> {
    let last_summed = if mode.known()? == CUDNN_SOFTMAX_MODE_CHANNEL { 1 } else { shape.len() };
    Ok((0..shape.len()).map(|axis| if (1..=last_summed).contains(&axis) { 1 } else { shape[axis] }).collect())
}

life_cycle!(Activation: cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);

exports! {
    fn cudnnSetActivationDescriptor(
        activation: Descriptor<Activation>, mode: cudnnActivationMode_t, nan: cudnnNanPropagation_t, coefficient: f64,
    ) {
        let swish_beta = activation.get().map_or(1.0, |old| old.swish_beta);
        activation.set(Activation { mode: mode.known()?, nan: nan.known()?, coefficient, swish_beta })
    }

    fn cudnnGetActivationDescriptor(
        activation: Descriptor<Activation>, mode: Out<cudnnActivationMode_t>, nan: Out<cudnnNanPropagation_t>,
        coefficient: Out<f64>,
    ) {
        let it = activation.get()?;
        mode.write(it.mode).and(nan.write(it.nan)).and(coefficient.write(it.coefficient))
    }

    fn cudnnSetActivationDescriptorSwishBeta(activation: Descriptor<Activation>, swish_beta: f64) {
        let unset = Activation { mode: CUDNN_ACTIVATION_SWISH, nan: CUDNN_NOT_PROPAGATE_NAN, coefficient: 0.0, swish_beta };
        activation.set(Activation { swish_beta, ..activation.get().unwrap_or(unset) })
    }

    fn cudnnGetActivationDescriptorSwishBeta(activation: Descriptor<Activation>, out: Out<f64>) {
        out.write(activation.get()?.swish_beta)
    }

    fn cudnnActivationForward(
        handle: Handle<Dnn>, activation: Descriptor<Activation>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let output = Output::new(handle, (y_tensor, y), alpha, beta)?;
        output.store(activation.get()?.apply(output.load_alike((x_tensor, x))?))
    }

    fn cudnnActivationBackward(
        handle: Handle<Dnn>, activation: Descriptor<Activation>, alpha: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
        dy_tensor: Descriptor<Tensor>, dy: Ptr, x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let output = Output::new(handle, (dx_tensor, dx), alpha, beta)?;
        let [y, dy, x] = [(y_tensor, y), (dy_tensor, dy), (x_tensor, x)].map(|given| output.load_alike(given));
        output.store(activation.get()?.gradient([y?, dy?, x?]))
    }

    fn cudnnSoftmaxForward(
        handle: Handle<Dnn>, algorithm: cudnnSoftmaxAlgorithm_t, mode: cudnnSoftmaxMode_t, alpha: Scalar,
        x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let output = Output::new(handle, (y_tensor, y), alpha, beta)?;
        let (x, shape, is_log) = (output.load_alike((x_tensor, x))?, output.shape(), algorithm.known()? == CUDNN_SOFTMAX_LOG);
        let normaliser = Normaliser::new(output.stream, &x, shape, &kept_by(mode, shape)?)?;
        output.store(if is_log { normaliser.log_softmax(x) } else { normaliser.softmax(x) })
    }

    fn cudnnSoftmaxBackward(
        handle: Handle<Dnn>, algorithm: cudnnSoftmaxAlgorithm_t, mode: cudnnSoftmaxMode_t, alpha: Scalar,
        y_tensor: Descriptor<Tensor>, y: Ptr, dy_tensor: Descriptor<Tensor>, dy: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let output = Output::new(handle, (dx_tensor, dx), alpha, beta)?;
        let (y, dy, shape) = (output.load_alike((y_tensor, y))?, output.load_alike((dy_tensor, dy))?, output.shape());
        let is_log = algorithm.known()? == CUDNN_SOFTMAX_LOG;
        let term = if is_log { dy.clone() } else { dy.clone() * y.clone() };
        let sum = term.reduce(output.stream, shape, &kept_by(mode, shape)?, Reduction::Sum)?;
        output.store(if is_log { dy - y.map(|y| y.exp()) * sum.load() } else { y * (dy - sum.load()) })
    }
}
