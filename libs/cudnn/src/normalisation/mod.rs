//! Batch normalisation. The extended calls work without a fused activation, and need no work area.

mod in_double;
mod on_miopen;

use crate::activation::Activation;
use crate::prelude::*;

enumerations! {
    cudnnBatchNormMode_t {
        CUDNN_BATCHNORM_PER_ACTIVATION = 0, CUDNN_BATCHNORM_SPATIAL = 1, CUDNN_BATCHNORM_SPATIAL_PERSISTENT = 2,
    }
    cudnnBatchNormOps_t {
        CUDNN_BATCHNORM_OPS_BN = 0, CUDNN_BATCHNORM_OPS_BN_ACTIVATION = 1, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION = 2,
    }
}

/// The shape and type of the scale, the bias and each statistic.
fn statistics_of(x: &Tensor, mode: cudnnBatchNormMode_t) -> Result<Tensor> {
    let is_spatial = mode.known()? != CUDNN_BATCHNORM_PER_ACTIVATION;
    let size = |(axis, &size): (usize, &i64)| if axis == 0 || (is_spatial && axis > 1) { 1 } else { size };
    let data_type = if x.data_type == CUDNN_DATA_DOUBLE { CUDNN_DATA_DOUBLE } else { CUDNN_DATA_FLOAT };
    Tensor::packed(data_type, CUDNN_TENSOR_NCHW, x.shape.iter().enumerate().map(size).collect())
}

fn refuse_fusion(operations: cudnnBatchNormOps_t) -> Result {
    if operations.known()? == CUDNN_BATCHNORM_OPS_BN {
        Ok(())
    } else {
        Err(Error::unsupported(format_args!("{operations:?}")))
    }
}

/// A scale and a bias, their gradients, or a mean and a measure of spread.
type Pair = [Ptr; 2];

/// What every pass has.
struct Layer {
    mode: cudnnBatchNormMode_t,
    x: View,
    /// It has X's shape and type.
    output: Output,
    statistics: Tensor,
    epsilon: f64,
}

impl Layer {
    fn new(
        mode: cudnnBatchNormMode_t,
        (input, x): Given,
        output: Output,
        statistics: Descriptor<Tensor>,
        epsilon: f64,
    ) -> Result<Self> {
        output.load_alike((input, x))?;
        let (given, statistics) = (statistics.get()?, statistics_of(&output.tensor, mode)?);
        require((given.data_type, &given.shape) == (statistics.data_type, &statistics.shape) && epsilon >= 0.0)?;
        if !given.has_format(CUDNN_TENSOR_NCHW) {
            return Err(Error::unsupported("a layout of statistics other than packed NCHW"));
        }
        Ok(Self { mode, x: input.get()?.view(x)?, output, statistics, epsilon })
    }

    fn is_double(&self) -> bool {
        self.statistics.data_type == CUDNN_DATA_DOUBLE
    }

    fn infer(&self, parameters: Pair, running: Pair) -> Result {
        let infer = if self.is_double() { in_double::infer } else { on_miopen::infer };
        infer(self, parameters, running)
    }

    /// Either of the last two pairs may be null.
    fn train(&self, parameters: Pair, momentum: f64, running: Pair, saved: Pair) -> Result {
        require([running, saved].iter().all(|[mean, spread]| mean.is_null() == spread.is_null()))?;
        let train = if self.is_double() { in_double::train } else { on_miopen::train };
        train(self, parameters, momentum, running, saved)
    }

    fn backward(&self, dy: Given, scale: Ptr, gradients: Pair, (alpha, beta): (Scalar, Scalar), saved: Pair) -> Result {
        self.output.load_alike(dy).and(require(saved[0].is_null() == saved[1].is_null()))?;
        let backward = if self.is_double() { in_double::backward } else { on_miopen::backward };
        backward(self, dy.0.get()?.view(dy.1)?, scale, gradients, Blend::read(alpha, beta, &self.statistics)?, saved)
    }
}

exports! {
    fn cudnnDeriveBNTensorDescriptor(derived: Descriptor<Tensor>, x: Descriptor<Tensor>, mode: cudnnBatchNormMode_t) {
        derived.set(statistics_of(&x.get()?, mode)?)
    }

    fn cudnnBatchNormalizationForwardInference(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, alpha: Scalar, beta: Scalar, x_tensor: Descriptor<Tensor>,
        x: Ptr, y_tensor: Descriptor<Tensor>, y: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, bias: Ptr, mean: Ptr,
        variance: Ptr, epsilon: f64,
    ) {
        let output = Output::new(handle, (y_tensor, y), alpha, beta)?;
        Layer::new(mode, (x_tensor, x), output, statistics, epsilon)?.infer([scale, bias], [mean, variance])
    }

    fn cudnnBatchNormalizationForwardTraining(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, alpha: Scalar, beta: Scalar, x_tensor: Descriptor<Tensor>,
        x: Ptr, y_tensor: Descriptor<Tensor>, y: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, bias: Ptr,
        momentum: f64, running_mean: Ptr, running_variance: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
    ) {
        let layer = Layer::new(mode, (x_tensor, x), Output::new(handle, (y_tensor, y), alpha, beta)?, statistics, epsilon)?;
        layer.train([scale, bias], momentum, [running_mean, running_variance], [saved_mean, saved_inverse])
    }

    fn cudnnBatchNormalizationForwardTrainingEx(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t, alpha: Scalar, beta: Scalar,
        x_tensor: Descriptor<Tensor>, x: Ptr, _z_tensor: Descriptor<Tensor>, _z: Ptr, y_tensor: Descriptor<Tensor>,
        y: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, bias: Ptr, momentum: f64, running_mean: Ptr,
        running_variance: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr, _activation: Descriptor<Activation>,
        _workspace: Ptr, _workspace_size: usize, _reserve: Ptr, _reserve_size: usize,
    ) {
        refuse_fusion(operations)?;
        let layer = Layer::new(mode, (x_tensor, x), Output::new(handle, (y_tensor, y), alpha, beta)?, statistics, epsilon)?;
        layer.train([scale, bias], momentum, [running_mean, running_variance], [saved_mean, saved_inverse])
    }

    fn cudnnBatchNormalizationBackward(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, data_alpha: Scalar, data_beta: Scalar, alpha: Scalar,
        beta: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr, dy_tensor: Descriptor<Tensor>, dy: Ptr,
        dx_tensor: Descriptor<Tensor>, dx: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, d_scale: Ptr, d_bias: Ptr,
        epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
    ) {
        let layer = Layer::new(mode, (x_tensor, x), Output::new(handle, (dx_tensor, dx), data_alpha, data_beta)?, statistics, epsilon)?;
        layer.backward((dy_tensor, dy), scale, [d_scale, d_bias], (alpha, beta), [saved_mean, saved_inverse])
    }

    fn cudnnBatchNormalizationBackwardEx(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t, data_alpha: Scalar,
        data_beta: Scalar, alpha: Scalar, beta: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        _y_tensor: Descriptor<Tensor>, _y: Ptr, dy_tensor: Descriptor<Tensor>, dy: Ptr, _dz_tensor: Descriptor<Tensor>,
        _dz: Ptr, dx_tensor: Descriptor<Tensor>, dx: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, _bias: Ptr,
        d_scale: Ptr, d_bias: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
        _activation: Descriptor<Activation>, _workspace: Ptr, _workspace_size: usize, _reserve: Ptr,
        _reserve_size: usize,
    ) {
        refuse_fusion(operations)?;
        let layer = Layer::new(mode, (x_tensor, x), Output::new(handle, (dx_tensor, dx), data_alpha, data_beta)?, statistics, epsilon)?;
        layer.backward((dy_tensor, dy), scale, [d_scale, d_bias], (alpha, beta), [saved_mean, saved_inverse])
    }

    fn cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
        handle: Handle<Dnn>, _mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t, _x: Descriptor<Tensor>,
        _z: Descriptor<Tensor>, _y: Descriptor<Tensor>, _statistics: Descriptor<Tensor>,
        _activation: Descriptor<Activation>, out: Out<usize>,
    ) {
        handle.get().and(refuse_fusion(operations)).and(out.write(0))
    }

    fn cudnnGetBatchNormalizationBackwardExWorkspaceSize(
        handle: Handle<Dnn>, _mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t, _x: Descriptor<Tensor>,
        _y: Descriptor<Tensor>, _dy: Descriptor<Tensor>, _dz: Descriptor<Tensor>, _dx: Descriptor<Tensor>,
        _statistics: Descriptor<Tensor>, _activation: Descriptor<Activation>, out: Out<usize>,
    ) {
        handle.get().and(refuse_fusion(operations)).and(out.write(0))
    }

    fn cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
        handle: Handle<Dnn>, _mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t,
        _activation: Descriptor<Activation>, _x: Descriptor<Tensor>, out: Out<usize>,
    ) {
        handle.get().and(refuse_fusion(operations)).and(out.write(0))
    }
}
