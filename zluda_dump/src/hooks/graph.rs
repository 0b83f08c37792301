//! Executable graphs: the layer's copy of each follows every change to it.

use cuda_types::*;

use crate::exports::Call;
use crate::graph::{Node, Work};
use crate::kernel::Kernel;
use crate::snapshot::FILTERED;
use crate::tracker::Tracker;

pub unsafe fn cuGraphInstantiateWithFlags<T>(call: &Call, out: *mut CUgraphExec, graph: CUgraph, _: T) {
    call.then(|tracker| {
        let (executable, copy) = (unsafe { *out }, tracker.copy_graph(graph));
        let mut graphs = tracker.graphs.lock();
        graphs.remove(&executable);
        graphs.extend(copy.map(|copy| (executable, copy)));
    });
}

pub use cuGraphInstantiateWithFlags as cuGraphInstantiateWithParams;

pub unsafe fn cuGraphInstantiate_v2(
    call: &Call,
    out: *mut CUgraphExec,
    graph: CUgraph,
    _: *mut CUgraphNode,
    _: *mut c_char,
    _: usize,
) {
    unsafe { cuGraphInstantiateWithFlags(call, out, graph, ()) }
}

pub use cuGraphInstantiate_v2 as cuGraphInstantiate;

pub fn cuGraphExecDestroy(call: &Call, executable: CUgraphExec) {
    call.then(|tracker| drop(tracker.graphs.lock().remove(&executable)));
}

pub fn cuGraphLaunch(call: &Call, executable: CUgraphExec, stream: CUstream) {
    let stream = call.stream(stream);
    let Some((recorder, tracker)) =
        call.recorder.zip(call.tracker()).filter(|(_, tracker)| !tracker.is_capturing(stream))
    else {
        return;
    };
    let Some(graph) = tracker.graphs.lock().get(&executable).cloned() else {
        return call.then(|tracker| tracker.snapshots.leave_out("(a graph)", "the graph could not be read"));
    };
    let steps = graph.steps();
    let names = || {
        steps.iter().filter_map(|work| if let Work::Kernel(kernel) = work { Some(kernel.name.as_str()) } else { None })
    };
    let reason = if !tracker.snapshots.wants_any(names()) {
        FILTERED
    } else if steps.iter().any(|work| matches!(work, Work::Other | Work::Kernel(Kernel { arguments: None, .. }))) {
        "its graph has nodes that only the driver can run, such as allocations"
    } else {
        call.instead(|| tracker.run_steps(&recorder.calls, &steps, stream));
        return;
    };
    call.then(|tracker| names().for_each(|name| tracker.snapshots.leave_out(name, reason)));
}

/// The nodes keep their handles and whether they are enabled.
pub fn cuGraphExecUpdate_v2<T>(call: &Call, executable: CUgraphExec, graph: CUgraph, _: T) {
    call.then(|tracker| {
        let (copy, mut graphs) = (tracker.copy_graph(graph), tracker.graphs.lock());
        if let (Some(old), Ok(mut new)) = (graphs.remove(&executable), copy) {
            new.nodes
                .iter_mut()
                .zip(old.nodes)
                .for_each(|(new, old)| (new.handle, new.is_enabled) = (old.handle, old.is_enabled));
            graphs.insert(executable, new);
        }
    });
}

pub fn cuGraphExecUpdate(
    call: &Call,
    executable: CUgraphExec,
    graph: CUgraph,
    _: *mut CUgraphNode,
    _: *mut CUgraphExecUpdateResult,
) {
    cuGraphExecUpdate_v2(call, executable, graph, ());
}

/// A change to a node that the copy does not know makes the copy worthless.
fn change(call: &Call, executable: CUgraphExec, handle: CUgraphNode, change: impl FnOnce(&Tracker, &mut Node)) {
    call.then(|tracker| {
        let mut graphs = tracker.graphs.lock();
        match graphs.get_mut(&executable).and_then(|graph| graph.nodes.iter_mut().find(|node| node.handle == handle)) {
            Some(node) => change(tracker, node),
            None => drop(graphs.remove(&executable)),
        }
    });
}

pub fn cuGraphNodeSetEnabled(call: &Call, executable: CUgraphExec, node: CUgraphNode, is_enabled: u32) {
    change(call, executable, node, |_, node| node.is_enabled = is_enabled != 0);
}

/// The node's attributes stay.
unsafe fn set_kernel(tracker: &Tracker, node: &mut Node, parameters: &CUDA_KERNEL_NODE_PARAMS) {
    if let Work::Kernel(old) = &mut node.work {
        let mut new = unsafe { tracker.node_kernel(parameters) };
        (new.shape.cooperative, new.shape.cluster_dim) = (old.shape.cooperative, old.shape.cluster_dim);
        *old = new;
    }
}

pub unsafe fn cuGraphExecKernelNodeSetParams_v2(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *const CUDA_KERNEL_NODE_PARAMS,
) {
    change(call, executable, node, |tracker, node| unsafe { set_kernel(tracker, node, &*it) });
}

pub unsafe fn cuGraphExecKernelNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *const CUDA_KERNEL_NODE_PARAMS_v1,
) {
    change(call, executable, node, |tracker, node| unsafe {
        // The newer structure only adds fields at its end.
        let mut newer = CUDA_KERNEL_NODE_PARAMS::default();
        (&raw mut newer).cast::<CUDA_KERNEL_NODE_PARAMS_v1>().write(*it);
        set_kernel(tracker, node, &newer);
    });
}

pub unsafe fn cuGraphExecMemcpyNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *const CUDA_MEMCPY3D,
    _: CUcontext,
) {
    change(call, executable, node, |_, node| node.work = Work::Copy(unsafe { *it }));
}

pub unsafe fn cuGraphExecMemsetNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *const CUDA_MEMSET_NODE_PARAMS,
    _: CUcontext,
) {
    change(call, executable, node, |_, node| node.work = Work::Fill(unsafe { *it }));
}

pub unsafe fn cuGraphExecHostNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *const CUDA_HOST_NODE_PARAMS,
) {
    change(call, executable, node, |_, node| node.work = Work::Host(unsafe { *it }));
}

pub fn cuGraphExecEventRecordNodeSetEvent(call: &Call, executable: CUgraphExec, node: CUgraphNode, event: CUevent) {
    change(call, executable, node, |_, node| node.work = Work::Record(event));
}

pub fn cuGraphExecEventWaitNodeSetEvent(call: &Call, executable: CUgraphExec, node: CUgraphNode, event: CUevent) {
    change(call, executable, node, |_, node| node.work = Work::Wait(event));
}

pub fn cuGraphExecChildGraphNodeSetParams(call: &Call, executable: CUgraphExec, node: CUgraphNode, child: CUgraph) {
    change(call, executable, node, |tracker, node| {
        node.work = tracker.copy_graph(child).map_or(Work::Other, Work::Child)
    });
}

/// Each member of the union starts with the structure of its own call.
pub unsafe fn cuGraphExecNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: *mut CUgraphNodeParams,
) {
    change(call, executable, node, |tracker, node| unsafe {
        let member = &raw const (*it).anonymous;
        match (*it).r#type {
            CU_GRAPH_NODE_TYPE_KERNEL => set_kernel(tracker, node, &*member.cast()),
            CU_GRAPH_NODE_TYPE_MEMCPY => node.work = Work::Copy((*member).memcpy.copyParams),
            CU_GRAPH_NODE_TYPE_MEMSET => node.work = Work::Fill(*member.cast()),
            CU_GRAPH_NODE_TYPE_HOST => node.work = Work::Host(*member.cast()),
            _ => node.work = Work::Other,
        }
    });
}
