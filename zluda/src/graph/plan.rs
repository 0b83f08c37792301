//! A graph frozen for launching: its nodes in an order in which each comes after its dependencies.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::script::{Builder, Clock, Script};
use super::structure::Graph;
use super::user_object::Hold;
use super::work::Work;
use crate::prelude::*;

pub struct Plan {
    /// In the order of creation, by which an update pairs them.
    steps: Vec<Step>,
    order: Vec<usize>,
    user_objects: Vec<Hold>,
}

pub struct Step {
    node: CUgraphNode,
    pub work: Work,
    pub is_enabled: bool,
    /// Indices of steps, sorted.
    dependencies: Vec<usize>,
    /// One for each of the graphs that the work owns.
    pub children: Vec<Plan>,
}

impl Plan {
    /// Fails for a graph with a cycle.
    pub fn of(graph: &Graph) -> Result<Self> {
        let body = graph.body.lock();
        let handles: Vec<_> = body.nodes.keys().copied().collect();
        let mut steps = Vec::with_capacity(handles.len());
        for (&handle, node) in &body.nodes {
            let mut dependencies: Vec<_> =
                node.dependencies.iter().map(|edge| handles.partition_point(|&it| it < edge.node)).collect();
            dependencies.sort_unstable();
            let children = node.work.owned_graphs().map(|child| Self::of(&child)).collect::<Result<_>>()?;
            steps.push(Step { node: handle, work: node.work.clone(), is_enabled: true, dependencies, children });
        }
        let order = schedule(&steps);
        require(order.len() == steps.len())?;
        Ok(Self { steps, order, user_objects: body.user_objects.clone() })
    }

    /// The step of one of the original graph's nodes, or of its children's.
    pub fn step(&mut self, node: CUgraphNode) -> Option<&mut Step> {
        match self.steps.binary_search_by_key(&node, |step| step.node) {
            Ok(index) => Some(&mut self.steps[index]),
            Err(_) => self.steps.iter_mut().flat_map(|step| &mut step.children).find_map(|child| child.step(node)),
        }
    }

    pub fn script(&self) -> Script {
        let mut builder = Builder::default();
        self.add_to(&mut builder, Clock::default());
        builder.finish()
    }

    /// Adds the work behind `start`, and gives the point behind all of it.
    fn add_to(&self, builder: &mut Builder, start: Clock) -> Clock {
        builder.keep(&self.user_objects);
        let mut ends = vec![start; self.steps.len()];
        for &index in &self.order {
            let step = &self.steps[index];
            let start = step.dependencies.iter().fold(start, |start, &dependency| start.join(ends[dependency]));
            ends[index] = match &step.work {
                _ if !step.is_enabled => start,
                Work::Child(_) => step.children.iter().fold(start, |start, child| child.add_to(builder, start)),
                work => builder.add(work, step.children.iter().map(Self::script).collect(), start),
            };
        }
        ends.into_iter().fold(start, Clock::join)
    }

    /// Takes the work of `new`, or gives the reason why that does not fit.
    pub fn update(&mut self, new: Self) -> std::result::Result<(), CUgraphExecUpdateResultInfo> {
        if let Some(mismatch) = self.mismatch(&new) {
            return Err(mismatch);
        }
        self.adopt(new);
        Ok(())
    }

    fn mismatch(&self, new: &Self) -> Option<CUgraphExecUpdateResultInfo> {
        let failure = |result, errorNode| {
            Some(CUgraphExecUpdateResultInfo { result, errorNode, errorFromNode: CUgraphNode::NULL })
        };
        if self.steps.len() != new.steps.len() {
            return failure(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, CUgraphNode::NULL);
        }
        self.steps.iter().zip(&new.steps).find_map(|(old, new)| {
            if old.dependencies != new.dependencies {
                failure(CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, new.node)
            } else if old.work.kind() != new.work.kind() {
                failure(CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, new.node)
            } else if let (Work::Conditional(before), Work::Conditional(after)) = (&old.work, &new.work)
                && !before.has_shape_of(after)
            {
                failure(CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, new.node)
            } else {
                old.children.iter().zip(&new.children).find_map(|(old, new)| old.mismatch(new))
            }
        })
    }

    /// The steps keep their nodes, and stay enabled or not.
    fn adopt(&mut self, new: Self) {
        self.user_objects = new.user_objects;
        for (step, new) in self.steps.iter_mut().zip(new.steps) {
            step.work = new.work;
            step.children.iter_mut().zip(new.children).for_each(|(child, new)| child.adopt(new));
        }
    }
}

/// Of the steps that are ready, the oldest comes first. So a captured graph is queued in the order in which it was captured.
fn schedule(steps: &[Step]) -> Vec<usize> {
    let mut waiting: Vec<_> = steps.iter().map(|step| step.dependencies.len()).collect();
    let mut dependents = vec![Vec::new(); steps.len()];
    for (index, step) in steps.iter().enumerate() {
        step.dependencies.iter().for_each(|&dependency| dependents[dependency].push(index));
    }
    let mut ready: BinaryHeap<_> = (0..steps.len()).filter(|&index| waiting[index] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(steps.len());
    while let Some(Reverse(index)) = ready.pop() {
        order.push(index);
        for &dependent in &dependents[index] {
            waiting[dependent] -= 1;
            if waiting[dependent] == 0 {
                ready.push(Reverse(dependent));
            }
        }
    }
    order
}
