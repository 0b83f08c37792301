//! Finds the branches after which lanes in step might not behave as independent threads do.
//!
//! In step, one side of a branch runs to the join while the lanes of the other stand still. That is right if
//!
//! - no lane takes the other side, because the condition is uniform; or
//! - the side has no wait, or the other lanes write nothing before they too must wait for the whole warp; and
//! - the other lanes cannot come to a meeting that matches one in the side, before they end or wait for the whole warp.
//!
//! Two warps that share a wave are held to the same, but only the block's barrier makes one wait for the other.

use std::cell::Cell;

use super::masks::Births;
use crate::analysis::divergence::{Divergence, Fork, Rows, Varies};
use crate::analysis::graph::Graph;
use crate::analysis::loops::Loops;
use crate::analysis::meetings::{Meeting, may_meet, needs_whole_warp};
use crate::analysis::waits::Wait;
use crate::ir::{BlockId, Function, Instruction, Op, Space};
use crate::processor::WaveSize;

/// The searches may visit this many times the function's size, and this many blocks more. After that nothing is proved.
const MAX_OVERLAP: (usize, usize) = (64, 1 << 20);

/// Which lanes are taken together.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Warp,
    /// The two warps of a wave.
    Pair,
}

/// Whether the result depends on which lanes run the instruction together.
pub fn reads_other_lanes(one: &Instruction) -> bool {
    Meeting::of(one).is_some() || matches!(one.form.op, Op::Shfl | Op::Vote | Op::Activemask)
}

pub struct Hazards<'f> {
    /// Each meeting has a block of its own.
    pub function: &'f Function,
    pub waits: &'f [Wait],
    pub graph: Graph,
    pub loops: Loops,
    pub wave: WaveSize,
    /// For each block, whether a lane that is there may yet matter to another.
    pub matters: Vec<bool>,
    births: Births,
    is_wait: Vec<bool>,
    writes: Vec<bool>,
    leads_to_goal: Vec<bool>,
    /// To a wait; or in a function without waits, to an instruction that orders the memory of all lanes.
    leads_to_reader: Vec<bool>,
    budget: Cell<usize>,
}

impl<'f> Hazards<'f> {
    pub fn new(
        function: &'f Function,
        waits: &'f [Wait],
        is_write: &dyn Fn(&Instruction) -> bool,
        wave: WaveSize,
    ) -> Self {
        let graph = Graph::of(function);
        let reversed = graph.reversed();
        let has = |block: BlockId, is_one: &dyn Fn(&Instruction) -> bool| {
            function.blocks[block].instructions.iter().any(is_one)
        };
        let mut is_wait = vec![false; function.blocks.len()];
        waits.iter().for_each(|wait| is_wait[wait.header] = true);
        // A thread that writes shared memory and then ends can only mean it for those that go on to a barrier.
        let is_awaited = |one: &Instruction| {
            is_write(one) && (!waits.is_empty() || matches!(one.form.space, Space::Shared | Space::Generic))
        };
        let orders_memory = |one: &Instruction| {
            matches!(one.form.op, Op::Barrier | Op::BarrierReduce | Op::WarpSync) && needs_whole_warp(one)
        };
        let writes: Vec<_> = function.block_ids().map(|block| has(block, &is_awaited)).collect();
        let is_goal = |block: BlockId| is_wait[block] || has(block, &reads_other_lanes);
        // A lane takes the results of a meeting in the block after it.
        let follows_meeting = |block: BlockId| {
            reversed.successors[block].iter().any(|from| has(*from, &|one| Meeting::of(one).is_some()))
        };
        Self {
            matters: reversed.leading_to(|block| is_goal(block) || writes[block] || follows_meeting(block)),
            leads_to_goal: reversed.leading_to(is_goal),
            leads_to_reader: reversed.leading_to(|block| is_wait[block] || has(block, &orders_memory)),
            loops: Loops::of(&reversed),
            births: Births::of(function),
            budget: Cell::new(0),
            function,
            waits,
            graph,
            wave,
            is_wait,
            writes,
        }
    }

    pub fn meeting(&self, block: BlockId) -> Option<&'f Instruction> {
        self.function.blocks[block].instructions.first().filter(|one| Meeting::of(one).is_some())
    }

    /// Whether no lane passes the block before all of its group have come to a meeting, or have ended.
    pub fn holds_all(&self, block: BlockId, group: Group) -> bool {
        self.meeting(block).is_some_and(|meeting| match group {
            Group::Warp => needs_whole_warp(meeting),
            Group::Pair => Meeting::of(meeting) == Some(Meeting::Block),
        })
    }

    pub fn divergence(&self, rows: Rows, drifting: &[BlockId]) -> Option<Divergence> {
        Divergence::of(self.function, &self.leads_to_goal, rows, drifting)
    }

    /// The blocks whose branches are not proved right, in order.
    pub fn unproved(&self, divergence: &Divergence) -> Vec<BlockId> {
        self.budget.set(MAX_OVERLAP.0 * self.function.blocks.len() + MAX_OVERLAP.1);
        let parts = |varies, group| match group {
            Group::Warp => varies == Varies::ByLane,
            Group::Pair => varies > Varies::Never && self.wave == WaveSize::Wave64,
        };
        let groups = |varies| [Group::Warp, Group::Pair].into_iter().filter(move |group| parts(varies, *group));
        let forks =
            divergence.forks.iter().filter(|fork| groups(fork.varies).any(|group| !self.is_proved(fork, group)));
        // LLVM moves work out of a loop if the lanes that do it then leave, and the release of a lock with it.
        let writers = self.function.block_ids().filter(|block| self.writes[*block] && !self.is_wait[*block]);
        let has_writer = self.loops.around_any(writers);
        let may_release = |block| self.loops.holding(block).any(|header| self.is_wait[header] && has_writer[header]);
        let last_words = self.function.block_ids().filter(|block| {
            groups(divergence.conditions[*block]).next().is_some()
                && (self.leaves_writer_behind(*block) || may_release(*block))
        });
        let mut blocks: Vec<_> = forks.map(|fork| fork.block).chain(last_words).collect();
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    /// Whether some lanes go on to write and end, while others go on to where they need that write.
    fn leaves_writer_behind(&self, block: BlockId) -> bool {
        let successors = &self.graph.successors[block];
        successors.iter().any(|next| self.matters[*next] && !self.leads_to_goal[*next])
            && successors.iter().any(|next| self.leads_to_reader[*next])
    }

    fn is_proved(&self, fork: &Fork, group: Group) -> bool {
        let is_safe = |(start, side): &(BlockId, Vec<BlockId>)| {
            let has_wait = side.iter().any(|block| self.is_wait[*block]);
            let own = self.first_meetings(*start, side, group)?;
            if own.is_empty() && !has_wait {
                return Some(true);
            }
            let others = fork.sides.iter().map(|other| other.0).filter(|other| other != start);
            let ahead = self.ahead(others, group, |_| true)?;
            self.spend(own.len() * ahead.len())?;
            let is_partner = |other: &Instruction| own.iter().any(|meeting| may_meet(meeting, other));
            let is_needed =
                |block: &BlockId| has_wait && self.writes[*block] || self.meeting(*block).is_some_and(is_partner);
            Some(!ahead.iter().any(is_needed))
        };
        fork.sides.iter().all(|side| is_safe(side) == Some(true))
    }

    /// The meetings that the lanes of a side may come to first, and at which they may need lanes from outside it.
    fn first_meetings(&self, start: BlockId, side: &[BlockId], group: Group) -> Option<Vec<&'f Instruction>> {
        let is_inside = |block: BlockId| side.binary_search(&block).is_ok();
        let mut found: Vec<&Instruction> = Vec::new();
        for block in self.ahead([start], group, is_inside)? {
            let Some(meeting) = self.meeting(block).filter(|_| group == Group::Warp || self.holds_all(block, group))
            else {
                continue;
            };
            let may_need_others = match self.births.of_meeting(meeting).filter(|birth| is_inside(*birth)) {
                Some(birth) => self.ahead([start], group, |one| one != birth && is_inside(one))?.contains(&block),
                None => true,
            };
            found.extend(may_need_others.then_some(meeting));
        }
        Some(found)
    }

    /// The blocks that lanes can come to before they must wait for all of their group.
    fn ahead(
        &self,
        starts: impl IntoIterator<Item = BlockId>,
        group: Group,
        may_enter: impl Fn(BlockId) -> bool,
    ) -> Option<Vec<BlockId>> {
        self.spend(1)?;
        let blocks = self.graph.reach_up_to(starts, may_enter, |block| self.holds_all(block, group));
        self.spend(blocks.len()).map(|()| blocks)
    }

    fn spend(&self, work: usize) -> Option<()> {
        let left = self.budget.get().checked_sub(work);
        self.budget.set(left.unwrap_or(0));
        left.map(drop)
    }
}
