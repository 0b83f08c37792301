//! Executable graphs. A launch queues the nodes one after another on its stream.
//!
//! From the second launch after a change, each run of kernels is one graph of HIP's, which costs the host less.

use std::ops::Range;

use ffi::{Object, Table};

use super::plan::{Plan, Step};
use super::structure::Graph;
use super::structure::get;
use super::submit::Submit;
use super::user_object::Hold;
use super::work::{Conditional, Work};
use crate::base::worker;
use crate::context::{Queue, Submission};
use crate::objects::stream::{Lane, Stream};
use crate::prelude::*;

/// Fewer kernels than this are cheaper one by one.
const SHORTEST_SEQUENCE: usize = 3;

pub struct Executable {
    handle: CUgraphExec,
    pub flags: u64,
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

pub static EXECUTABLES: Table<Executable> = Table::new();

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

impl Executable {
    pub fn create(graph: &Graph, flags: u64) -> Result<CUgraphExec> {
        let (plan, token) = (Plan::of(graph)?, Arc::new(()));
        let mut body = graph.body.lock();
        if body.executable.strong_count() > 0 {
            body.refuse_second_copy()?;
        }
        body.executable = Arc::downgrade(&token);
        let state = Mutex::new(State { plan, script: None, latest: None });
        Ok(EXECUTABLES.insert(|handle| Self { handle, flags, _token: token, state })?.handle)
    }

    pub fn launch(&self, stream: &Stream) -> Result {
        // In this order, so that the launch is counted as submitted before the next one asks.
        let mut state = self.state.lock();
        state.launch(&mut stream.lane()?, self.flags)
    }

    /// Takes the work of another graph, or gives the reason why that does not fit.
    pub fn update(&self, new: Plan) -> std::result::Result<(), CUgraphExecUpdateResultInfo> {
        let mut state = self.state.lock();
        state.retire_script();
        state.plan.update(new)
    }

    /// Gives one node other work of its kind.
    pub fn set(handle: CUgraphExec, node: CUgraphNode, work: Work) -> Result {
        // A child graph is needed only for its plan.
        let child = if let Work::Child(child) = work { Some(get(child).and_then(|it| Plan::of(&it))) } else { None };
        work.discard();
        let executable = EXECUTABLES.get(handle)?;
        let mut state = executable.state.lock();
        state.retire_script();
        let step = state.step(node)?;
        match step.children.first_mut().filter(|_| matches!(step.work, Work::Child(_))).zip(child) {
            Some((plan, new)) => plan.update(new?).map_err(|_| CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE.into()),
            None => step.work.replace(work).map(drop),
        }
    }

    /// Only kernels, copies and fills can be switched off.
    pub fn with_switch<R>(&self, node: CUgraphNode, action: impl FnOnce(&mut bool) -> R) -> Result<R> {
        let mut state = self.state.lock();
        let step = state.step(node)?;
        require(matches!(step.work, Work::Kernel(_) | Work::Copy(_) | Work::Fill(_)))?;
        let before = step.is_enabled;
        let result = action(&mut step.is_enabled);
        if step.is_enabled != before {
            state.retire_script();
        }
        Ok(result)
    }
}
