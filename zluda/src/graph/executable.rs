//! Executable graphs.

use ffi::{Object, Table};
use hip::Patience;

use super::plan::{Plan, Step};
use super::script::Script;
use super::structure::{Graph, get};
use super::submit::Submit;
use super::work::Work;
use crate::base::worker;
use crate::context::{Marker, Queue, Submission};
use crate::objects::lane::Lane;
use crate::objects::stream::Stream;
use crate::prelude::*;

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
        let Some(end) = self.running_on().map(|queue| queue.mark()) else { return };
        worker::in_background(move || match end.and_then(|end| end.wait(Patience::Sleep)) {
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
        let script = self.script.get_or_insert_with(|| self.plan.script());
        let frees_first = flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) != 0;
        let is_still_allocated = |work: &Work| matches!(work, Work::Allocate(memory) if memory.is_taken());
        require(frees_first || !script.memory.iter().any(is_still_allocated))?;
        match &mut self.latest {
            Some(latest) if latest.queue.id == lane.stream.id => latest.number = lane.submission(),
            other => *other = Some(Submission { queue: lane.stream.queue.clone(), number: lane.submission() }),
        }
        script.assign_defaults(lane)?;
        if script.memory.is_empty() {
            return script.run(lane);
        }
        let end = Marker::unplaced(lane.stream.context.device);
        let outcome = account_for(&script.memory, &end, lane.stream.order).and_then(|()| script.run(lane));
        outcome.and(lane.stream.put(&end))
    }
}

/// Makes and frees the allocations of a launch, whose work `end` will lie behind.
fn account_for(memory: &[Work], end: &Marker, order: hip::Order) -> Result {
    // Nothing is live yet if memory runs out.
    for work in memory {
        if let Work::Allocate(allocation) = work {
            allocation.reserve(end, order)?;
        }
    }
    for work in memory {
        match work {
            Work::Allocate(allocation) => allocation.allocate(),
            Work::Free(allocation) => allocation.free(Some((end.clone(), order)))?,
            _ => {}
        }
    }
    Ok(())
}

impl Drop for State {
    fn drop(&mut self) {
        self.retire_script();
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
