//! Activation functions and softmax: the layers whose output has their input's shape.

use crate::prelude::*;
use crate::staging::{Operand, one_and_zero};

enumerations! {
    cudnnActivationMode_t => miopenActivationMode_t {
        CUDNN_ACTIVATION_SIGMOID = 0 => miopenActivationLOGISTIC = 1,
        CUDNN_ACTIVATION_RELU = 1 => miopenActivationRELU = 3,
        CUDNN_ACTIVATION_TANH = 2 => miopenActivationTANH = 2,
        CUDNN_ACTIVATION_CLIPPED_RELU = 3 => miopenActivationCLIPPEDRELU = 7,
        CUDNN_ACTIVATION_ELU = 4 => miopenActivationELU = 9,
        CUDNN_ACTIVATION_IDENTITY = 5 => miopenActivationPASTHRU = 0,
    }
    cudnnSoftmaxAlgorithm_t => miopenSoftmaxAlgorithm_t {
        CUDNN_SOFTMAX_FAST = 0 => MIOPEN_SOFTMAX_FAST = 0,
        CUDNN_SOFTMAX_ACCURATE = 1 => MIOPEN_SOFTMAX_ACCURATE = 1,
        CUDNN_SOFTMAX_LOG = 2 => MIOPEN_SOFTMAX_LOG = 2,
    }
    cudnnSoftmaxMode_t => miopenSoftmaxMode_t {
        CUDNN_SOFTMAX_MODE_INSTANCE = 0 => MIOPEN_SOFTMAX_MODE_INSTANCE = 0,
        CUDNN_SOFTMAX_MODE_CHANNEL = 1 => MIOPEN_SOFTMAX_MODE_CHANNEL = 1,
    }
}

constants!(i32: CUDNN_ACTIVATION_SWISH = 6);

rocm_functions! {
    in MIOPEN;
    miopenCreateActivationDescriptor(made: &mut Raw);
    miopenDestroyActivationDescriptor(activation: Raw);
    miopenSetActivationDescriptor(activation: Raw, mode: miopenActivationMode_t, alpha: f64, beta: f64, gamma: f64);
    miopenActivationForward(
        handle: Raw, activation: Raw, alpha: &f32, x_tensor: Raw, x: Ptr, beta: &f32, y_tensor: Raw, y: Ptr,
    );
    miopenActivationBackward(
        handle: Raw, activation: Raw, alpha: &f32, y_tensor: Raw, y: Ptr, dy_tensor: Raw, dy: Ptr, x_tensor: Raw,
        x: Ptr, beta: &f32, dx_tensor: Raw, dx: Ptr,
    );
    miopenSoftmaxForward_V2(
        handle: Raw, alpha: &f32, x_tensor: Raw, x: Ptr, beta: &f32, y_tensor: Raw, y: Ptr,
        algorithm: miopenSoftmaxAlgorithm_t, mode: miopenSoftmaxMode_t,
    );
    miopenSoftmaxBackward_V2(
        handle: Raw, alpha: &f32, y_tensor: Raw, y: Ptr, dy_tensor: Raw, dy: Ptr, beta: &f32, dx_tensor: Raw, dx: Ptr,
        algorithm: miopenSoftmaxAlgorithm_t, mode: miopenSoftmaxMode_t,
    );
}

#[derive(Clone)]
pub struct Activation {
    pub mode: cudnnActivationMode_t,
    nan: cudnnNanPropagation_t,
    /// The ceiling of a clipped ReLU, or the scale of an ELU.
    coefficient: f64,
}

impl Activation {
    fn describe(&self) -> Result<Owned> {
        // MIOpen's tanh is `beta * tanh(alpha * x)`.
        let alpha = if self.mode == CUDNN_ACTIVATION_TANH { 1.0 } else { self.coefficient };
        let activation = Owned::new(miopenCreateActivationDescriptor, miopenDestroyActivationDescriptor)?;
        miopenSetActivationDescriptor(activation.raw, self.mode.translate()?, alpha, 1.0, 1.0).map(|()| activation)
    }
}

/// A tensor of the program's.
pub type Given = (Descriptor<Tensor>, Ptr);

/// Stages some inputs and one output, which must all have the same type and shape.
fn stage<const N: usize>(
    handle: Handle<Dnn>,
    inputs: [Given; N],
    (output, address): Given,
    (alpha, beta): (Scalar, Scalar),
) -> Result<(Staging, [Operand; N], Operand)> {
    let (mut staging, output) = (Staging::new(handle.get()?), output.get()?);
    let result = staging.output(&output, address, Blend::read(alpha, beta, &output)?)?;
    let mut operands = [result; N];
    for (operand, (input, address)) in operands.iter_mut().zip(inputs) {
        let input = input.get()?;
        require((input.data_type, &input.shape) == (output.data_type, &output.shape))?;
        *operand = staging.input(&input, address)?;
    }
    Ok((staging, operands, result))
}

life_cycle!(Activation: cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);

exports! {
    fn cudnnSetActivationDescriptor(
        activation: Descriptor<Activation>, mode: cudnnActivationMode_t, nan: cudnnNanPropagation_t, coefficient: f64,
    ) {
        if mode.0 == CUDNN_ACTIVATION_SWISH {
            return Err(Error::unsupported("swish, which MIOpen lacks,"));
        }
        activation.set(Activation { mode: mode.known()?, nan: nan.known()?, coefficient })
    }

    fn cudnnGetActivationDescriptor(
        activation: Descriptor<Activation>, mode: Out<cudnnActivationMode_t>, nan: Out<cudnnNanPropagation_t>,
        coefficient: Out<f64>,
    ) {
        let it = activation.get()?;
        mode.write(it.mode).and(nan.write(it.nan)).and(coefficient.write(it.coefficient))
    }

    fn cudnnActivationForward(
        handle: Handle<Dnn>, activation: Descriptor<Activation>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr,
        beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let (staging, [x], y) = stage(handle, [(x_tensor, x)], (y_tensor, y), (alpha, beta))?;
        let (activation, (one, zero)) = (activation.get()?.describe()?, one_and_zero());
        staging.finish(&mut |raw| {
            miopenActivationForward(raw, activation.raw, one, x.descriptor, x.address, zero, y.descriptor, y.address)
        })
    }

    fn cudnnActivationBackward(
        handle: Handle<Dnn>, activation: Descriptor<Activation>, alpha: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
        dy_tensor: Descriptor<Tensor>, dy: Ptr, x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let inputs = [(y_tensor, y), (dy_tensor, dy), (x_tensor, x)];
        let (staging, [y, dy, x], dx) = stage(handle, inputs, (dx_tensor, dx), (alpha, beta))?;
        let (activation, (one, zero)) = (activation.get()?.describe()?, one_and_zero());
        staging.finish(&mut |raw| {
            miopenActivationBackward(
                raw, activation.raw, one, y.descriptor, y.address, dy.descriptor, dy.address, x.descriptor, x.address,
                zero, dx.descriptor, dx.address,
            )
        })
    }

    fn cudnnSoftmaxForward(
        handle: Handle<Dnn>, algorithm: cudnnSoftmaxAlgorithm_t, mode: cudnnSoftmaxMode_t, alpha: Scalar,
        x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let (staging, [x], y) = stage(handle, [(x_tensor, x)], (y_tensor, y), (alpha, beta))?;
        let (algorithm, mode, (one, zero)) = (algorithm.translate()?, mode.translate()?, one_and_zero());
        staging.finish(&mut |raw| {
            miopenSoftmaxForward_V2(raw, one, x.descriptor, x.address, zero, y.descriptor, y.address, algorithm, mode)
        })
    }

    fn cudnnSoftmaxBackward(
        handle: Handle<Dnn>, algorithm: cudnnSoftmaxAlgorithm_t, mode: cudnnSoftmaxMode_t, alpha: Scalar,
        y_tensor: Descriptor<Tensor>, y: Ptr, dy_tensor: Descriptor<Tensor>, dy: Ptr, beta: Scalar,
        dx_tensor: Descriptor<Tensor>, dx: Ptr,
    ) {
        let (staging, [y, dy], dx) = stage(handle, [(y_tensor, y), (dy_tensor, dy)], (dx_tensor, dx), (alpha, beta))?;
        let (algorithm, mode, (one, zero)) = (algorithm.translate()?, mode.translate()?, one_and_zero());
        staging.finish(&mut |raw| {
            miopenSoftmaxBackward_V2(
                raw, one, y.descriptor, y.address, dy.descriptor, dy.address, zero, dx.descriptor, dx.address,
                algorithm, mode,
            )
        })
    }
}
