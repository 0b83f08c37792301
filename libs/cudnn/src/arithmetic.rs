//! Arithmetic on tensors, element by element. MIOpen's is narrower than cuDNN's, so all of it is our own kernel.

use crate::prelude::*;

enumerations! {
    cudnnOpTensorOp_t {
        CUDNN_OP_TENSOR_ADD = 0, CUDNN_OP_TENSOR_MUL = 1, CUDNN_OP_TENSOR_MIN = 2, CUDNN_OP_TENSOR_MAX = 3,
        CUDNN_OP_TENSOR_SQRT = 4, CUDNN_OP_TENSOR_NOT = 5,
    }
}

#[derive(Clone)]
struct Operation {
    kind: cudnnOpTensorOp_t,
    compute: cudnnDataType_t,
    nan: cudnnNanPropagation_t,
}

/// `C = expression + beta C`.
fn update(handle: Handle<Dnn>, expression: Expression, beta: f64, tensor: &Tensor, c: Ptr) -> Result {
    let c = tensor.view(c)?;
    c.assign(handle.get()?.stream, &tensor.shape, expression + c.times(beta))
}

/// A tensor times its scalar, repeated over the output's shape.
fn term(alpha: Scalar, tensor: Descriptor<Tensor>, address: Ptr, output: &Tensor) -> Result<Expression> {
    Ok(tensor.get()?.repeated_over(address, &output.shape)?.times(output.scalar(alpha)?))
}

life_cycle!(Operation: cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor);

exports! {
    fn cudnnSetOpTensorDescriptor(
        operation: Descriptor<Operation>, kind: cudnnOpTensorOp_t, compute: cudnnDataType_t, nan: cudnnNanPropagation_t,
    ) {
        operation.set(Operation { kind: kind.known()?, compute: compute.known()?, nan: nan.known()? })
    }

    fn cudnnGetOpTensorDescriptor(
        operation: Descriptor<Operation>, kind: Out<cudnnOpTensorOp_t>, compute: Out<cudnnDataType_t>,
        nan: Out<cudnnNanPropagation_t>,
    ) {
        let it = operation.get()?;
        kind.write(it.kind).and(compute.write(it.compute)).and(nan.write(it.nan))
    }

    fn cudnnOpTensor(
        handle: Handle<Dnn>, operation: Descriptor<Operation>, alpha_a: Scalar, a_tensor: Descriptor<Tensor>, a: Ptr,
        alpha_b: Scalar, b_tensor: Descriptor<Tensor>, b: Ptr, beta: Scalar, c_tensor: Descriptor<Tensor>, c: Ptr,
    ) {
        let output = c_tensor.get()?;
        let (a, b) = (term(alpha_a, a_tensor, a, &output)?, term(alpha_b, b_tensor, b, &output));
        let Operation { kind, nan, .. } = operation.get()?;
        let result = match kind {
            CUDNN_OP_TENSOR_ADD => a + b?,
            CUDNN_OP_TENSOR_MUL => a * b?,
            CUDNN_OP_TENSOR_MIN if nan == CUDNN_PROPAGATE_NAN => Expression::of([a, b?], |[a, b]| a.min_or_nan(b)),
            CUDNN_OP_TENSOR_MAX if nan == CUDNN_PROPAGATE_NAN => Expression::of([a, b?], |[a, b]| a.max_or_nan(b)),
            CUDNN_OP_TENSOR_MIN => Expression::of([a, b?], |[a, b]| a.min(b)),
            CUDNN_OP_TENSOR_MAX => Expression::of([a, b?], |[a, b]| a.max(b)),
            CUDNN_OP_TENSOR_SQRT => a.map(|a| a.sqrt()),
            _ => Expression::constant(1.0) - a,
        };
        update(handle, result, output.scalar(beta)?, &output, c)
    }

    fn cudnnAddTensor(
        handle: Handle<Dnn>, alpha: Scalar, a_tensor: Descriptor<Tensor>, a: Ptr, beta: Scalar,
        c_tensor: Descriptor<Tensor>, c: Ptr,
    ) {
        let output = c_tensor.get()?;
        update(handle, term(alpha, a_tensor, a, &output)?, output.scalar(beta)?, &output, c)
    }

    fn cudnnTransformTensor(
        handle: Handle<Dnn>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr, beta: Scalar,
        y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let output = y_tensor.get()?;
        require(x_tensor.get()?.shape == output.shape)?;
        update(handle, term(alpha, x_tensor, x, &output)?, output.scalar(beta)?, &output, y)
    }

    fn cudnnScaleTensor(handle: Handle<Dnn>, tensor: Descriptor<Tensor>, y: Ptr, alpha: Scalar) {
        let tensor = tensor.get()?;
        update(handle, Expression::constant(0.0), tensor.scalar(alpha)?, &tensor, y)
    }

    /// The value has the tensor's own type.
    fn cudnnSetTensor(handle: Handle<Dnn>, tensor: Descriptor<Tensor>, y: Ptr, value: Scalar) {
        let tensor = tensor.get()?;
        update(handle, Expression::constant(tensor.data_type.element()?.read(value)?), 0.0, &tensor, y)
    }
}
