//! Convolution: the forward pass and both gradients.
//!
//! Every algorithm of cuDNN's means the same here: the solution that MIOpen expects to be fastest. The program is told
//! that it needs no work area, and what MIOpen needs is taken from the stream's pool.

mod calls;
mod descriptor;

use std::collections::BTreeMap;

use elementwise::View;
use parking_lot::Mutex;

pub use self::descriptor::*;
use crate::prelude::*;

/// One way that MIOpen has of doing a convolution.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct miopenConvSolution_t {
    time: f32,
    workspace_size: usize,
    id: u64,
    algorithm: i32,
}

shim::sizes!(miopenConvSolution_t = 32);

rocm_functions! {
    in MIOPEN;
    miopenConvolutionForwardGetSolution, miopenConvolutionBackwardDataGetSolution,
    miopenConvolutionBackwardWeightsGetSolution(
        handle: Raw, first: Raw, second: Raw, convolution: Raw, output: Raw, room: usize, count: &mut usize,
        best: &mut miopenConvSolution_t,
    );
    miopenConvolutionForwardImmediate, miopenConvolutionBackwardDataImmediate,
    miopenConvolutionBackwardWeightsImmediate(
        handle: Raw, first_tensor: Raw, first: Ptr, second_tensor: Raw, second: Ptr, convolution: Raw,
        output_tensor: Raw, output: Ptr, workspace: Ptr, workspace_size: usize, solution: u64,
    );
}

/// Which of the three tensors is computed from the other two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Forward,
    BackwardData,
    BackwardFilter,
}

const X: usize = 0;
const W: usize = 1;
const Y: usize = 2;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pass: Pass,
    geometry: Geometry,
    /// X, W and Y, or their gradients.
    tensors: [Tensor; 3],
}

impl Pass {
    /// The two inputs in MIOpen's order, and the output.
    fn roles(self) -> [usize; 3] {
        match self {
            Self::Forward => [W, X, Y],
            Self::BackwardData => [Y, W, X],
            Self::BackwardFilter => [Y, X, W],
        }
    }
}

impl Problem {
    pub fn new(pass: Pass, geometry: Geometry, tensors: [Tensor; 3]) -> Result<Self> {
        let [x, w, y] = &tensors;
        if geometry.output_shape(x, w)? != y.shape {
            return Err(Error::unsupported("a convolution into another shape than its input and filter give"));
        } else if !matches!(x.shape.len(), 4 | 5) {
            return Err(Error::unsupported("a convolution over other than two or three axes"));
        } else if x.data_type != w.data_type || x.data_type != y.data_type {
            return Err(Error::unsupported("a convolution of tensors of different types"));
        }
        x.describe()?;
        Ok(Self { pass, geometry, tensors })
    }

    pub fn output(&self) -> &Tensor {
        &self.tensors[self.pass.roles()[2]]
    }

    /// `addresses` are those of X, W and Y.
    pub fn run(&self, dnn: Dnn, addresses: [Ptr; 3], blend: Blend) -> Result {
        let is_channels_last =
            !self.tensors[X].has_format(CUDNN_TENSOR_NCHW) && self.tensors[X].has_format(CUDNN_TENSOR_NHWC);
        let mut staging = Staging::in_format(dnn, if is_channels_last { CUDNN_TENSOR_NHWC } else { CUDNN_TENSOR_NCHW });
        let [first, second, output] = self.pass.roles();
        let [first, second] =
            [first, second].map(|role| staging.input_from(&self.tensors[role], self.view(role, addresses[role])?));
        let (first, second) = (first?, second?);
        let output = staging.output_to(&self.tensors[output], self.view(output, addresses[output])?, blend)?;
        let convolution = self.geometry.describe()?;
        let solution = self.solution(dnn, [first.descriptor, second.descriptor, convolution.raw, output.descriptor])?;
        let workspace = staging.allocate(solution.workspace_size)?;
        let compute = match self.pass {
            Pass::Forward => miopenConvolutionForwardImmediate,
            Pass::BackwardData => miopenConvolutionBackwardDataImmediate,
            Pass::BackwardFilter => miopenConvolutionBackwardWeightsImmediate,
        };
        staging.finish(&mut |raw| {
            compute(
                raw,
                first.descriptor,
                first.address,
                second.descriptor,
                second.address,
                convolution.raw,
                output.descriptor,
                output.address,
                workspace,
                solution.workspace_size,
                solution.id,
            )
        })
    }

    /// MIOpen only correlates. A true convolution is that with the filter read backwards along its spatial axes.
    fn view(&self, role: usize, address: Ptr) -> Result<View> {
        let mut view = self.tensors[role].view(address)?;
        if role == W && self.geometry.mode == CUDNN_CONVOLUTION {
            for (stride, size) in view.strides.iter_mut().zip(&self.tensors[W].shape).skip(2) {
                // SAFETY: it is the filter's last element along this axis.
                view.address = unsafe { view.address.offset((size - 1) * *stride * view.element.size()?) };
                *stride = -*stride;
            }
        }
        Ok(view)
    }

    /// Asking takes MIOpen milliseconds, so its answers are kept.
    fn solution(&self, dnn: Dnn, [first, second, convolution, output]: [Raw; 4]) -> Result<miopenConvSolution_t> {
        static KNOWN: Mutex<BTreeMap<(Context, Problem), miopenConvSolution_t>> = Mutex::new(BTreeMap::new());
        let key = (dnn.stream.context, self.clone());
        if let Some(&solution) = KNOWN.lock().get(&key) {
            return Ok(solution);
        }
        let ask = match self.pass {
            Pass::Forward => miopenConvolutionForwardGetSolution,
            Pass::BackwardData => miopenConvolutionBackwardDataGetSolution,
            Pass::BackwardFilter => miopenConvolutionBackwardWeightsGetSolution,
        };
        let (mut count, mut best) = (0, miopenConvSolution_t::default());
        dnn.run(&mut |raw| ask(raw, first, second, convolution, output, 1, &mut count, &mut best))?;
        if count == 0 {
            return Err(Error::unsupported("this convolution, for which MIOpen has no solution,"));
        }
        KNOWN.lock().insert(key, best);
        Ok(best)
    }
}
