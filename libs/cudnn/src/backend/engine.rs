//! Checks descriptors, computes the attributes that the library gives, and runs a plan.
//!
//! The last engine of every graph is deterministic. One with a convolution has another before it, which lets MIOpen add
//! with atomics.

use std::sync::Arc;

use super::attributes::*;
use super::graph::Graph;
use super::{Node, Values};
use crate::prelude::*;

constants!(i64: CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC = 4);

impl Node {
    /// Gives what a descriptor of a graph holds.
    pub fn validate(&self) -> Result<Option<Arc<Graph>>> {
        match self.kind {
            CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR => return Ok(Some(Arc::new(self.graph()?))),
            CUDNN_BACKEND_TENSOR_DESCRIPTOR => self.value().map(drop),
            CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR => self.geometry(1).map(drop),
            CUDNN_BACKEND_POINTWISE_DESCRIPTOR => self.number(CUDNN_ATTR_POINTWISE_MODE).map(drop),
            CUDNN_BACKEND_REDUCTION_DESCRIPTOR => self.number(CUDNN_ATTR_REDUCTION_OPERATOR).map(drop),
            CUDNN_BACKEND_MATMUL_DESCRIPTOR => self.number(CUDNN_ATTR_MATMUL_COMP_TYPE).map(drop),
            CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR => {
                let (ids, addresses) = (CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
                require(self.numbers(ids)?.len() == self.addresses(addresses)?.len())
            }
            CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR => {
                self.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)?.engine_count().map(drop)
            }
            CUDNN_BACKEND_ENGINE_DESCRIPTOR
            | CUDNN_BACKEND_ENGINECFG_DESCRIPTOR
            | CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR => self.engine().map(drop),
            _ => self.operation().map(drop),
        }
        .map(|()| None)
    }

    /// An attribute that was never set has no values.
    pub fn answer(&self, attribute: i32) -> Result<Values> {
        Ok(match attribute {
            CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT => Values::Numbers(vec![self.engine_count()?]),
            CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE
            | CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED
            | CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE => Values::Numbers(vec![0]),
            CUDNN_ATTR_ENGINE_NUMERICAL_NOTE if !self.engine()?.1 => {
                Values::Numbers(vec![CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC])
            }
            CUDNN_ATTR_ENGINEHEUR_RESULTS => {
                let graph = self.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)?;
                let configuration = |index| {
                    let attributes = [
                        (CUDNN_ATTR_ENGINE_OPERATION_GRAPH, Values::Nodes(vec![graph.clone()])),
                        (CUDNN_ATTR_ENGINE_GLOBAL_INDEX, Values::Numbers(vec![index])),
                    ];
                    let engine = Values::Nodes(vec![Node::made(CUDNN_BACKEND_ENGINE_DESCRIPTOR, attributes)]);
                    Node::made(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, [(CUDNN_ATTR_ENGINECFG_ENGINE, engine)])
                };
                Values::Nodes((0..graph.engine_count()?).map(configuration).collect())
            }
            _ => self.attributes.get(&attribute).cloned().unwrap_or(Values::Numbers(Vec::new())),
        })
    }

    pub fn execute(&self, dnn: Dnn, data: &Node) -> Result {
        require(self.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)?;
        let ((graph, is_deterministic), ids) = (self.engine()?, data.numbers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)?);
        let addresses = data.addresses(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)?;
        graph.run(dnn, &ids.iter().copied().zip(addresses.iter().copied()).collect(), is_deterministic)
    }

    fn held_graph(&self) -> Result<&Graph> {
        Ok(self.graph.as_deref().ok_or(Kind::InvalidValue)?)
    }

    fn engine_count(&self) -> Result<i64> {
        Ok(1 + i64::from(self.held_graph()?.has_convolution()))
    }

    /// The graph of the engine that this descriptor is or leads to, and whether that engine is deterministic.
    fn engine(&self) -> Result<(&Graph, bool)> {
        match self.kind {
            CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR => self.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)?.engine(),
            CUDNN_BACKEND_ENGINECFG_DESCRIPTOR => self.child(CUDNN_ATTR_ENGINECFG_ENGINE)?.engine(),
            _ => {
                let (graph, index) =
                    (self.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH)?, self.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)?);
                let count = graph.engine_count()?;
                if (0..count).contains(&index) {
                    Ok((graph.held_graph()?, index == count - 1))
                } else {
                    Err(Kind::NotSupported.into())
                }
            }
        }
    }
}
