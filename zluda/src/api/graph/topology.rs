//! Whole graphs and their edges.

use std::sync::atomic::Ordering;

use super::edges::read_edges;
use crate::graph::get;
use crate::graph::{Edge, GRAPHS, Graph, NODES, graph_of, to_dot, with_node};
use crate::prelude::*;

pub fn cuGraphCreate(out: Out<CUgraph>, flags: u32) -> Result {
    require(!out.is_null() && flags == 0)?;
    out.write(Graph::create()?.handle)
}

pub fn cuGraphDestroy(handle: CUgraph) -> Result {
    require(!get(handle)?.is_embedded.load(Ordering::Relaxed))?;
    GRAPHS.remove(handle)
}

pub fn cuGraphClone(out: Out<CUgraph>, handle: CUgraph) -> Result {
    out.check()?;
    out.write(get(handle)?.duplicate()?.handle)
}

pub fn cuGraphNodeFindInClone(out: Out<CUgraphNode>, original: CUgraphNode, twin: CUgraph) -> Result {
    let twin = get(twin)?;
    require(twin.cloned_from == Some(graph_of(original)?.handle))?;
    let body = twin.body.lock();
    let found = body.nodes.iter().find(|(_, node)| node.cloned_from == Some(original));
    out.write(*found.ok_or(CUDA_ERROR_INVALID_VALUE)?.0)
}

pub fn cuGraphDestroyNode(handle: CUgraphNode) -> Result {
    let graph = graph_of(handle)?;
    let mut body = graph.body.lock();
    body.refuse_memory_nodes()?;
    let node = body.node(handle)?;
    let (dependencies, dependents) = (node.dependencies.clone(), node.dependents.clone());
    dependencies.iter().try_for_each(|edge| body.disconnect(edge.node, handle))?;
    dependents.iter().try_for_each(|edge| body.disconnect(handle, edge.node))?;
    body.nodes.remove(&handle).inspect(|node| node.work.discard());
    NODES.remove(handle)
}

pub fn cuGraphAddDependencies_v2(
    handle: CUgraph,
    from: In<CUgraphNode>,
    to: In<CUgraphNode>,
    data: In<CUgraphEdgeData>,
    count: usize,
) -> Result {
    let (graph, from, to) = (get(handle)?, read_edges(from, data, count)?, to.list(count)?);
    let mut body = graph.body.lock();
    from.into_iter().zip(to).try_for_each(|(from, to)| body.connect(from, to))
}

pub fn cuGraphRemoveDependencies_v2(
    handle: CUgraph,
    from: In<CUgraphNode>,
    to: In<CUgraphNode>,
    data: In<CUgraphEdgeData>,
    count: usize,
) -> Result {
    let (graph, from, to) = (get(handle)?, read_edges(from, data, count)?, to.list(count)?);
    let mut body = graph.body.lock();
    body.refuse_memory_nodes()?;
    from.into_iter().zip(to).try_for_each(|(from, to)| body.disconnect(from.node, to))
}

pub fn cuGraphAddDependencies(handle: CUgraph, from: In<CUgraphNode>, to: In<CUgraphNode>, count: usize) -> Result {
    cuGraphAddDependencies_v2(handle, from, to, In::NULL, count)
}

pub fn cuGraphRemoveDependencies(handle: CUgraph, from: In<CUgraphNode>, to: In<CUgraphNode>, count: usize) -> Result {
    cuGraphRemoveDependencies_v2(handle, from, to, In::NULL, count)
}

/// Without an array, `count` gets the number of items. With one, it is the array's length: the array gets as many
/// items as fit and then nulls, and `count` the number of items that it got.
fn give_list<T: Copy + Default>(out: Out<T>, count: Out<usize>, items: &[T]) -> Result {
    if out.is_null() {
        return count.write(items.len());
    }
    let capacity = count.read()?;
    out.offer_all(items.iter().copied().chain(std::iter::repeat(T::default())).take(capacity));
    count.write(items.len().min(capacity))
}

fn give_edges(nodes: Out<CUgraphNode>, data: Out<CUgraphEdgeData>, count: Out<usize>, edges: &[Edge]) -> Result {
    require(data.is_null() || !nodes.is_null())?;
    if data.is_null() && !nodes.is_null() {
        Edge::refuse_loss(edges)?;
    }
    if !data.is_null() {
        data.offer_all(edges.iter().map(|edge| edge.data).take(count.read()?));
    }
    give_list(nodes, count, &edges.iter().map(|edge| edge.node).collect::<Vec<_>>())
}

pub fn cuGraphGetNodes(handle: CUgraph, out: Out<CUgraphNode>, count: Out<usize>) -> Result {
    give_list(out, count, &get(handle)?.body.lock().nodes.keys().copied().collect::<Vec<_>>())
}

pub fn cuGraphGetRootNodes(handle: CUgraph, out: Out<CUgraphNode>, count: Out<usize>) -> Result {
    let graph = get(handle)?;
    let body = graph.body.lock();
    let roots = body.nodes.iter().filter(|(_, node)| node.dependencies.is_empty());
    give_list(out, count, &roots.map(|(&handle, _)| handle).collect::<Vec<_>>())
}

pub fn cuGraphGetEdges_v2(
    handle: CUgraph,
    from: Out<CUgraphNode>,
    to: Out<CUgraphNode>,
    data: Out<CUgraphEdgeData>,
    count: Out<usize>,
) -> Result {
    let (graph, capacity) = (get(handle)?, count.read()?);
    require(from.is_null() == to.is_null())?;
    let body = graph.body.lock();
    let edges = body.nodes.iter().flat_map(|(&to, node)| node.dependencies.iter().map(move |&from| (from, to)));
    let (sources, targets): (Vec<_>, Vec<_>) = edges.unzip();
    give_list(to, count, &targets)?;
    count.write(capacity)?;
    give_edges(from, data, count, &sources)
}

pub fn cuGraphNodeGetDependencies_v2(
    handle: CUgraphNode,
    out: Out<CUgraphNode>,
    data: Out<CUgraphEdgeData>,
    count: Out<usize>,
) -> Result {
    with_node(handle, |node| give_edges(out, data, count, &node.dependencies))
}

pub fn cuGraphNodeGetDependentNodes_v2(
    handle: CUgraphNode,
    out: Out<CUgraphNode>,
    data: Out<CUgraphEdgeData>,
    count: Out<usize>,
) -> Result {
    with_node(handle, |node| give_edges(out, data, count, &node.dependents))
}

pub fn cuGraphGetEdges(handle: CUgraph, from: Out<CUgraphNode>, to: Out<CUgraphNode>, count: Out<usize>) -> Result {
    cuGraphGetEdges_v2(handle, from, to, Out::NULL, count)
}

pub fn cuGraphNodeGetDependencies(handle: CUgraphNode, out: Out<CUgraphNode>, count: Out<usize>) -> Result {
    cuGraphNodeGetDependencies_v2(handle, out, Out::NULL, count)
}

pub fn cuGraphNodeGetDependentNodes(handle: CUgraphNode, out: Out<CUgraphNode>, count: Out<usize>) -> Result {
    cuGraphNodeGetDependentNodes_v2(handle, out, Out::NULL, count)
}

pub fn cuGraphDebugDotPrint(handle: CUgraph, path: In<c_char>, flags: u32) -> Result {
    let (graph, path) = (get(handle)?, platform::path(path.text()?));
    std::fs::write(&path, to_dot(&graph, flags))
        .map_err(|error| Error::quiet(CUDA_ERROR_OPERATING_SYSTEM, format!("cannot write {}: {error}", path.display())))
}
