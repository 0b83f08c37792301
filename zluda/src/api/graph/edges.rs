//! Edges as the program gives them.

use crate::graph::Edge;
use crate::prelude::*;

/// Without `data`, the edges are ordinary ones.
pub fn read_edges(nodes: In<CUgraphNode>, data: In<CUgraphEdgeData>, count: usize) -> Result<Vec<Edge>> {
    let read = |index| {
        let data = data.at(index).optional().unwrap_or_default();
        let is_known = u32::from(data.r#type) <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC
            && u32::from(data.from_port) <= CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
        require(is_known && data.to_port == 0 && data.reserved == [0; 5])?;
        Ok(Edge { node: nodes.at(index).read()?, data })
    };
    (0..count).map(read).collect()
}
