//! Convolution: the forward pass and both gradients.
//!
//! An algorithm of cuDNN's only says whether the result must be the same in every run. MIOpen then takes the solution that it
//! expects to be fastest. The program is told that it needs no work area, and what MIOpen needs comes from the stream's pool.

mod calls;
mod descriptor;
mod direct;

use std::collections::BTreeMap;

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
        solutions: &mut Solutions,
    );
    miopenConvolutionForwardCompileSolution, miopenConvolutionBackwardDataCompileSolution,
    miopenConvolutionBackwardWeightsCompileSolution
        (handle: Raw, first: Raw, second: Raw, convolution: Raw, output: Raw, solution: u64);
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

const MOST_SOLUTIONS: usize = 16;

type Solutions = [miopenConvSolution_t; MOST_SOLUTIONS];

const X: usize = 0;
const W: usize = 1;
const Y: usize = 2;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub pass: Pass,
    geometry: Geometry,
    /// X, W and Y, or their gradients.
    tensors: [Tensor; 3],
    /// It is unless the program's choice of an algorithm or an engine allows otherwise.
    pub is_deterministic: bool,
}

impl Pass {
    /// The two inputs in MIOpen's order, and the output.
    pub fn roles(self) -> [usize; 3] {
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
        }
        Ok(Self { pass, geometry, tensors, is_deterministic: true })
    }

    pub fn output(&self) -> &Tensor {
        &self.tensors[self.pass.roles()[2]]
    }

    /// `addresses` are those of X, W and Y.
    pub fn run(&self, dnn: Dnn, addresses: [Ptr; 3], blend: Blend) -> Result {
        let views = [self.view(X, addresses[X])?, self.view(W, addresses[W])?, self.view(Y, addresses[Y])?];
        let is_alike = |tensor: &Tensor| tensor.suits_miopen() && tensor.data_type == self.tensors[X].data_type;
        if self.geometry.suits_miopen()
            && self.tensors.iter().all(is_alike)
            && self.run_on_miopen(dnn, &views, blend)?
        {
            return Ok(());
        }
        let sums = self.sum_directly(dnn.stream, &views)?;
        blend.store(dnn.stream, &views[self.pass.roles()[2]], &self.output().shape, sums.load())
    }

    /// Gives whether MIOpen has a solution.
    fn run_on_miopen(&self, dnn: Dnn, views: &[View; 3], blend: Blend) -> Result<bool> {
        let is_channels_last =
            !self.tensors[X].has_format(CUDNN_TENSOR_NCHW) && self.tensors[X].has_format(CUDNN_TENSOR_NHWC);
        let mut staging = Staging::in_format(dnn, if is_channels_last { CUDNN_TENSOR_NHWC } else { CUDNN_TENSOR_NCHW });
        let [first, second, output] = self.pass.roles();
        let [first, second] = [first, second].map(|role| staging.input_from(&self.tensors[role], views[role].clone()));
        let (first, second) = (first?, second?);
        let output = staging.output_to(&self.tensors[output], views[output].clone(), blend)?;
        let convolution = self.geometry.describe(self.is_deterministic)?;
        let descriptors = [first.descriptor, second.descriptor, convolution.raw, output.descriptor];
        let Some(solution) = self.solution(dnn, descriptors)? else { return Ok(false) };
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
        })?;
        Ok(true)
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
    fn solution(
        &self,
        dnn: Dnn,
        [first, second, convolution, output]: [Raw; 4],
    ) -> Result<Option<miopenConvSolution_t>> {
        static KNOWN: Mutex<BTreeMap<(Context, Problem), Option<miopenConvSolution_t>>> = Mutex::new(BTreeMap::new());
        let key = (dnn.stream.context, self.clone());
        if let Some(&solution) = KNOWN.lock().get(&key) {
            return Ok(solution);
        }
        let ask = match self.pass {
            Pass::Forward => miopenConvolutionForwardGetSolution,
            Pass::BackwardData => miopenConvolutionBackwardDataGetSolution,
            Pass::BackwardFilter => miopenConvolutionBackwardWeightsGetSolution,
        };
        let build = match self.pass {
            Pass::Forward => miopenConvolutionForwardCompileSolution,
            Pass::BackwardData => miopenConvolutionBackwardDataCompileSolution,
            Pass::BackwardFilter => miopenConvolutionBackwardWeightsCompileSolution,
        };
        let (mut count, mut solutions) = (0, [miopenConvSolution_t::default(); MOST_SOLUTIONS]);
        dnn.run(&mut |raw| ask(raw, first, second, convolution, output, MOST_SOLUTIONS, &mut count, &mut solutions))?;
        // Debian's MIOpen offers Winograd kernels whose source it lacks, and prints an error at each try.
        static BROKEN: Mutex<Vec<u64>> = Mutex::new(Vec::new());
        let builds = |it: &miopenConvSolution_t| {
            let outcome = || dnn.run(&mut |raw| build(raw, first, second, convolution, output, it.id));
            let is_broken = BROKEN.lock().contains(&it.id);
            !is_broken && outcome().inspect_err(|_| BROKEN.lock().push(it.id)).is_ok()
        };
        let best = solutions.into_iter().take(count).find(builds);
        Ok(*KNOWN.lock().entry(key).or_insert(best))
    }
}
