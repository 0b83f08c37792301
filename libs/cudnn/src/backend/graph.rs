//! What the backend's descriptors mean: their checks, the attributes that the library computes, and running a plan.

use super::attributes::*;
use super::{Node, Values};
use crate::convolution::{Geometry, Pass, Problem, cudnnConvolutionMode_t};
use crate::prelude::*;

constants!(i64: CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC = 4);

/// A graph's one operation.
struct Operation {
    problem: Problem,
    /// The ids of X, W and Y.
    ids: [i64; 3],
    blend: Blend,
}

/// The pass of an operation, with its attributes: alpha, beta, the convolution, X, W and Y.
fn parts_of(kind: cudnnBackendDescriptorType_t) -> Option<(Pass, [i32; 6])> {
    Some(match kind {
        CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR => (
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
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR => (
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
        CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR => (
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
        _ => return None,
    })
}

impl Node {
    pub fn validate(&self) -> Result {
        match self.kind {
            CUDNN_BACKEND_TENSOR_DESCRIPTOR => self.number(CUDNN_ATTR_TENSOR_UNIQUE_ID).and(self.tensor()).map(drop),
            CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR => self.geometry(1).map(drop),
            CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR => {
                let (ids, addresses) = (CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
                require(self.numbers(ids)?.len() == self.addresses(addresses)?.len())
            }
            CUDNN_BACKEND_ENGINE_DESCRIPTOR if self.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)? != 0 => {
                Err(Kind::NotSupported.into())
            }
            _ => self.operation().map(drop),
        }
    }

    /// An attribute that was never set has no values.
    pub fn answer(&self, attribute: i32) -> Result<Values> {
        Ok(match attribute {
            CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT => Values::Numbers(vec![1]),
            CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE | CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE => Values::Numbers(vec![0]),
            // Some of MIOpen's solutions add with atomics.
            CUDNN_ATTR_ENGINE_NUMERICAL_NOTE => Values::Numbers(vec![CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC]),
            CUDNN_ATTR_ENGINEHEUR_RESULTS => {
                let graph = Values::Nodes(vec![self.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)?.clone()]);
                let attributes = [
                    (CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph),
                    (CUDNN_ATTR_ENGINE_GLOBAL_INDEX, Values::Numbers(vec![0])),
                ];
                let engine = Values::Nodes(vec![Node::made(CUDNN_BACKEND_ENGINE_DESCRIPTOR, attributes)]);
                Values::Nodes(vec![Node::made(
                    CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                    [(CUDNN_ATTR_ENGINECFG_ENGINE, engine)],
                )])
            }
            _ => self.attributes.get(&attribute).cloned().unwrap_or(Values::Numbers(Vec::new())),
        })
    }

    pub fn execute(&self, dnn: Dnn, data: &Node) -> Result {
        require(self.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)?;
        let (operation, ids) = (self.operation()?, data.numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)?);
        let addresses = data.addresses(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)?;
        let address_of =
            |id| ids.iter().zip(addresses).find(|(own, _)| **own == id).map_or(Ptr::NULL, |(_, address)| *address);
        operation.problem.run(dnn, operation.ids.map(address_of), operation.blend)
    }

    fn tensor(&self) -> Result<Tensor> {
        if self.number(CUDNN_ATTR_TENSOR_VECTOR_COUNT).is_ok_and(|count| count > 1) {
            return Err(Error::unsupported("a tensor of vectors"));
        }
        let data_type = cudnnDataType_t(self.number(CUDNN_ATTR_TENSOR_DATA_TYPE)? as i32);
        Tensor::new(
            data_type,
            self.numbers(CUDNN_ATTR_TENSOR_DIMENSIONS)?.into(),
            self.numbers(CUDNN_ATTR_TENSOR_STRIDES)?.into(),
        )
    }

    fn geometry(&self, groups: i64) -> Result<Geometry> {
        let padding = self.numbers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)?;
        if padding != self.numbers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)? {
            return Err(Error::unsupported("padding that differs between the two ends of an axis"));
        }
        let (strides, dilation) =
            (self.numbers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)?, self.numbers(CUDNN_ATTR_CONVOLUTION_DILATIONS)?);
        let mode = cudnnConvolutionMode_t(self.number(CUDNN_ATTR_CONVOLUTION_CONV_MODE)? as i32);
        Geometry::new([padding, strides, dilation].map(Vec::from), mode, groups)
    }

    /// The operation that this descriptor is, or leads to.
    fn operation(&self) -> Result<Operation> {
        let link = match self.kind {
            CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR => CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
            CUDNN_BACKEND_ENGINECFG_DESCRIPTOR => CUDNN_ATTR_ENGINECFG_ENGINE,
            CUDNN_BACKEND_ENGINE_DESCRIPTOR => CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
            CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR => CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
            CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR => CUDNN_ATTR_OPERATIONGRAPH_OPS,
            _ => return self.convolution(),
        };
        match self.children(link)? {
            [only] => only.operation(),
            _ => Err(Error::unsupported("a graph of several operations")),
        }
    }

    fn convolution(&self) -> Result<Operation> {
        let (pass, [alpha, beta, convolution, x, w, y]) = parts_of(self.kind).ok_or(Kind::InvalidValue)?;
        let (x, w, y) = (self.child(x)?, self.child(w)?, self.child(y)?);
        let tensors = [x.tensor()?, w.tensor()?, y.tensor()?];
        // The groups are implied by how many of the input's channels each filter sees.
        let channels = |tensor: &Tensor| tensor.shape.get(1).copied().ok_or(Kind::InvalidValue);
        let geometry = self.child(convolution)?.geometry(channels(&tensors[0])? / channels(&tensors[1])?)?;
        let scalar = |attribute, default| self.number(attribute).map_or(default, |bits| f64::from_bits(bits as u64));
        let id = CUDNN_ATTR_TENSOR_UNIQUE_ID;
        Ok(Operation {
            problem: Problem::new(pass, geometry, tensors)?,
            ids: [x.number(id)?, w.number(id)?, y.number(id)?],
            blend: Blend { alpha: scalar(alpha, 1.0), beta: scalar(beta, 0.0) },
        })
    }
}
