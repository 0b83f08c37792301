//! From the backend's descriptors of tensors and operations to the parts of a [`Graph`].

use super::Node;
use super::attributes::*;
use super::graph::{Graph, Normalisation, Operation, Place, Value, Work};
use super::pointwise::{Pointwise, cudnnPointwiseMode_t};
use crate::convolution::{Geometry, Pass, Problem, cudnnConvolutionMode_t};
use crate::prelude::*;
use crate::reduction::cudnnReduceTensorOp_t;

constants! {
    i64: CUDNN_DATA_BOOLEAN = 11, CUDNN_LAYER_NORM = 0, CUDNN_INSTANCE_NORM = 1, CUDNN_BATCH_NORM = 2, CUDNN_RMS_NORM = 4,
    CUDNN_NORM_FWD_TRAINING = 1,
}

impl Node {
    pub fn graph(&self) -> Result<Graph> {
        Graph::new(
            self.children(CUDNN_ATTR_OPERATIONGRAPH_OPS)?.iter().map(|it| it.operation()).collect::<Result<_>>()?,
        )
    }

    pub fn value(&self) -> Result<Value> {
        let is = |attribute, least| self.number(attribute).is_ok_and(|number| number >= least);
        if is(CUDNN_ATTR_TENSOR_VECTOR_COUNT, 2) || is(CUDNN_ATTR_TENSOR_REORDERING_MODE, 1) {
            return Err(Error::unsupported("a tensor of vectors, or a reordered one,"));
        }
        self.refuse(&[CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC], "a ragged tensor")?;
        let place = match () {
            _ if is(CUDNN_ATTR_TENSOR_IS_VIRTUAL, 1) => Place::Virtual,
            _ if is(CUDNN_ATTR_TENSOR_IS_BY_VALUE, 1) => Place::Host,
            _ => Place::Device,
        };
        let data_type = match self.number(CUDNN_ATTR_TENSOR_DATA_TYPE)? {
            CUDNN_DATA_BOOLEAN if place == Place::Virtual => CUDNN_DATA_UINT8,
            number => cudnnDataType_t(number as i32),
        };
        // Here a tensor may also repeat along an axis by a stride of 0.
        let (shape, strides) = (self.numbers(CUDNN_ATTR_TENSOR_DIMENSIONS)?, self.numbers(CUDNN_ATTR_TENSOR_STRIDES)?);
        let checked =
            Tensor::new(data_type, shape.into(), strides.iter().map(|&it| if it == 0 { 1 } else { it }).collect())?;
        require(place != Place::Host || checked.count() == 1)?;
        Ok(Value {
            id: self.number(CUDNN_ATTR_TENSOR_UNIQUE_ID)?,
            tensor: Tensor { strides: strides.into(), ..checked },
            place,
        })
    }

    pub fn geometry(&self, groups: i64) -> Result<Geometry> {
        let axes = [
            CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS,
            CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES,
            CUDNN_ATTR_CONVOLUTION_DILATIONS,
        ];
        let [padding, strides, dilation] = axes.map(|attribute| self.numbers(attribute).map(Vec::from));
        let mode = cudnnConvolutionMode_t(self.number(CUDNN_ATTR_CONVOLUTION_CONV_MODE)? as i32);
        Geometry::new([padding?, strides?, dilation?], mode, groups)?
            .with_end_padding(self.numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)?)
    }

    pub fn operation(&self) -> Result<Operation> {
        let operation = match self.kind {
            CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR => self.convolution(
                Pass::Forward,
                [
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                ],
            ),
            CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR => self.convolution(
                Pass::BackwardData,
                [
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                ],
            ),
            CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR => self.convolution(
                Pass::BackwardFilter,
                [
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
                ],
            ),
            CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR => self.pointwise(),
            CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR => {
                let overrides = [
                    CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC,
                    CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC,
                    CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC,
                ];
                self.refuse(&overrides, "a product whose sizes differ within its batch")?;
                let inputs = [CUDNN_ATTR_OPERATION_MATMUL_ADESC, CUDNN_ATTR_OPERATION_MATMUL_BDESC];
                self.with_operands(Work::Product, &inputs, &[CUDNN_ATTR_OPERATION_MATMUL_CDESC])
            }
            CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR => {
                let operator =
                    self.child(CUDNN_ATTR_OPERATION_REDUCTION_DESC)?.number(CUDNN_ATTR_REDUCTION_OPERATOR)?;
                let work = Work::Reduction(cudnnReduceTensorOp_t(operator as i32).known()?);
                self.with_operands(
                    work,
                    &[CUDNN_ATTR_OPERATION_REDUCTION_XDESC],
                    &[CUDNN_ATTR_OPERATION_REDUCTION_YDESC],
                )
            }
            CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR => self.with_operands(
                Work::Reshape,
                &[CUDNN_ATTR_OPERATION_RESHAPE_XDESC],
                &[CUDNN_ATTR_OPERATION_RESHAPE_YDESC],
            ),
            CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR => self.normalisation(),
            CUDNN_BACKEND_OPERATION_NORM_BACKWARD_DESCRIPTOR => {
                self.refuse(&[CUDNN_ATTR_OPERATION_NORM_BWD_PEER_STAT_DESCS], "normalisation across GPUs")?;
                let inputs = [
                    CUDNN_ATTR_OPERATION_NORM_BWD_XDESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_DYDESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_SCALE_DESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_MEAN_DESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_INV_VARIANCE_DESC,
                ];
                let outputs = [
                    CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC,
                    CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC,
                ];
                self.with_operands(Work::NormalisationGradient, &inputs, &outputs)
            }
            CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR => {
                let extras = [
                    CUDNN_ATTR_OPERATION_SDPA_FWD_BLOCK_MASK_DESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC,
                ];
                self.refuse(&extras, "attention with pages, lengths or a mask of blocks")?;
                let inputs = [
                    CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC,
                    CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC,
                ];
                self.with_operands(
                    Work::Attention,
                    &inputs,
                    &[CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC],
                )
            }
            _ => Err(Kind::InvalidValue.into()),
        }?;
        operation.input(0).and(operation.output())?;
        require(operation.outputs.iter().flatten().all(|output| output.place != Place::Host)).map(|()| operation)
    }

    fn refuse(&self, attributes: &[i32], what: &str) -> Result {
        if attributes.iter().any(|&it| self.children(it).is_ok()) { Err(Error::unsupported(what)) } else { Ok(()) }
    }

    fn real(&self, attribute: i32, default: f64) -> f64 {
        self.number(attribute).map_or(default, |bits| f64::from_bits(bits as u64))
    }

    fn with_operands(&self, kind: Work, inputs: &[i32], outputs: &[i32]) -> Result<Operation> {
        let values = |attributes: &[i32]| {
            attributes.iter().map(|&it| self.child(it).ok().map(|node| node.value()).transpose()).collect::<Result<_>>()
        };
        Ok(Operation { kind, inputs: values(inputs)?, outputs: values(outputs)? })
    }

    fn convolution(&self, pass: Pass, [alpha, beta, convolution, x, w, y]: [i32; 6]) -> Result<Operation> {
        let tensors = [self.child(x)?.value()?.tensor, self.child(w)?.value()?.tensor, self.child(y)?.value()?.tensor];
        // The groups are implied by how many of the input's channels each filter sees.
        let channels = |tensor: &Tensor| tensor.shape.get(1).copied().ok_or(Kind::InvalidValue);
        let geometry = self.child(convolution)?.geometry(channels(&tensors[0])? / channels(&tensors[1])?)?;
        let work = Work::Convolution(
            Box::new(Problem::new(pass, geometry, tensors)?),
            Blend { alpha: self.real(alpha, 1.0), beta: self.real(beta, 0.0) },
        );
        let [first, second, output] = pass.roles().map(|role| [x, w, y][role]);
        self.with_operands(work, &[first, second], &[output])
    }

    fn pointwise(&self) -> Result<Operation> {
        let it = self.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR)?;
        let mode = cudnnPointwiseMode_t(it.number(CUDNN_ATTR_POINTWISE_MODE)? as i32);
        let pointwise = Pointwise {
            mode: mode.known().map_err(|_| Error::unsupported(format_args!("the pointwise mode {mode:?}")))?,
            factors: [CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2]
                .map(|it| self.real(it, 1.0)),
            propagates_nan: it.number(CUDNN_ATTR_POINTWISE_NAN_PROPAGATION).is_ok_and(|option| option != 0),
            limits: [
                it.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0.0),
                it.real(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, f64::INFINITY),
            ],
            slope: it.real(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0.0),
            elu_alpha: it.real(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1.0),
            softplus_beta: it.real(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, 1.0),
            swish_beta: it.real(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1.0),
            axis: it.number(CUDNN_ATTR_POINTWISE_AXIS).unwrap_or(0),
        };
        let [second, result] = match mode.is_gradient() {
            true => [CUDNN_ATTR_OPERATION_POINTWISE_DYDESC, CUDNN_ATTR_OPERATION_POINTWISE_DXDESC],
            false => [CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_ATTR_OPERATION_POINTWISE_YDESC],
        };
        let inputs = [CUDNN_ATTR_OPERATION_POINTWISE_XDESC, second, CUDNN_ATTR_OPERATION_POINTWISE_TDESC];
        let operation = self.with_operands(Work::Pointwise(pointwise), &inputs[..mode.operands()], &[result])?;
        require(operation.inputs.iter().all(Option::is_some)).map(|()| operation)
    }

    fn normalisation(&self) -> Result<Operation> {
        self.refuse(&[CUDNN_ATTR_OPERATION_NORM_FWD_PEER_STAT_DESCS], "normalisation across GPUs")?;
        let given = [
            CUDNN_ATTR_OPERATION_NORM_FWD_XDESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_SCALE_DESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_BIAS_DESC,
        ];
        let statistics = [CUDNN_ATTR_OPERATION_NORM_FWD_MEAN_DESC, CUDNN_ATTR_OPERATION_NORM_FWD_INV_VARIANCE_DESC];
        let (mode, y) = (self.number(CUDNN_ATTR_OPERATION_NORM_FWD_MODE)?, [CUDNN_ATTR_OPERATION_NORM_FWD_YDESC]);
        if mode == CUDNN_BATCH_NORM && self.number(CUDNN_ATTR_OPERATION_NORM_FWD_PHASE)? != CUDNN_NORM_FWD_TRAINING {
            return self.with_operands(Work::KnownNormalisation, &[&given[..], &statistics].concat(), &y);
        }
        let shape_of = |attribute| self.child(attribute).and_then(|node| node.value()).map(|value| value.tensor.shape);
        let (shape, scale) = (shape_of(given[0])?, shape_of(given[1])?);
        let is_kept = |axis: usize| match mode {
            CUDNN_BATCH_NORM => Ok(axis == 1),
            CUDNN_INSTANCE_NORM => Ok(axis < 2),
            CUDNN_LAYER_NORM | CUDNN_RMS_NORM => Ok(scale.get(axis) == Some(&1)),
            _ => Err(Error::unsupported(format_args!("the normalisation mode {mode}"))),
        };
        let kept =
            (0..shape.len()).map(|axis| Ok(if is_kept(axis)? { shape[axis] } else { 1 })).collect::<Result<_>>()?;
        let inputs = [
            CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_EXP_AVG_FACTOR_DESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_MEAN_DESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_INPUT_RUNNING_VAR_DESC,
        ];
        let running = [
            CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC,
            CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC,
        ];
        let work = Work::Normalisation(Normalisation {
            kept: shape_of(statistics[1]).unwrap_or(kept),
            has_mean: mode != CUDNN_RMS_NORM,
        });
        self.with_operands(work, &[&given[..], &inputs].concat(), &[&y[..], &statistics, &running].concat())
    }
}
