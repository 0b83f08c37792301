//! Between the structures that describe nodes and [`Work`].

use super::conditional::Conditional;
use super::{CopyNode, GraphMemory, KernelNode, Work};
use crate::context;
use crate::event::Event;
use crate::launch::{Launch, Parameters, Shape};
use crate::module::Function;
use crate::prelude::*;
use crate::stream::host::HostCall;
use crate::stream::value::ValueBatch;
use crate::transfer::{Fill, Transfer};

pub fn kernel(given: In<CUDA_KERNEL_NODE_PARAMS>) -> Result<Work> {
    let CUDA_KERNEL_NODE_PARAMS { func, kern, ctx, .. } = given.read()?;
    // The newer fields count only without a function, so a program need not set them.
    if func != CUfunction::NULL {
        return old_kernel(given.cast());
    }
    let context = (ctx != CUcontext::NULL).then(|| context::get(ctx)).transpose()?;
    kernel_node(Function::resolve(CUfunction(kern.0), context.as_ref())?, given.cast().read()?)
}

pub fn old_kernel(given: In<CUDA_KERNEL_NODE_PARAMS_v1>) -> Result<Work> {
    let given = given.read()?;
    kernel_node(Function::get(given.func)?, given)
}

fn kernel_node(function: Arc<Function>, given: CUDA_KERNEL_NODE_PARAMS_v1) -> Result<Work> {
    let (grid, block) =
        ([given.gridDimX, given.gridDimY, given.gridDimZ], [given.blockDimX, given.blockDimY, given.blockDimZ]);
    let launch = Launch::new(function, Shape::new(grid, block, given.sharedMemBytes))?;
    // SAFETY: both are within the program's argument.
    let parameters = unsafe { Parameters::new(Out::new(given.kernelParams), Out::new(given.extra)) }?;
    KernelNode::new(launch, parameters).map(Work::Kernel)
}

pub fn describe_kernel(node: &KernelNode) -> CUDA_KERNEL_NODE_PARAMS_v1 {
    let Shape {
        grid: [gridDimX, gridDimY, gridDimZ], block: [blockDimX, blockDimY, blockDimZ], dynamic_shared, ..
    } = node.launch.shape;
    CUDA_KERNEL_NODE_PARAMS_v1 {
        func: node.launch.function.handle,
        gridDimX,
        gridDimY,
        gridDimZ,
        blockDimX,
        blockDimY,
        blockDimZ,
        sharedMemBytes: dynamic_shared,
        kernelParams: node.pointers(),
        extra: std::ptr::null_mut(),
    }
}

pub fn copy(given: In<CUDA_MEMCPY3D>) -> Result<Work> {
    let given = given.read()?;
    Ok(Work::Copy(Arc::new(CopyNode { transfer: Transfer::new(&given)?, given })))
}

pub fn fill(given: In<CUDA_MEMSET_NODE_PARAMS>) -> Result<Work> {
    Fill::from_node(given.read()?).map(Work::Fill)
}

pub fn host(given: In<CUDA_HOST_NODE_PARAMS>) -> Result<Work> {
    let given = given.read()?;
    HostCall::new(given.r#fn, given.userData).map(Work::Host)
}

pub fn record(event: CUevent) -> Result<Work> {
    node_event(event).map(Work::Record)
}

pub fn wait(event: CUevent) -> Result<Work> {
    node_event(event).map(Work::Wait)
}

fn node_event(handle: CUevent) -> Result<Arc<Event>> {
    require(handle != CUevent::NULL)?;
    Event::get(handle)
}

pub fn values(given: In<CUDA_BATCH_MEM_OP_NODE_PARAMS>) -> Result<Work> {
    let given = given.read()?;
    // SAFETY: it is within the program's argument.
    let list = unsafe { In::new(given.paramArray) };
    ValueBatch::read(context::get_or_current(given.ctx)?, list, given.count, given.flags).map(Work::Values)
}

pub fn child(graph: CUgraph) -> Result<Work> {
    super::get(graph)?.duplicate()?.embed()
}

/// The address goes back into the program's structure.
pub fn allocation(given: Out<CUDA_MEM_ALLOC_NODE_PARAMS>) -> Result<Work> {
    let request = given.read()?;
    // SAFETY: it is within the program's argument.
    let grants = unsafe { In::new(request.accessDescs) }.list(request.accessDescCount)?;
    let memory = GraphMemory::new(request.poolProps, grants, request.bytesize)?;
    given.write(CUDA_MEM_ALLOC_NODE_PARAMS { dptr: memory.address(), ..request })?;
    Ok(Work::Allocate(memory))
}

pub fn free(address: CUdeviceptr) -> Result<Work> {
    GraphMemory::at(address).map(Work::Free)
}

/// Each member of the union starts with the structure that the older calls take.
pub fn any(given: Out<CUgraphNodeParams>) -> Result<Work> {
    let member = given.cast::<u8>().at(std::mem::offset_of!(CUgraphNodeParams, anonymous));
    let read = member.read_only();
    match given.read()?.r#type {
        CU_GRAPH_NODE_TYPE_EMPTY => Ok(Work::Empty),
        CU_GRAPH_NODE_TYPE_KERNEL => kernel(read.cast()),
        CU_GRAPH_NODE_TYPE_MEMCPY => copy(read.at(std::mem::offset_of!(CUDA_MEMCPY_NODE_PARAMS, copyParams)).cast()),
        CU_GRAPH_NODE_TYPE_MEMSET => fill(read.cast()),
        CU_GRAPH_NODE_TYPE_HOST => host(read.cast()),
        CU_GRAPH_NODE_TYPE_EVENT_RECORD => record(read.cast().read()?),
        CU_GRAPH_NODE_TYPE_WAIT_EVENT => wait(read.cast().read()?),
        CU_GRAPH_NODE_TYPE_BATCH_MEM_OP => values(read.cast()),
        CU_GRAPH_NODE_TYPE_MEM_ALLOC => allocation(member.cast()),
        CU_GRAPH_NODE_TYPE_MEM_FREE => free(read.cast().read()?),
        CU_GRAPH_NODE_TYPE_GRAPH => match read.cast().read()? {
            CUDA_CHILD_GRAPH_NODE_PARAMS { graph, ownership: CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE } => {
                super::get(graph)?.embed()
            }
            CUDA_CHILD_GRAPH_NODE_PARAMS { graph, .. } => child(graph),
        },
        CU_GRAPH_NODE_TYPE_CONDITIONAL => Ok(Work::Conditional(Arc::new(Conditional::new(member.cast())?))),
        CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL | CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT => {
            Err(Error::unsupported("an external semaphore"))
        }
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}
