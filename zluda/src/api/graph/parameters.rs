//! Between the structures that describe nodes and [`Work`].

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::atomic::Ordering;

use hip::Shared;

use crate::api::interop::semaphore;
use crate::api::location::device_only;
use crate::api::memory::{fill, transfer};
use crate::api::parameters::Parameters;
use crate::api::stream_memory::read_value_batch;
use crate::api::{callback, current};
use crate::graph::{Condition, Conditional, CopyNode, Graph, KernelNode, Work};
use crate::objects::event::Event;
use crate::objects::memory::GraphMemory;
use crate::objects::module::Function;
use crate::ops::launch::{Launch, Shape};
use crate::prelude::*;
use crate::{context, graph};

const ASSIGN_DEFAULT: u32 = 1;

/// The conditions that no node has taken yet, by handle.
static UNUSED: Mutex<BTreeMap<CUgraphConditionalHandle, Weak<Condition>>> = Mutex::new(BTreeMap::new());

pub fn kernel(given: In<CUDA_KERNEL_NODE_PARAMS>) -> Result<Work> {
    let CUDA_KERNEL_NODE_PARAMS { func, kern, ctx, .. } = given.read()?;
    // The newer fields count only without a function, so a program need not set them.
    if func != CUfunction::NULL {
        return old_kernel(given.cast());
    }
    let context = (ctx != CUcontext::NULL).then(|| context::get(ctx)).transpose()?;
    kernel_node(current::function_in(CUfunction(kern.0), context.as_ref())?, given.cast().read()?)
}

pub fn old_kernel(given: In<CUDA_KERNEL_NODE_PARAMS_v1>) -> Result<Work> {
    let given = given.read()?;
    kernel_node(current::function(given.func)?, given)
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
    require(given.srcMemoryType.name().is_some() && given.dstMemoryType.name().is_some())?;
    Ok(Work::Copy(Arc::new(CopyNode { transfer: transfer::check(&given)?, given })))
}

pub fn fill(given: In<CUDA_MEMSET_NODE_PARAMS>) -> Result<Work> {
    fill::from_node(given.read()?).map(Work::Fill)
}

pub fn host(given: In<CUDA_HOST_NODE_PARAMS>) -> Result<Work> {
    let given = given.read()?;
    callback::host_call(given.r#fn, given.userData).map(Work::Host)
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
    read_value_batch(current::context_or_current(given.ctx)?, list, given.count, given.flags).map(Work::Values)
}

pub fn child(graph: CUgraph) -> Result<Work> {
    graph::get(graph)?.duplicate()?.embed()
}

/// The address goes back into the program's structure. `freed` are the allocations whose memory it may take.
pub fn allocation(given: Out<CUDA_MEM_ALLOC_NODE_PARAMS>, freed: &[Arc<GraphMemory>]) -> Result<Work> {
    let request = given.read()?;
    // SAFETY: it is within the program's argument.
    let grants = unsafe { In::new(request.accessDescs) }.list(request.accessDescCount)?;
    let properties = request.poolProps;
    let is_plain =
        properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE;
    require(is_plain && request.bytesize > 0)?;
    let device = device_only(properties.location)?;
    let guests = grants.iter().map(|grant| device_only(grant.location)).collect::<Result<Vec<_>>>()?;
    let peers =
        guests.into_iter().filter(|guest| guest.ordinal != device.ordinal).map(|guest| guest.grant_access(device));
    let memory =
        GraphMemory::new(device, properties, (grants, peers.collect::<Result<_>>()?), request.bytesize, freed)?;
    given.write(CUDA_MEM_ALLOC_NODE_PARAMS { dptr: memory.address(), ..request })?;
    Ok(Work::Allocate(memory))
}

pub fn free(address: CUdeviceptr) -> Result<Work> {
    GraphMemory::at(address).map(Work::Free)
}

/// For the calls that change a node, which cannot allocate.
pub fn any(given: Out<CUgraphNodeParams>) -> Result<Work> {
    any_after(given, Vec::new)
}

/// Each member of the union starts with the structure that the older calls take.
pub fn any_after(given: Out<CUgraphNodeParams>, freed: impl FnOnce() -> Vec<Arc<GraphMemory>>) -> Result<Work> {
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
        CU_GRAPH_NODE_TYPE_MEM_ALLOC => allocation(member.cast(), &freed()),
        CU_GRAPH_NODE_TYPE_MEM_FREE => free(read.cast().read()?),
        CU_GRAPH_NODE_TYPE_GRAPH => match read.cast().read()? {
            CUDA_CHILD_GRAPH_NODE_PARAMS { graph, ownership: CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE } => {
                graph::get(graph)?.embed()
            }
            CUDA_CHILD_GRAPH_NODE_PARAMS { graph, .. } => child(graph),
        },
        CU_GRAPH_NODE_TYPE_CONDITIONAL => conditional(member.cast()),
        CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL => semaphore::signal_node(read.cast()),
        CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT => semaphore::wait_node(read.cast()),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

/// The bodies' handles go back into the program's structure.
fn conditional(given: Out<CUDA_CONDITIONAL_NODE_PARAMS>) -> Result<Work> {
    let request = given.read()?;
    current::context_or_current(request.ctx)?;
    require(match request.r#type {
        CU_GRAPH_COND_TYPE_IF => matches!(request.size, 1 | 2),
        CU_GRAPH_COND_TYPE_WHILE => request.size == 1,
        CU_GRAPH_COND_TYPE_SWITCH => (1..=u32::from(u16::MAX)).contains(&request.size),
        _ => false,
    })?;
    let condition = UNUSED.lock().remove(&request.handle).and_then(|it| it.upgrade());
    let condition = condition.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let bodies: Vec<_> = (0..request.size).map(|_| Graph::create()).collect::<Result<_>>()?;
    bodies.iter().for_each(|body| body.is_embedded.store(true, Ordering::Relaxed));
    let bodies: Arc<[_]> = bodies.iter().map(|body| body.handle).collect();
    given.write(CUDA_CONDITIONAL_NODE_PARAMS { phGraph_out: bodies.as_ptr().cast_mut(), ..request })?;
    Ok(Work::Conditional(Arc::new(Conditional { condition, kind: request.r#type, bodies })))
}

pub fn cuGraphConditionalHandleCreate(
    out: Out<CUgraphConditionalHandle>,
    graph: CUgraph,
    context: CUcontext,
    default: u32,
    flags: u32,
) -> Result {
    let (graph, context) = (graph::get(graph)?, context::get(context)?);
    require(!out.is_null() && flags <= ASSIGN_DEFAULT)?;
    let default = (flags == ASSIGN_DEFAULT).then_some(default);
    let condition = Arc::new(Condition { value: Shared::zeroed(&context.device.allocators.pinned, 1)?, default });
    let handle = condition.value.address();
    graph.body.lock().conditions.push(condition.clone());
    let mut unused = UNUSED.lock();
    unused.retain(|_, other| other.strong_count() > 0);
    unused.insert(handle, Arc::downgrade(&condition));
    out.write(handle)
}
