//! Batch normalisation by MIOpen, for every type but double.

use super::{CUDNN_BATCHNORM_PER_ACTIVATION, Layer, Pair};
use crate::prelude::*;
use crate::staging::{Operand, one_and_zero};

enumerations!(miopenBatchNormMode_t { miopenBNPerActivation = 0, miopenBNSpatial = 1 });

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

/// What every pass gives MIOpen: the mode, X, the output, and the statistics' descriptor.
fn stage(layer: &Layer) -> Result<(Staging, miopenBatchNormMode_t, Operand, Operand, Owned)> {
    let (output, mut staging) = (&layer.output, Staging::new(Dnn { stream: layer.output.stream }));
    let x = staging.input_from(&output.tensor, layer.x.clone())?;
    let y = staging.output_to(&output.tensor, output.view.clone(), output.blend)?;
    let mode = if layer.mode == CUDNN_BATCHNORM_PER_ACTIVATION { miopenBNPerActivation } else { miopenBNSpatial };
    Ok((staging, mode, x, y, layer.statistics.describe()?))
}

#[rustfmt::skip]
pub fn infer(layer: &Layer, [scale, bias]: Pair, [mean, variance]: Pair) -> Result {
    let ((staging, mode, x, y, statistics), (one, zero)) = (stage(layer)?, one_and_zero());
    staging.finish(&mut |raw| miopenBatchNormalizationForwardInference(
        raw, mode, one, zero, x.descriptor, x.address, y.descriptor, y.address, statistics.raw, scale, bias, mean,
        variance, layer.epsilon,
    ))
}

#[rustfmt::skip]
pub fn train(layer: &Layer, [scale, bias]: Pair, momentum: f64, running: Pair, saved: Pair) -> Result {
    let ((staging, mode, x, y, statistics), (one, zero)) = (stage(layer)?, one_and_zero());
    staging.finish(&mut |raw| miopenBatchNormalizationForwardTraining(
        raw, mode, one, zero, x.descriptor, x.address, y.descriptor, y.address, statistics.raw, scale, bias, momentum,
        running[0], running[1], layer.epsilon, saved[0], saved[1],
    ))
}

#[rustfmt::skip]
pub fn backward(layer: &Layer, dy: View, scale: Ptr, gradients: Pair, blend: Blend, saved: Pair) -> Result {
    let ((mut staging, mode, x, dx, statistics), (one, zero)) = (stage(layer)?, one_and_zero());
    let dy = staging.input_from(&layer.output.tensor, dy)?;
    let [d_scale, d_bias] = gradients.map(|address| staging.output(&layer.statistics, address, blend));
    let (d_scale, d_bias) = (d_scale?.address, d_bias?.address);
    staging.finish(&mut |raw| miopenBatchNormalizationBackward(
        raw, mode, one, zero, one, zero, x.descriptor, x.address, dy.descriptor, dy.address, dx.descriptor, dx.address,
        statistics.raw, scale, d_scale, d_bias, layer.epsilon, saved[0], saved[1],
    ))
}
