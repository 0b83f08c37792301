//! The calls that choose an algorithm for a convolution, and that run one.

use super::{Convolution, Pass, Problem, cudnnMathType_t};
use crate::activation::Activation;
use crate::prelude::*;

constants! {
    i32: CUDNN_CONVOLUTION_FWD_ALGO_COUNT = 8, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT = 6,
    CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT = 7, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3 = 3, CUDNN_NON_DETERMINISTIC = 0,
    CUDNN_DETERMINISTIC = 1,
}

/// The other two passes have structures that are laid out alike.
#[derive(Clone, Copy)]
#[repr(C)]
struct cudnnConvolutionFwdAlgoPerf_t {
    algorithm: i32,
    status: u32,
    time: f32,
    memory: usize,
    determinism: i32,
    math: cudnnMathType_t,
    reserved: [i32; 3],
}

shim::sizes!(cudnnConvolutionFwdAlgoPerf_t = 48);

type Advice = cudnnConvolutionFwdAlgoPerf_t;

/// Whether cuDNN's manual promises that of an algorithm.
fn is_deterministic(pass: Pass, algorithm: i32) -> bool {
    match pass {
        Pass::Forward => true,
        Pass::BackwardData => algorithm != 0,
        Pass::BackwardFilter => algorithm != 0 && algorithm != CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3,
    }
}

/// The answers to a search, fastest first. cuDNN has algorithms 0 and 1 for every problem of every pass.
fn advise(pass: Pass, convolution: Handle<Convolution>, room: i32, count: Out<i32>, out: Out<Advice>) -> Result {
    require(room > 0)?;
    let (algorithms, math) = (if pass == Pass::Forward { 1..2 } else { 0..room.min(2) }, convolution.get()?.math);
    out.write_all(algorithms.clone().map(|algorithm| {
        let determinism = if is_deterministic(pass, algorithm) { CUDNN_DETERMINISTIC } else { CUDNN_NON_DETERMINISTIC };
        Advice { algorithm, status: 0, time: 0.0, memory: 0, determinism, math, reserved: [0; 3] }
    }))?;
    count.write(algorithms.len() as i32)
}

fn problem(
    handle: Handle<Dnn>,
    pass: Pass,
    convolution: Handle<Convolution>,
    (x, w, y): (Descriptor<Tensor>, Descriptor<Filter>, Descriptor<Tensor>),
) -> Result<Problem> {
    handle.get()?;
    Problem::new(pass, convolution.get()?.geometry, [x.get()?, w.get()?.tensor, y.get()?])
}

/// Exports the calls of one pass. They take two inputs `a` and `b` and an output `c`; the row says which is X, W and Y.
macro_rules! passes {
    ($(
        $pass:ident($a:ty, $b:ty, $c:ty), |$first:ident, $second:ident, $third:ident| $order:expr, $algorithms:ident:
        $run:ident, $size:ident, $count:ident, $choose:ident, $find:ident, $find_with_data:ident;
    )*) => {
        exports! {$(
            fn $run(
                handle: Handle<Dnn>, alpha: Scalar, $first: Descriptor<$a>, a: Ptr, $second: Descriptor<$b>, b: Ptr,
                convolution: Handle<Convolution>, algorithm: i32, _workspace: Ptr, _workspace_size: usize, beta: Scalar,
                $third: Descriptor<$c>, c: Ptr,
            ) {
                require((0..$algorithms).contains(&algorithm))?;
                let mut problem = problem(handle, Pass::$pass, convolution, $order)?;
                problem.is_deterministic = is_deterministic(Pass::$pass, algorithm);
                let ($first, $second, $third) = (a, b, c);
                problem.run(handle.get()?, $order.into(), Blend::read(alpha, beta, problem.output())?)
            }

            fn $size(
                handle: Handle<Dnn>, $first: Descriptor<$a>, $second: Descriptor<$b>, convolution: Handle<Convolution>,
                $third: Descriptor<$c>, algorithm: i32, out: Out<usize>,
            ) {
                require((0..$algorithms).contains(&algorithm))?;
                problem(handle, Pass::$pass, convolution, $order).and(out.write(0))
            }

            fn $count(handle: Handle<Dnn>, out: Out<i32>) {
                handle.get().and(out.write($algorithms))
            }

            fn $choose, $find(
                handle: Handle<Dnn>, $first: Descriptor<$a>, $second: Descriptor<$b>, convolution: Handle<Convolution>,
                $third: Descriptor<$c>, room: i32, count: Out<i32>, out: Out<Advice>,
            ) {
                problem(handle, Pass::$pass, convolution, $order)?;
                advise(Pass::$pass, convolution, room, count, out)
            }

            fn $find_with_data(
                handle: Handle<Dnn>, $first: Descriptor<$a>, _a: Ptr, $second: Descriptor<$b>, _b: Ptr,
                convolution: Handle<Convolution>, $third: Descriptor<$c>, _c: Ptr, room: i32, count: Out<i32>,
                out: Out<Advice>, _workspace: Ptr, _workspace_size: usize,
            ) {
                problem(handle, Pass::$pass, convolution, $order)?;
                advise(Pass::$pass, convolution, room, count, out)
            }
        )*}
    };
}

passes! {
    Forward(Tensor, Filter, Tensor), |x, w, y| (x, w, y), CUDNN_CONVOLUTION_FWD_ALGO_COUNT:
    cudnnConvolutionForward, cudnnGetConvolutionForwardWorkspaceSize, cudnnGetConvolutionForwardAlgorithmMaxCount,
    cudnnGetConvolutionForwardAlgorithm_v7, cudnnFindConvolutionForwardAlgorithm,
    cudnnFindConvolutionForwardAlgorithmEx;

    BackwardData(Filter, Tensor, Tensor), |w, y, x| (x, w, y), CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT:
    cudnnConvolutionBackwardData, cudnnGetConvolutionBackwardDataWorkspaceSize,
    cudnnGetConvolutionBackwardDataAlgorithmMaxCount, cudnnGetConvolutionBackwardDataAlgorithm_v7,
    cudnnFindConvolutionBackwardDataAlgorithm, cudnnFindConvolutionBackwardDataAlgorithmEx;

    BackwardFilter(Tensor, Tensor, Filter), |x, y, w| (x, w, y), CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT:
    cudnnConvolutionBackwardFilter, cudnnGetConvolutionBackwardFilterWorkspaceSize,
    cudnnGetConvolutionBackwardFilterAlgorithmMaxCount, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
    cudnnFindConvolutionBackwardFilterAlgorithm, cudnnFindConvolutionBackwardFilterAlgorithmEx;
}

exports! {
    /// `Y = activation(alpha convolution(X, W) + z_scale Z + bias)`, where Z may be Y.
    fn cudnnConvolutionBiasActivationForward(
        handle: Handle<Dnn>, alpha: Scalar, x_tensor: Descriptor<Tensor>, x: Ptr, filter: Descriptor<Filter>, w: Ptr,
        convolution: Handle<Convolution>, _algorithm: i32, _workspace: Ptr, _workspace_size: usize, z_scale: Scalar,
        z_tensor: Descriptor<Tensor>, z: Ptr, bias_tensor: Descriptor<Tensor>, bias: Ptr,
        activation: Descriptor<Activation>, y_tensor: Descriptor<Tensor>, y: Ptr,
    ) {
        let problem = problem(handle, Pass::Forward, convolution, (x_tensor, filter, y_tensor))?;
        let (dnn, output, activation) = (handle.get()?, problem.output(), activation.get()?);
        let (alpha, z_scale, target) = (output.scalar(alpha)?, output.scalar(z_scale)?, output.view(y)?);
        let mut sum = bias_tensor.get()?.repeated_over(bias, &output.shape)?.load();
        if z_scale != 0.0 {
            sum = sum + z_tensor.get()?.repeated_over(z, &output.shape)?.times(z_scale);
        }
        let apart = dnn.stream.scratch(if z == y && z_scale != 0.0 { output.bytes()? } else { 0 })?;
        let product = if apart.address.is_null() { y } else { apart.address };
        problem.run(dnn, [x, w, product], Blend::OVERWRITE)?;
        let sum = sum + output.view(product)?.times(alpha);
        target.assign(dnn.stream, &output.shape, activation.apply(sum))
    }

    fn cudnnConvolutionBackwardBias(
        handle: Handle<Dnn>, alpha: Scalar, dy_tensor: Descriptor<Tensor>, dy: Ptr, beta: Scalar,
        db_tensor: Descriptor<Tensor>, db: Ptr,
    ) {
        let (input, output) = (dy_tensor.get()?, Output::new(handle, (db_tensor, db), alpha, beta)?);
        let channels = input.shape.get(1).copied();
        require(input.data_type == output.tensor.data_type && output.shape().get(1).copied() == channels)?;
        require(Some(output.tensor.count()) == channels)?;
        output.store(input.view(dy)?.load().reduce(output.stream, &input.shape, output.shape(), Reduction::Sum)?.load())
    }
}
