//! Executable graphs: the layer's copy of each follows every change to it.

use cuda_types::*;
use ffi::{In, Out};

use crate::exports::Call;
use crate::graph::{Node, Work};
use crate::kernel::Kernel;
use crate::snapshot::FILTERED;
use crate::tracker::Tracker;

pub fn cuGraphInstantiateWithFlags<T>(call: &Call, out: Out<CUgraphExec>, graph: CUgraph, _: T) {
    call.then_with(out, |tracker, executable| {
        let copy = tracker.copy_graph(graph);
        let mut graphs = tracker.graphs.lock();
        graphs.remove(&executable);
        graphs.extend(copy.map(|copy| (executable, copy)));
    });
}

pub use cuGraphInstantiateWithFlags as cuGraphInstantiateWithParams;

pub fn cuGraphInstantiate_v2(
    call: &Call,
    out: Out<CUgraphExec>,
    graph: CUgraph,
    _: Out<CUgraphNode>,
    _: Out<c_char>,
    _: usize,
) {
    cuGraphInstantiateWithFlags(call, out, graph, ())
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
    _: Out<CUgraphNode>,
    _: Out<CUgraphExecUpdateResult>,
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

/// As [`change`], with the parameters that the driver has accepted.
fn set<T: Copy>(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<T>,
    work: impl FnOnce(&Tracker, &Work, T) -> Work,
) {
    change(call, executable, node, |tracker, node| {
        node.work = it.optional().map_or(Work::Other, |it| work(tracker, &node.work, it));
    });
}

/// The node's attributes stay.
///
/// # Safety
/// The driver has accepted the parameters.
unsafe fn with_parameters(tracker: &Tracker, old: &Work, parameters: CUDA_KERNEL_NODE_PARAMS) -> Work {
    let Work::Kernel(old) = old else { return Work::Other };
    // SAFETY: the caller's contract.
    let mut new = unsafe { tracker.node_kernel(&parameters) };
    (new.shape.cooperative, new.shape.cluster_dim) = (old.shape.cooperative, old.shape.cluster_dim);
    Work::Kernel(new)
}

pub fn cuGraphExecKernelNodeSetParams_v2(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<CUDA_KERNEL_NODE_PARAMS>,
) {
    // SAFETY: `set` gives only accepted parameters.
    set(call, executable, node, it, |tracker, old, it| unsafe { with_parameters(tracker, old, it) });
}

pub fn cuGraphExecKernelNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<CUDA_KERNEL_NODE_PARAMS_v1>,
) {
    // SAFETY: the newer structure only adds fields at its end, and `set` gives only accepted parameters.
    set(call, executable, node, it, |tracker, old, it| unsafe {
        let mut newer = CUDA_KERNEL_NODE_PARAMS::default();
        (&raw mut newer).cast::<CUDA_KERNEL_NODE_PARAMS_v1>().write(it);
        with_parameters(tracker, old, newer)
    });
}

pub fn cuGraphExecMemcpyNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<CUDA_MEMCPY3D>,
    _: CUcontext,
) {
    set(call, executable, node, it, |_, _, it| Work::Copy(it));
}

pub fn cuGraphExecMemsetNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<CUDA_MEMSET_NODE_PARAMS>,
    _: CUcontext,
) {
    set(call, executable, node, it, |_, _, it| Work::Fill(it));
}

pub fn cuGraphExecHostNodeSetParams(
    call: &Call,
    executable: CUgraphExec,
    node: CUgraphNode,
    it: In<CUDA_HOST_NODE_PARAMS>,
) {
    set(call, executable, node, it, |_, _, it| Work::Host(it));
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
pub fn cuGraphExecNodeSetParams(call: &Call, executable: CUgraphExec, node: CUgraphNode, it: Out<CUgraphNodeParams>) {
    // SAFETY: the type names the member, and `set` gives only accepted parameters.
    set(call, executable, node, it.read_only(), |tracker, old, it| unsafe {
        let member = &raw const it.anonymous;
        match it.r#type {
            CU_GRAPH_NODE_TYPE_KERNEL => with_parameters(tracker, old, *member.cast()),
            CU_GRAPH_NODE_TYPE_MEMCPY => Work::Copy((*member).memcpy.copyParams),
            CU_GRAPH_NODE_TYPE_MEMSET => Work::Fill(*member.cast()),
            CU_GRAPH_NODE_TYPE_HOST => Work::Host(*member.cast()),
            _ => Work::Other,
        }
    });
}
