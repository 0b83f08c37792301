//! Batch normalisation. The extended calls work without a fused activation, and need no work area.

use crate::activation::{Activation, Given};
use crate::prelude::*;
use crate::staging::{Operand, one_and_zero};

enumerations! {
    cudnnBatchNormMode_t {
        CUDNN_BATCHNORM_PER_ACTIVATION = 0, CUDNN_BATCHNORM_SPATIAL = 1, CUDNN_BATCHNORM_SPATIAL_PERSISTENT = 2,
    }
    cudnnBatchNormOps_t {
        CUDNN_BATCHNORM_OPS_BN = 0, CUDNN_BATCHNORM_OPS_BN_ACTIVATION = 1, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION = 2,
    }
    miopenBatchNormMode_t { miopenBNPerActivation = 0, miopenBNSpatial = 1 }
}

rocm_functions! {
    in MIOPEN;
    miopenBatchNormalizationForwardInference(
        handle: Raw, mode: miopenBatchNormMode_t, alpha: &f32, beta: &f32, x_tensor: Raw, x: Ptr, y_tensor: Raw, y: Ptr,
        statistics: Raw, scale: Ptr, bias: Ptr, mean: Ptr, variance: Ptr, epsilon: f64,
    );
    miopenBatchNormalizationForwardTraining(
        handle: Raw, mode: miopenBatchNormMode_t, alpha: &f32, beta: &f32, x_tensor: Raw, x: Ptr, y_tensor: Raw, y: Ptr,
        statistics: Raw, scale: Ptr, bias: Ptr, momentum: f64, running_mean: Ptr, running_variance: Ptr, epsilon: f64,
        saved_mean: Ptr, saved_inverse: Ptr,
    );
    miopenBatchNormalizationBackward(
        handle: Raw, mode: miopenBatchNormMode_t, data_alpha: &f32, data_beta: &f32, alpha: &f32, beta: &f32,
        x_tensor: Raw, x: Ptr, dy_tensor: Raw, dy: Ptr, dx_tensor: Raw, dx: Ptr, statistics: Raw, scale: Ptr,
        d_scale: Ptr, d_bias: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
    );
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

/// What every pass has: X, an output of its shape, and the statistics' descriptor.
struct Pass {
    staging: Staging,
    mode: miopenBatchNormMode_t,
    input: Tensor,
    x: Operand,
    output: Operand,
    statistics: Tensor,
    described: Owned,
}

impl Pass {
    fn new(
        handle: Handle<Dnn>,
        mode: cudnnBatchNormMode_t,
        (alpha, beta): (Scalar, Scalar),
        (input, x): Given,
        (output, y): Given,
        statistics: Descriptor<Tensor>,
    ) -> Result<Self> {
        let (mut staging, input, output, given) =
            (Staging::new(handle.get()?), input.get()?, output.get()?, statistics.get()?);
        let statistics = statistics_of(&input, mode)?;
        require((input.data_type, &input.shape) == (output.data_type, &output.shape))?;
        require((given.data_type, &given.shape) == (statistics.data_type, &statistics.shape))?;
        if !given.has_format(CUDNN_TENSOR_NCHW) {
            return Err(Error::unsupported("a layout of statistics other than packed NCHW"));
        }
        let (x, output) = (staging.input(&input, x)?, staging.output(&output, y, Blend::read(alpha, beta, &output)?)?);
        let mode = if mode == CUDNN_BATCHNORM_PER_ACTIVATION { miopenBNPerActivation } else { miopenBNSpatial };
        Ok(Self { staging, mode, input, x, output, described: statistics.describe()?, statistics })
    }

    /// Each pair is a mean and a measure of spread. Either pair may be null.
    fn train(self, [scale, bias]: [Ptr; 2], momentum: f64, running: [Ptr; 2], epsilon: f64, saved: [Ptr; 2]) -> Result {
        require(epsilon >= 0.0 && [running, saved].iter().all(|[mean, spread]| mean.is_null() == spread.is_null()))?;
        let (Self { mode, x, output: y, .. }, (one, zero)) = (&self, one_and_zero());
        let (mode, x, y, statistics) = (*mode, *x, *y, self.described.raw);
        self.staging.finish(&mut |raw| {
            miopenBatchNormalizationForwardTraining(
                raw,
                mode,
                one,
                zero,
                x.descriptor,
                x.address,
                y.descriptor,
                y.address,
                statistics,
                scale,
                bias,
                momentum,
                running[0],
                running[1],
                epsilon,
                saved[0],
                saved[1],
            )
        })
    }

    fn backward(
        mut self,
        (dy_tensor, dy): Given,
        scale: Ptr,
        gradients: [Ptr; 2],
        (alpha, beta): (Scalar, Scalar),
        epsilon: f64,
        saved: [Ptr; 2],
    ) -> Result {
        let (dy_tensor, blend) = (dy_tensor.get()?, Blend::read(alpha, beta, &self.statistics)?);
        require((dy_tensor.data_type, &dy_tensor.shape) == (self.input.data_type, &self.input.shape))?;
        require(epsilon >= 0.0 && saved[0].is_null() == saved[1].is_null())?;
        let dy = self.staging.input(&dy_tensor, dy)?;
        let [d_scale, d_bias] = gradients.map(|address| self.staging.output(&self.statistics, address, blend));
        let (d_scale, d_bias, statistics) = (d_scale?.address, d_bias?.address, self.described.raw);
        let (mode, x, dx, (one, zero)) = (self.mode, self.x, self.output, one_and_zero());
        self.staging.finish(&mut |raw| {
            miopenBatchNormalizationBackward(
                raw,
                mode,
                one,
                zero,
                one,
                zero,
                x.descriptor,
                x.address,
                dy.descriptor,
                dy.address,
                dx.descriptor,
                dx.address,
                statistics,
                scale,
                d_scale,
                d_bias,
                epsilon,
                saved[0],
                saved[1],
            )
        })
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
        require(epsilon >= 0.0)?;
        let Pass { staging, mode, x, output: y, described, .. } =
            Pass::new(handle, mode, (alpha, beta), (x_tensor, x), (y_tensor, y), statistics)?;
        let (one, zero) = one_and_zero();
        staging.finish(&mut |raw| {
            miopenBatchNormalizationForwardInference(
                raw, mode, one, zero, x.descriptor, x.address, y.descriptor, y.address, described.raw, scale, bias,
                mean, variance, epsilon,
            )
        })
    }

    fn cudnnBatchNormalizationForwardTraining(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, alpha: Scalar, beta: Scalar, x_tensor: Descriptor<Tensor>,
        x: Ptr, y_tensor: Descriptor<Tensor>, y: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, bias: Ptr,
        momentum: f64, running_mean: Ptr, running_variance: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
    ) {
        let pass = Pass::new(handle, mode, (alpha, beta), (x_tensor, x), (y_tensor, y), statistics)?;
        pass.train([scale, bias], momentum, [running_mean, running_variance], epsilon, [saved_mean, saved_inverse])
    }

    fn cudnnBatchNormalizationForwardTrainingEx(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, operations: cudnnBatchNormOps_t, alpha: Scalar, beta: Scalar,
        x_tensor: Descriptor<Tensor>, x: Ptr, _z_tensor: Descriptor<Tensor>, _z: Ptr, y_tensor: Descriptor<Tensor>,
        y: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, bias: Ptr, momentum: f64, running_mean: Ptr,
        running_variance: Ptr, epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr, _activation: Descriptor<Activation>,
        _workspace: Ptr, _workspace_size: usize, _reserve: Ptr, _reserve_size: usize,
    ) {
        refuse_fusion(operations)?;
        let pass = Pass::new(handle, mode, (alpha, beta), (x_tensor, x), (y_tensor, y), statistics)?;
        pass.train([scale, bias], momentum, [running_mean, running_variance], epsilon, [saved_mean, saved_inverse])
    }

    fn cudnnBatchNormalizationBackward(
        handle: Handle<Dnn>, mode: cudnnBatchNormMode_t, data_alpha: Scalar, data_beta: Scalar, alpha: Scalar,
        beta: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr, dy_tensor: Descriptor<Tensor>, dy: Ptr,
        dx_tensor: Descriptor<Tensor>, dx: Ptr, statistics: Descriptor<Tensor>, scale: Ptr, d_scale: Ptr, d_bias: Ptr,
        epsilon: f64, saved_mean: Ptr, saved_inverse: Ptr,
    ) {
        let pass = Pass::new(handle, mode, (data_alpha, data_beta), (x_tensor, x), (dx_tensor, dx), statistics)?;
        pass.backward((dy_tensor, dy), scale, [d_scale, d_bias], (alpha, beta), epsilon, [saved_mean, saved_inverse])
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
        let pass = Pass::new(handle, mode, (data_alpha, data_beta), (x_tensor, x), (dx_tensor, dx), statistics)?;
        pass.backward((dy_tensor, dy), scale, [d_scale, d_bias], (alpha, beta), epsilon, [saved_mean, saved_inverse])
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
