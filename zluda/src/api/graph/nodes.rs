//! Adding nodes, reading them and changing them, in graphs and in executables.

use super::edges::read_edges;
use super::parameters;
use crate::api::execution::apply_attribute;
use crate::api::interop::semaphore;
use crate::context;
use crate::context::attribute_value;
use crate::graph::get;
use crate::graph::{Edge, Executable, Work, graph_of, with_node};
use crate::objects::memory::GraphMemory;
use crate::prelude::*;

/// The first arguments of every call that adds a node.
struct Place {
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: Vec<Edge>,
}

impl Place {
    fn new(out: Out<CUgraphNode>, graph: CUgraph, dependencies: In<CUgraphNode>, count: usize) -> Result<Self> {
        Self::with_data(out, graph, dependencies, In::NULL, count)
    }

    fn with_data(
        out: Out<CUgraphNode>,
        graph: CUgraph,
        dependencies: In<CUgraphNode>,
        data: In<CUgraphEdgeData>,
        count: usize,
    ) -> Result<Self> {
        out.check()?;
        let dependencies = read_edges(dependencies, data, count)?;
        get(graph)?.check_nodes(&dependencies)?;
        Ok(Self { out, graph, dependencies })
    }

    fn freed(&self) -> Vec<Arc<GraphMemory>> {
        get(self.graph).map_or(Vec::new(), |graph| graph.freed_before(&self.dependencies))
    }

    fn add(self, work: Work) -> Result {
        work.refuse_cycle(self.graph)?;
        self.out.write(get(self.graph)?.add(work, &self.dependencies)?)
    }
}

/// An address tells its device, so the context of a copy or a fill only has to exist.
fn check_context(handle: CUcontext) -> Result {
    if handle == CUcontext::NULL { Ok(()) } else { context::get(handle).map(drop) }
}

fn set(handle: CUgraphNode, work: Work) -> Result {
    work.refuse_cycle(graph_of(handle)?.handle)?;
    with_node(handle, |node| node.work.replace(work)).map(|old| old.discard())
}

/// For each kind of node that one value describes: the calls that add it, set it, and set it in an executable.
macro_rules! node_calls {
    ($($make:path: $given:ty => $add:ident, $set:ident, $set_in_executable:ident $(, with $context:ident)?;)*) => {$(
        pub fn $add(
            out: Out<CUgraphNode>,
            graph: CUgraph,
            dependencies: In<CUgraphNode>,
            count: usize,
            given: $given,
            $($context: CUcontext,)?
        ) -> Result {
            $(check_context($context)?;)?
            Place::new(out, graph, dependencies, count)?.add($make(given)?)
        }

        pub fn $set(node: CUgraphNode, given: $given) -> Result {
            require(node != CUgraphNode::NULL)?;
            set(node, $make(given)?)
        }

        pub fn $set_in_executable(handle: CUgraphExec, node: CUgraphNode, given: $given, $($context: CUcontext)?) -> Result {
            $(check_context($context)?;)?
            require(handle != CUgraphExec::NULL && node != CUgraphNode::NULL)?;
            Executable::set(handle, node, $make(given)?)
        }
    )*};
}

node_calls! {
    parameters::kernel: In<CUDA_KERNEL_NODE_PARAMS> =>
        cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2;
    parameters::old_kernel: In<CUDA_KERNEL_NODE_PARAMS_v1> =>
        cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams;
    parameters::copy: In<CUDA_MEMCPY3D> =>
        cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams, with context;
    parameters::fill: In<CUDA_MEMSET_NODE_PARAMS> =>
        cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams, cuGraphExecMemsetNodeSetParams, with context;
    parameters::host: In<CUDA_HOST_NODE_PARAMS> =>
        cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams;
    parameters::record: CUevent =>
        cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent;
    parameters::wait: CUevent =>
        cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent;
    parameters::values: In<CUDA_BATCH_MEM_OP_NODE_PARAMS> =>
        cuGraphAddBatchMemOpNode, cuGraphBatchMemOpNodeSetParams, cuGraphExecBatchMemOpNodeSetParams;
    semaphore::signal_node: In<CUDA_EXT_SEM_SIGNAL_NODE_PARAMS> => cuGraphAddExternalSemaphoresSignalNode,
        cuGraphExternalSemaphoresSignalNodeSetParams, cuGraphExecExternalSemaphoresSignalNodeSetParams;
    semaphore::wait_node: In<CUDA_EXT_SEM_WAIT_NODE_PARAMS> => cuGraphAddExternalSemaphoresWaitNode,
        cuGraphExternalSemaphoresWaitNodeSetParams, cuGraphExecExternalSemaphoresWaitNodeSetParams;
}

pub fn cuGraphNodeSetParams(node: CUgraphNode, given: Out<CUgraphNodeParams>) -> Result {
    require(node != CUgraphNode::NULL)?;
    set(node, parameters::any(given)?)
}

pub fn cuGraphExecNodeSetParams(handle: CUgraphExec, node: CUgraphNode, given: Out<CUgraphNodeParams>) -> Result {
    require(handle != CUgraphExec::NULL && node != CUgraphNode::NULL)?;
    Executable::set(handle, node, parameters::any(given)?)
}

pub fn cuGraphAddNode(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
    given: Out<CUgraphNodeParams>,
) -> Result {
    cuGraphAddNode_v2(out, graph, dependencies, In::NULL, count, given)
}

pub fn cuGraphAddNode_v2(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    data: In<CUgraphEdgeData>,
    count: usize,
    given: Out<CUgraphNodeParams>,
) -> Result {
    let place = Place::with_data(out, graph, dependencies, data, count)?;
    let work = parameters::any_after(given, || place.freed())?;
    place.add(work)
}

pub fn cuGraphAddEmptyNode(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
) -> Result {
    Place::new(out, graph, dependencies, count)?.add(Work::Empty)
}

pub fn cuGraphAddChildGraphNode(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
    child: CUgraph,
) -> Result {
    Place::new(out, graph, dependencies, count)?.add(parameters::child(child)?)
}

pub fn cuGraphExecChildGraphNodeSetParams(handle: CUgraphExec, node: CUgraphNode, child: CUgraph) -> Result {
    Executable::set(handle, node, parameters::child(child)?)
}

pub fn cuGraphAddMemAllocNode(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
    given: Out<CUDA_MEM_ALLOC_NODE_PARAMS>,
) -> Result {
    let place = Place::new(out, graph, dependencies, count)?;
    let work = parameters::allocation(given, &place.freed())?;
    place.add(work)
}

pub fn cuGraphAddMemFreeNode(
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
    address: CUdeviceptr,
) -> Result {
    Place::new(out, graph, dependencies, count)?.add(parameters::free(address)?)
}

/// The calls that read a node, each for one kind of work.
macro_rules! getters {
    ($($name:ident: $pattern:pat => $type:ty = $value:expr;)*) => {$(
        pub fn $name(handle: CUgraphNode, out: Out<$type>) -> Result {
            with_node(handle, |node| match &node.work {
                $pattern => out.write($value),
                _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
            })
        }
    )*};
}

getters! {
    cuGraphKernelNodeGetParams: Work::Kernel(node) => CUDA_KERNEL_NODE_PARAMS_v1 = parameters::describe_kernel(node);
    cuGraphMemcpyNodeGetParams: Work::Copy(copy) => CUDA_MEMCPY3D = copy.given;
    cuGraphMemsetNodeGetParams: Work::Fill(fill) => CUDA_MEMSET_NODE_PARAMS = fill.to_node();
    cuGraphHostNodeGetParams: Work::Host(call) => CUDA_HOST_NODE_PARAMS = call.given;
    cuGraphEventRecordNodeGetEvent: Work::Record(event) => CUevent = event.handle;
    cuGraphEventWaitNodeGetEvent: Work::Wait(event) => CUevent = event.handle;
    cuGraphChildGraphNodeGetGraph: Work::Child(child) => CUgraph = *child;
    cuGraphMemAllocNodeGetParams: Work::Allocate(memory) => CUDA_MEM_ALLOC_NODE_PARAMS = memory.describe();
    cuGraphMemFreeNodeGetParams: Work::Free(memory) => CUdeviceptr = memory.address();
    cuGraphBatchMemOpNodeGetParams: Work::Values(batch) => CUDA_BATCH_MEM_OP_NODE_PARAMS = CUDA_BATCH_MEM_OP_NODE_PARAMS {
        ctx: batch.context.handle,
        count: batch.given.len() as u32,
        paramArray: batch.given.as_ptr().cast_mut(),
        flags: 0,
    };
}

pub fn cuGraphNodeGetType(handle: CUgraphNode, out: Out<CUgraphNodeType>) -> Result {
    out.write(with_node(handle, |node| Ok(node.work.kind()))?)
}

pub fn cuGraphKernelNodeGetParams_v2(handle: CUgraphNode, out: Out<CUDA_KERNEL_NODE_PARAMS>) -> Result {
    let ctx = with_node(handle, |node| Ok(node.kernel()?.launch.function.module.context.handle))?;
    out.write(CUDA_KERNEL_NODE_PARAMS { ctx, ..Default::default() })?;
    cuGraphKernelNodeGetParams(handle, out.cast())
}

pub fn cuGraphKernelNodeGetAttribute(
    handle: CUgraphNode,
    id: CUlaunchAttributeID,
    out: Out<CUlaunchAttributeValue>,
) -> Result {
    with_node(handle, |node| {
        let is_cooperative = node.kernel()?.launch.shape.is_cooperative;
        require(id.name().is_some() && id != CU_LAUNCH_ATTRIBUTE_MAX)?;
        out.write(if id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
            attribute_value(is_cooperative.into())
        } else {
            node.attributes.get(id)
        })
    })
}

pub fn cuGraphKernelNodeSetAttribute(
    handle: CUgraphNode,
    id: CUlaunchAttributeID,
    value: In<CUlaunchAttributeValue>,
) -> Result {
    let value = value.read()?;
    with_node(handle, |node| {
        node.kernel()?.reshape(|shape| apply_attribute(shape, id, value))?;
        node.attributes.set(id, value);
        Ok(())
    })
}

pub fn cuGraphKernelNodeCopyAttributes(target: CUgraphNode, source: CUgraphNode) -> Result {
    let (is_cooperative, attributes) =
        with_node(source, |node| Ok((node.kernel()?.launch.shape.is_cooperative, node.attributes.clone())))?;
    with_node(target, |node| {
        node.kernel()?.reshape(|shape| {
            apply_attribute(shape, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, attribute_value(is_cooperative.into()))
        })?;
        node.attributes = attributes;
        Ok(())
    })
}
