//! Executable graphs.

use crate::api::current;
use crate::graph::get;
use crate::graph::{EXECUTABLES, Executable, Plan};
use crate::prelude::*;

pub fn cuGraphInstantiateWithFlags(out: Out<CUgraphExec>, graph: CUgraph, flags: u64) -> Result {
    let graph = get(graph)?;
    require(!out.is_null() && flags < u64::from(2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))?;
    if flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0 {
        return Err(Error::unsupported("launching a graph from the device"));
    }
    out.write(Executable::create(&graph, flags & !u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD))?)
}

pub fn cuGraphInstantiate_v2(
    out: Out<CUgraphExec>,
    graph: CUgraph,
    culprit: Out<CUgraphNode>,
    log: Out<c_char>,
    log_size: usize,
) -> Result {
    culprit.offer(CUgraphNode::NULL);
    log.offer_text("", log_size);
    cuGraphInstantiateWithFlags(out, graph, 0)
}

pub use cuGraphInstantiate_v2 as cuGraphInstantiate;

pub fn cuGraphInstantiateWithParams(
    out: Out<CUgraphExec>,
    graph: CUgraph,
    request: Out<CUDA_GRAPH_INSTANTIATE_PARAMS>,
) -> Result {
    let given = request.read()?;
    let outcome = cuGraphInstantiateWithFlags(out, graph, given.flags);
    let result_out = if outcome.is_ok() { CUDA_GRAPH_INSTANTIATE_SUCCESS } else { CUDA_GRAPH_INSTANTIATE_ERROR };
    request.write(CUDA_GRAPH_INSTANTIATE_PARAMS { hErrNode_out: CUgraphNode::NULL, result_out, ..given })?;
    outcome
}

pub fn cuGraphExecDestroy(handle: CUgraphExec) -> Result {
    EXECUTABLES.remove(handle)
}

pub fn cuGraphExecGetFlags(handle: CUgraphExec, out: Out<u64>) -> Result {
    out.write(EXECUTABLES.get(handle)?.flags)
}

pub fn cuGraphLaunch(handle: CUgraphExec, stream: CUstream) -> Result {
    let executable = EXECUTABLES.borrow(handle)?;
    current::with_stream(stream, |stream| executable.launch(stream))
}

/// The kernels are loaded since their nodes were made.
pub fn cuGraphUpload(handle: CUgraphExec, stream: CUstream) -> Result {
    EXECUTABLES.get(handle)?;
    current::stream(stream).map(drop)
}

pub fn cuGraphExecUpdate_v2(handle: CUgraphExec, graph: CUgraph, report: Out<CUgraphExecUpdateResultInfo>) -> Result {
    report.write(CUgraphExecUpdateResultInfo { result: CU_GRAPH_EXEC_UPDATE_ERROR, ..Default::default() })?;
    let (executable, new) = (EXECUTABLES.get(handle)?, Plan::of(&*get(graph)?)?);
    let mismatch = executable.update(new).err();
    report.write(mismatch.unwrap_or_default())?;
    mismatch.map_or(Ok(()), |_| Err(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE.into()))
}

pub fn cuGraphExecUpdate(
    handle: CUgraphExec,
    graph: CUgraph,
    culprit: Out<CUgraphNode>,
    result: Out<CUgraphExecUpdateResult>,
) -> Result {
    let mut report = CUgraphExecUpdateResultInfo::default();
    // SAFETY: the report outlives the call.
    let outcome = cuGraphExecUpdate_v2(handle, graph, unsafe { Out::new(&raw mut report) });
    culprit.offer(report.errorNode);
    // This version has no word of its own for another number of nodes.
    let is_resized =
        report.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED && report.errorNode == CUgraphNode::NULL;
    result.offer(if is_resized { CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED } else { report.result });
    outcome
}

pub fn cuGraphNodeSetEnabled(handle: CUgraphExec, node: CUgraphNode, enabled: u32) -> Result {
    EXECUTABLES.get(handle)?.with_switch(node, |is_enabled| *is_enabled = enabled != 0)
}

pub fn cuGraphNodeGetEnabled(handle: CUgraphExec, node: CUgraphNode, out: Out<u32>) -> Result {
    out.write(EXECUTABLES.get(handle)?.with_switch(node, |is_enabled| u32::from(*is_enabled))?)
}
