//! What a launch does: a graph's work, divided into branches that run side by side on streams of their own.
//!
//! From the second run on, each row of kernels within a branch is one graph of HIP's, which costs the host less.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::user_object::Hold;
use super::work::{Conditional, Work};
use crate::context::Marker;
use crate::objects::lane::Lane;
use crate::objects::stream::SideStream;
use crate::ops::host::run_aside;
use crate::prelude::*;

/// In a graph that is wider than this, some nodes wait for others that they do not depend on.
const MAX_BRANCHES: usize = 16;
/// Fewer kernels than this are cheaper one by one.
const SHORTEST_SEQUENCE: usize = 3;

/// It must last until its runs are complete.
#[derive(Default)]
pub struct Script {
    /// These refer to the kernels in `segments`, and so go first.
    runtime: Mutex<Runtime>,
    /// Each comes after those that it waits for.
    segments: Vec<Segment>,
    branch_count: usize,
    /// The allocations and frees, in an order in which they can happen.
    pub memory: Vec<Work>,
    conditionals: Vec<Arc<Choice>>,
    holds: Vec<Hold>,
    has_run: AtomicBool,
}

/// Actions in a row on one branch. Branch 0 is the stream of the launch.
struct Segment {
    branch: usize,
    /// Segments of other branches.
    after: Vec<usize>,
    is_awaited: bool,
    actions: Vec<Action>,
}

enum Action {
    Work(Work),
    Choose(Arc<Choice>),
}

/// A conditional node. HIP has none, so a thread of ours waits for the work before it, and picks the body.
struct Choice {
    node: Arc<Conditional>,
    bodies: Vec<Script>,
}

/// What runs keep for the next one.
#[derive(Default)]
struct Runtime {
    /// By segment, for the device of the run that has made them.
    sequences: Option<(hip::Device, Vec<Vec<KernelRow>>)>,
    /// The streams of the branches from 1 on.
    sides: Vec<SideStream>,
}

struct KernelRow {
    range: Range<usize>,
    sequence: hip::Sequence,
}

/// A point in a graph: for each branch, how many of its actions come before that point.
#[derive(Clone, Copy, Default)]
pub struct Clock([usize; MAX_BRANCHES]);

/// Takes a graph's nodes, each after those that it depends on.
#[derive(Default)]
pub struct Builder {
    actions: Vec<Placed>,
    /// The indices in `actions` of each branch's.
    branches: [Vec<usize>; MAX_BRANCHES],
    script: Script,
}

struct Placed {
    action: Option<Action>,
    branch: usize,
    /// Actions of other branches.
    after: Vec<usize>,
    is_awaited: bool,
    /// The point behind it.
    clock: Clock,
}

impl Clock {
    /// The first point behind both.
    pub fn join(self, other: Self) -> Self {
        Self(std::array::from_fn(|branch| self.0[branch].max(other.0[branch])))
    }
}

impl Builder {
    pub fn keep(&mut self, holds: &[Hold]) {
        self.script.holds.extend_from_slice(holds);
    }

    /// Adds work behind `start`, and gives the point behind it. `bodies` are those of a conditional node.
    pub fn add(&mut self, work: &Work, bodies: Vec<Script>, start: Clock) -> Clock {
        let action = match work {
            Work::Empty | Work::Child(_) => return start,
            Work::Allocate(_) | Work::Free(_) => {
                self.script.memory.push(work.clone());
                return start;
            }
            Work::Conditional(node) => Action::Choose(
                self.script.conditionals.push_mut(Arc::new(Choice { node: node.clone(), bodies })).clone(),
            ),
            other => Action::Work(other.clone()),
        };
        // A branch fits if all that it has comes before `start` anyway. The one whose last action is newest fits best.
        let fitting = (0..MAX_BRANCHES).rev().filter(|&branch| self.branches[branch].len() == start.0[branch]);
        let branch = fitting.max_by_key(|&branch| self.branches[branch].last());
        self.place(Some(action), branch.unwrap_or(self.actions.len() % MAX_BRANCHES), start)
    }

    fn place(&mut self, action: Option<Action>, branch: usize, start: Clock) -> Clock {
        let mut clock = self.branches[branch].last().map_or(Clock::default(), |&last| self.actions[last].clock);
        let last_before = |other: usize| Some(self.branches[other][start.0[other].checked_sub(1)?]);
        let mut candidates: Vec<_> = (0..MAX_BRANCHES).filter_map(last_before).collect();
        // The newest first, since waiting for that one may imply others.
        candidates.sort_unstable_by(|first, second| second.cmp(first));
        let mut after = Vec::new();
        for index in candidates {
            let other = &mut self.actions[index];
            if clock.0[other.branch] < other.clock.0[other.branch] {
                other.is_awaited = true;
                clock = clock.join(other.clock);
                after.push(index);
            }
        }
        clock.0[branch] += 1;
        self.branches[branch].push(self.actions.len());
        self.actions.push(Placed { action, branch, after, is_awaited: false, clock });
        clock
    }

    pub fn finish(mut self) -> Script {
        self.script.branch_count = self.branches.iter().rposition(|it| !it.is_empty()).map_or(1, |last| last + 1);
        self.place(None, 0, Clock(std::array::from_fn(|branch| self.branches[branch].len())));
        let segments = &mut self.script.segments;
        let (mut segment_of, mut open) = (Vec::<usize>::new(), [None; MAX_BRANCHES]);
        for Placed { action, branch, after, is_awaited, .. } in self.actions {
            let index = open[branch].filter(|_| after.is_empty()).unwrap_or_else(|| {
                let after = after.iter().map(|&action| segment_of[action]).collect();
                segments.push(Segment { branch, after, is_awaited: false, actions: Vec::new() });
                segments.len() - 1
            });
            segments[index].actions.extend(action);
            segments[index].is_awaited = is_awaited;
            open[branch] = (!is_awaited).then_some(index);
            segment_of.push(index);
        }
        self.script
    }
}

impl Script {
    /// Gives the conditions their defaults, as a launch does first.
    pub fn assign_defaults(&self, lane: &mut Lane) -> Result {
        for choice in &self.conditionals {
            let condition = choice.node.condition.clone();
            if let Some(default) = condition.default {
                lane.issue(move |hip| Ok(condition.value.span().write(hip::Word::U64(default.into()), hip)?))?;
            }
            choice.bodies.iter().try_for_each(|body| body.assign_defaults(lane))?;
        }
        Ok(())
    }

    pub fn run(&self, lane: &mut Lane) -> Result {
        let device = lane.stream.context.device.hip;
        let mut runtime = self.runtime.lock();
        let Runtime { sequences, sides } = &mut *runtime;
        if self.has_run.load(Ordering::Relaxed) && sequences.is_none() {
            *sequences = Some((device, self.segments.iter().map(|it| it.kernel_rows(device)).collect::<Result<_>>()?));
        }
        self.has_run.store(true, Ordering::Relaxed);
        let mut rows = sequences.as_mut().filter(|(own, _)| *own == device).map(|(_, rows)| rows.iter_mut());
        let mut next_rows = || rows.as_mut().and_then(Iterator::next).map_or(&mut [][..], Vec::as_mut_slice);
        if self.branch_count == 1 {
            return self.segments.iter().try_for_each(|segment| segment.enqueue(lane, next_rows()));
        }

        sides.retain(|side| side.queues.id == lane.stream.queues.id);
        sides.resize_with(self.branch_count - 1, || SideStream::beside(lane.stream));
        let start = lane.stream.mark()?;
        let mut has_started = [false; MAX_BRANCHES];
        let mut ends: Vec<Option<Marker>> = Vec::with_capacity(self.segments.len());
        for segment in &self.segments {
            let is_first = !std::mem::replace(&mut has_started[segment.branch], true);
            let mut enqueue = |lane: &mut Lane| {
                if is_first && segment.branch > 0 && segment.after.is_empty() {
                    lane.wait_for(&start)?;
                }
                segment.after.iter().flat_map(|&earlier| &ends[earlier]).try_for_each(|end| lane.wait_for(end))?;
                segment.enqueue(lane, next_rows())?;
                segment.is_awaited.then(|| lane.stream.mark()).transpose()
            };
            let end = match segment.branch.checked_sub(1) {
                Some(side) => enqueue(&mut Lane::of(&sides[side])?)?,
                None => enqueue(lane)?,
            };
            ends.push(end);
        }
        Ok(())
    }
}

impl Segment {
    fn kernel_rows(&self, device: hip::Device) -> Result<Vec<KernelRow>> {
        let fits = |action: &Action| match action {
            Action::Work(Work::Kernel(node)) => {
                node.launch.is_repeatable() && node.launch.function.view().device.hip == device
            }
            _ => false,
        };
        let (mut rows, mut start) = (Vec::new(), 0);
        for row in self.actions.chunk_by(|first, second| fits(first) && fits(second)) {
            if row.len() >= SHORTEST_SEQUENCE {
                let mut sequence = hip::Sequence::new(device)?;
                for action in row {
                    if let Action::Work(Work::Kernel(node)) = action {
                        node.launch.append_to(&mut sequence, node.parameters())?;
                    }
                }
                rows.push(KernelRow { range: start..start + row.len(), sequence });
            }
            start += row.len();
        }
        Ok(rows)
    }

    fn enqueue(&self, lane: &mut Lane, rows: &mut [KernelRow]) -> Result {
        let mut next = 0;
        for KernelRow { range, sequence } in rows {
            self.actions[next..range.start].iter().try_for_each(|action| action.enqueue(lane))?;
            // A held stream takes the kernels one by one.
            next = match lane.live()? {
                Some(hip) => sequence.run(hip).map(|()| range.end)?,
                None => range.start,
            };
        }
        self.actions[next..].iter().try_for_each(|action| action.enqueue(lane))
    }
}

impl Action {
    fn enqueue(&self, lane: &mut Lane) -> Result {
        match self {
            Self::Work(work) => work.enqueue(lane),
            Self::Choose(choice) => {
                let choice = choice.clone();
                run_aside(lane, move |lane| choice.run(lane))
            }
        }
    }
}

impl Choice {
    /// The work before it is complete.
    fn run(&self, lane: &mut Lane) -> Result {
        loop {
            let value = self.node.condition.value[0].load(Ordering::SeqCst) as usize;
            let body = if self.node.kind == CU_GRAPH_COND_TYPE_SWITCH { value } else { usize::from(value == 0) };
            let Some(script) = self.bodies.get(body) else { return Ok(()) };
            script.run(lane)?;
            if self.node.kind != CU_GRAPH_COND_TYPE_WHILE {
                return Ok(());
            }
            lane.drain()?;
            lane.stream.context.collect_reports()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::host::HostCall;

    /// The branch, the waits and the length of each segment, for nodes with these dependencies.
    fn segments(dependencies: &[&[usize]]) -> Vec<(usize, Vec<usize>, usize)> {
        let work = Work::Host(HostCall { given: Default::default(), call: Arc::new(|| ()) });
        let (mut builder, mut clocks) = (Builder::default(), Vec::<Clock>::new());
        for before in dependencies {
            let start = before.iter().fold(Clock::default(), |start, &node| start.join(clocks[node]));
            clocks.push(builder.add(&work, Vec::new(), start));
        }
        builder.finish().segments.iter().map(|it| (it.branch, it.after.clone(), it.actions.len())).collect()
    }

    #[test]
    fn a_chain_is_one_segment() {
        assert_eq!(segments(&[&[], &[0], &[0, 1]]), [(0, vec![], 3)]);
    }

    #[test]
    fn two_diamonds_share_their_branches() {
        let found = segments(&[&[], &[0], &[0], &[1, 2], &[3], &[3]]);
        assert_eq!(found.iter().map(|(branch, ..)| branch).max(), Some(&1));
        assert_eq!(found[..3], [(0, vec![], 1), (0, vec![], 1), (1, vec![0], 1)]);
    }

    #[test]
    fn the_launch_ends_behind_every_branch() {
        assert_eq!(segments(&[&[], &[], &[]]), [(0, vec![], 1), (1, vec![], 1), (2, vec![], 1), (0, vec![2, 1], 0)]);
    }
}
