//! Executable graphs. A launch queues the nodes one after another on its stream.
//!
//! From the second launch after a change, each run of kernels is one graph of HIP's, which costs the host less.

use std::ops::Range;

use super::conditional::Conditional;
use super::plan::{Plan, Step};
use super::user_object::Hold;
use super::{Work, get};
use crate::prelude::*;
use crate::stream::{self, Lane, Queue, Submission};
use crate::worker;
use ffi::{Object, Table};

/// Fewer kernels than this are cheaper one by one.
const SHORTEST_SEQUENCE: usize = 3;

struct Executable {
    handle: CUgraphExec,
    flags: u64,
    /// Tells the graph that it has an executable.
    _token: Arc<()>,
    state: Mutex<State>,
}

struct State {
    plan: Plan,
    /// `None` after a change.
    script: Option<Script>,
    /// The latest launch. Each runs behind the one before.
    latest: Option<Submission>,
}

/// What launches use. It must last until they are complete.
#[derive(Default)]
struct Script {
    /// Runs of `work` as graphs of HIP's, for the device of the launch that has made them. They go before their kernels.
    sequences: Option<(hip::Device, Vec<KernelRun>)>,
    work: Vec<Work>,
    holds: Vec<Hold>,
}

struct KernelRun {
    range: Range<usize>,
    sequence: hip::Sequence,
}

static EXECUTABLES: Table<Executable> = Table::new();

impl Object for Executable {
    type Handle = CUgraphExec;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }
}

impl State {
    fn running_on(&self) -> Option<&Arc<Queue>> {
        self.latest.as_ref().filter(|latest| !latest.is_known_to_be_complete()).map(|latest| &latest.queue)
    }

    /// Call it before any change of the plan.
    fn retire_script(&mut self) {
        let Some(script) = self.script.take() else { return };
        let Some(stream) = self.running_on().and_then(|queue| queue.pending()) else { return };
        let end = hip::Event::after(stream);
        worker::in_background(move || match end.and_then(|end| end.synchronize()) {
            Ok(()) => drop(script),
            // The launch may still be running.
            Err(_) => std::mem::forget(script),
        });
    }

    fn step(&mut self, node: CUgraphNode) -> Result<&mut Step> {
        self.plan.step(node).ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    fn launch(&mut self, lane: &mut Lane, flags: u64) -> Result {
        if let Some(earlier) = self.running_on().filter(|queue| queue.id != lane.stream.id) {
            lane.follow(earlier)?;
        }
        let script = match &mut self.script {
            Some(script) => {
                script.make_sequences(lane.hip.device())?;
                script
            }
            empty => {
                let script = empty.insert(Script::default());
                self.plan.flatten(&mut script.work, &mut script.holds);
                script
            }
        };
        let frees_first = flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
        let is_still_allocated = |work: &Work| matches!(work, Work::Allocate(memory) if memory.is_live());
        require(frees_first || !script.work.iter().any(is_still_allocated))?;
        match &mut self.latest {
            Some(latest) if latest.queue.id == lane.stream.id => latest.number = lane.submission(),
            other => *other = Some(Submission { queue: lane.stream.queue.clone(), number: lane.submission() }),
        }
        Conditional::assign_defaults(&script.work, lane)?;
        script.enqueue(lane)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.retire_script();
    }
}

impl Script {
    fn make_sequences(&mut self, device: hip::Device) -> Result {
        if self.sequences.is_some() {
            return Ok(());
        }
        let fits = |work: &Work| match work {
            Work::Kernel(node) => node.launch.is_repeatable() && node.launch.function.view().device.hip == device,
            _ => false,
        };
        let (mut sequences, mut start) = (Vec::new(), 0);
        for run in self.work.chunk_by(|first, second| fits(first) && fits(second)) {
            if run.len() >= SHORTEST_SEQUENCE {
                let mut sequence = hip::Sequence::new(device)?;
                for work in run {
                    if let Work::Kernel(node) = work {
                        node.launch.append_to(&mut sequence, node.parameters())?;
                    }
                }
                sequences.push(KernelRun { range: start..start + run.len(), sequence });
            }
            start += run.len();
        }
        self.sequences = Some((device, sequences));
        Ok(())
    }

    fn enqueue(&mut self, lane: &mut Lane) -> Result {
        let usable = self.sequences.as_mut().filter(|(device, _)| *device == lane.hip.device());
        let mut next = 0;
        for KernelRun { range, sequence } in usable.into_iter().flat_map(|(_, sequences)| sequences) {
            self.work[next..range.start].iter().try_for_each(|work| work.enqueue(lane))?;
            sequence.run(lane.hip)?;
            next = range.end;
        }
        self.work[next..].iter().try_for_each(|work| work.enqueue(lane))
    }
}

pub(super) fn set(handle: CUgraphExec, node: CUgraphNode, work: Work) -> Result {
    // A child graph is needed only for its plan.
    let child = if let Work::Child(child) = &work { Some(Plan::of(child)) } else { None };
    work.discard();
    let executable = EXECUTABLES.get(handle)?;
    let mut state = executable.state.lock();
    state.retire_script();
    let step = state.step(node)?;
    match step.children.first_mut().filter(|_| matches!(step.work, Work::Child(_))).zip(child) {
        Some((plan, new)) => plan.update(new?, Out::NULL),
        None => step.work.replace(work).map(drop),
    }
}

pub fn cuGraphInstantiateWithFlags(out: Out<CUgraphExec>, graph: CUgraph, flags: u64) -> Result {
    let graph = get(graph)?;
    require(!out.is_null() && flags < u64::from(2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))?;
    if flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0 {
        return Err(Error::unsupported("launching a graph from the device"));
    }
    let (plan, token) = (Plan::of(&graph)?, Arc::new(()));
    let mut body = graph.body.lock();
    if body.executable.strong_count() > 0 {
        body.refuse_second_copy()?;
    }
    body.executable = Arc::downgrade(&token);
    let flags = flags & !u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
    let state = Mutex::new(State { plan, script: None, latest: None });
    out.write(EXECUTABLES.insert(|handle| Executable { handle, flags, _token: token, state })?.handle)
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
    stream::with(stream, |stream| {
        // In this order, so that the launch is counted as submitted before the next one asks.
        let mut state = executable.state.lock();
        let mut lane = stream.lane()?;
        state.launch(&mut lane, executable.flags)
    })
}

/// The kernels are loaded since their nodes were made.
pub fn cuGraphUpload(handle: CUgraphExec, stream: CUstream) -> Result {
    EXECUTABLES.get(handle)?;
    stream::get(stream).map(drop)
}

pub fn cuGraphExecUpdate_v2(handle: CUgraphExec, graph: CUgraph, report: Out<CUgraphExecUpdateResultInfo>) -> Result {
    report.write(CUgraphExecUpdateResultInfo { result: CU_GRAPH_EXEC_UPDATE_ERROR, ..Default::default() })?;
    let (executable, new) = (EXECUTABLES.get(handle)?, Plan::of(&*get(graph)?)?);
    let mut state = executable.state.lock();
    state.retire_script();
    state.plan.update(new, report)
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

/// Only kernels, copies and fills can be switched off.
fn with_switch<R>(handle: CUgraphExec, node: CUgraphNode, action: impl FnOnce(&mut bool) -> R) -> Result<R> {
    let executable = EXECUTABLES.get(handle)?;
    let mut state = executable.state.lock();
    let step = state.step(node)?;
    require(matches!(step.work, Work::Kernel(_) | Work::Copy(_) | Work::Fill(_)))?;
    let before = step.is_enabled;
    let result = action(&mut step.is_enabled);
    if step.is_enabled != before {
        state.retire_script();
    }
    Ok(result)
}

pub fn cuGraphNodeSetEnabled(handle: CUgraphExec, node: CUgraphNode, enabled: u32) -> Result {
    with_switch(handle, node, |is_enabled| *is_enabled = enabled != 0)
}

pub fn cuGraphNodeGetEnabled(handle: CUgraphExec, node: CUgraphNode, out: Out<u32>) -> Result {
    out.write(with_switch(handle, node, |is_enabled| u32::from(*is_enabled))?)
}
