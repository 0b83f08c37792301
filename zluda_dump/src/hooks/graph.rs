//! Executable graphs: the layer's copy of each follows every change to it.

use cuda_types::*;
use ffi::{BadPointer, In, Out};

use crate::exports::Call;
use crate::graph::{Graph, Graphs, Node, Work};
use crate::snapshot::FILTERED;
use crate::tracker::Tracker;

pub fn cuGraphInstantiateWithFlags<T>(call: &Call, out: Out<CUgraphExec>, graph: CUgraph, _: T) {
    call.then_with(out, |tracker, executable| {
        let copy = tracker.copy_graph(graph);
        let mut graphs = tracker.graphs.lock();
        graphs.executables.remove(&executable);
        graphs.sources.extend(copy.as_ref().is_ok_and(Graph::needs_the_driver).then_some((executable, graph)));
        graphs.executables.extend(copy.map(|copy| (executable, copy)));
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

pub fn cuGraphAddNode_v2(
    call: &Call,
    out: Out<CUgraphNode>,
    _: CUgraph,
    _: In<CUgraphNode>,
    _: In<CUgraphEdgeData>,
    _: usize,
    it: Out<CUgraphNodeParams>,
) {
    call.then_with(out, |tracker, node| {
        let Some(it) = it.optional().filter(|it| it.r#type == CU_GRAPH_NODE_TYPE_CONDITIONAL) else { return };
        // SAFETY: the type names the member, whose list the driver has just written.
        let bodies = unsafe { In::new(it.anonymous.conditional.phGraph_out).list(it.anonymous.conditional.size) };
        tracker.graphs.lock().bodies.insert(node, bodies.unwrap_or_else(|BadPointer| Vec::new()));
    });
}

pub fn cuGraphAddNode(
    call: &Call,
    out: Out<CUgraphNode>,
    graph: CUgraph,
    dependencies: In<CUgraphNode>,
    count: usize,
    it: Out<CUgraphNodeParams>,
) {
    cuGraphAddNode_v2(call, out, graph, dependencies, Out::NULL.read_only(), count, it)
}

pub fn cuGraphDestroy(call: &Call, graph: CUgraph) {
    let Some(mut graphs) = call.tracker().map(|tracker| tracker.graphs.lock()) else { return };
    if graphs.sources.values().any(|&source| source == graph) {
        graphs.kept.push(graph);
        call.instead(|| CUDA_SUCCESS);
    }
}

/// A stand-in can no longer be put into that node.
pub fn cuGraphDestroyNode(call: &Call, node: CUgraphNode) {
    call.then(|tracker| {
        let Graphs { executables, sources, .. } = &mut *tracker.graphs.lock();
        executables.retain(|executable, graph| !sources.contains_key(executable) || graph.node(node).is_none());
    });
}

pub fn cuGraphExecDestroy(call: &Call, executable: CUgraphExec) {
    call.then(|tracker| {
        let Graphs { executables, sources, kept, .. } = &mut *tracker.graphs.lock();
        executables.remove(&executable);
        sources.remove(&executable);
        for unused in kept.extract_if(.., |graph| !sources.values().any(|source| source == graph)) {
            // SAFETY: the program has given it up.
            let _ = unsafe { call.driver.cuGraphDestroy(unused) };
        }
    });
}

pub fn cuGraphLaunch(call: &Call, executable: CUgraphExec, stream: CUstream) {
    let stream = call.stream(stream);
    let Some((recorder, tracker)) =
        call.recorder.zip(call.tracker()).filter(|(_, tracker)| !tracker.is_capturing(stream))
    else {
        return;
    };
    let (graph, has_source) = {
        let graphs = tracker.graphs.lock();
        (graphs.executables.get(&executable).cloned(), graphs.sources.contains_key(&executable))
    };
    let Some(graph) = graph.filter(|graph| has_source || !graph.needs_the_driver()) else {
        return call.then(|tracker| tracker.snapshots.leave_out("(a graph)", "the graph could not be read"));
    };
    let steps = graph.steps();
    let names = || steps.iter().filter_map(|node| node.kernel()).map(|(_, kernel)| kernel.name.as_str());
    // How often a body runs is not known, so its launches have to be counted one by one.
    let outcome = if !graph.has_conditions() && !tracker.snapshots.wants_any(names()) {
        Err(FILTERED.into())
    } else if graph.needs_the_driver() {
        tracker.run_with_stand_ins(&recorder.calls, (executable, &graph), stream, || call.forward())
    } else {
        call.instead(|| tracker.run_steps(&recorder.calls, &steps, stream));
        Ok(())
    };
    if let Err(reason) = outcome {
        call.then(|tracker| {
            tracker.note_graph_memory(&steps, None);
            names().for_each(|name| tracker.snapshots.leave_out(name, &reason));
        });
    }
}

pub fn cuGraphExecUpdate_v2<T>(call: &Call, executable: CUgraphExec, graph: CUgraph, _: T) {
    call.then(|tracker| {
        let (copy, mut graphs) = (tracker.copy_graph(graph), tracker.graphs.lock());
        if let (Some(old), Ok(mut new)) = (graphs.executables.remove(&executable), copy) {
            new.succeed(&old);
            graphs.executables.insert(executable, new);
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
        // Reading a child graph takes the lock too.
        let Some(mut graph) = tracker.graphs.lock().executables.remove(&executable) else { return };
        if let Some(node) = graph.node(handle) {
            change(tracker, node);
            tracker.graphs.lock().executables.insert(executable, graph);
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
    change(call, executable, node, |tracker, node| node.work = with_child(tracker, &node.work, child));
}

fn with_child(tracker: &Tracker, old: &Work, child: CUgraph) -> Work {
    let mut new = tracker.copy_graph(child).map_or(Work::Other, Work::Child);
    new.succeed(old);
    new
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
            CU_GRAPH_NODE_TYPE_GRAPH => with_child(tracker, old, *member.cast()),
            _ => Work::Other,
        }
    });
}
