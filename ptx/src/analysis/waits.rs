//! Finds the loops that may wait for another thread. A loop that reads memory is one, unless it is proved not to be:
//!
//! - Nothing that it reads decides whether it ends.
//! - It is a lock-free update.
//! - All that decides lies at addresses that move the same way in each round.
//! - Only plain loads decide, and they move on in each round, with no fence or pause in the loop. PTX's memory model
//!   lets such a loop see no write that comes later.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::loops::Loops;
use super::sweeps::{Rounds, Site};
use super::{Pointer, lock_free, pointers};
use crate::ir::{BlockId, Function, Instruction, Mod, Op, RegisterId, Space, Special, Value};

/// How many times the function's size its loops may add up to. Nothing is proved of outer loops past that.
const MAX_OVERLAP: usize = 64;

pub struct Wait {
    pub header: BlockId,
    /// Whether it reads one place again and again. Others are mostly searches, which end by themselves.
    pub is_likely: bool,
    /// The plain loads that must be repeated, though nothing in the loop says so.
    pub plain_polls: Vec<Site>,
}

/// Whether the instruction is made for seeing another thread's write.
pub fn is_poll(instruction: &Instruction) -> bool {
    let form = &instruction.form;
    match form.op {
        Op::Ld => {
            form.space != Space::Local
                && form.which(&[Mod::Volatile, Mod::Relaxed, Mod::Acquire, Mod::Cg]).is_some()
                && !form.has(Mod::Nc)
        }
        Op::Atom => !instruction.outputs.is_empty(),
        Op::MbarrierTest | Op::CountedVotes => true,
        _ => false,
    }
}

/// Whether a plain load is repeated after the instruction, and may then see another thread's write.
pub fn is_pause(instruction: &Instruction) -> bool {
    let is_clock = |part: &Value| matches!(part, Value::Special(Special::Clock(_) | Special::GlobalTimer(_)));
    matches!(instruction.form.op, Op::Fence | Op::Nanosleep | Op::WarpSync)
        || instruction.form.which(&[Mod::Acquire, Mod::AcqRel]).is_some()
        || instruction.inputs.iter().flat_map(|input| &input.parts).any(is_clock)
}

/// `polls` and `pauses` are [`is_poll`] and [`is_pause`], and also hold for calls of functions with such an instruction.
/// The blocks must be in reverse postorder, and the loops have one entry each.
pub fn waits(
    function: &Function,
    polls: &dyn Fn(&Instruction) -> bool,
    pauses: &dyn Fn(&Instruction) -> bool,
) -> Vec<Wait> {
    let graph = Graph::of(function);
    let reversed = graph.reversed();
    let loops = Loops::of(&reversed);
    let whole = LazyCell::new(|| Whole {
        function,
        graph: &graph,
        loops: &loops,
        dominators: graph.dominators(Function::ENTRY),
        joins: graph.postdominators(),
        pointers: pointers(function),
        has_frame: !function.is_kernel || function.variables.iter().any(|variable| variable.space == Space::Local),
    });
    let mut budget = Some(MAX_OVERLAP * (function.instructions().count() + function.blocks.len()));
    let examine = |header| {
        let Some(left) = budget else { return Some(Wait { header, is_likely: false, plain_polls: Vec::new() }) };
        let body = Body::new(&whole, header, reversed.loop_body(header));
        budget = left.checked_sub(body.blocks.len() + body.sites().count());
        body.as_wait(polls, pauses)
    };
    // Inner headers have the higher numbers.
    function.block_ids().rev().filter(|block| loops.is_header(*block)).filter_map(examine).collect()
}

/// What all the loops of a function need.
struct Whole<'f> {
    function: &'f Function,
    graph: &'f Graph,
    loops: &'f Loops,
    dominators: Vec<Option<BlockId>>,
    joins: Vec<Option<BlockId>>,
    pointers: Vec<Option<Pointer>>,
    has_frame: bool,
}

impl Whole<'_> {
    /// Whether an access is sure to be one of the thread's own memory.
    fn is_own(&self, access: &Instruction) -> bool {
        let origin = || Pointer::of(self.function, &self.pointers, &access.inputs[0]).map(|pointer| pointer.origin);
        matches!(access.form.space, Space::Local | Space::Param) || origin() == Some(Space::Local)
    }

    /// Calls and debug builds pass values through that memory.
    fn may_use_own(&self, one: &Instruction, access: Op) -> bool {
        let op = one.form.op;
        op == Op::Call || op == access && (self.is_own(one) || one.form.space == Space::Generic && self.has_frame)
    }

    fn is_plain_load(&self, one: &Instruction) -> bool {
        one.form.op == Op::Ld && one.form.space != Space::Const && !one.form.has(Mod::Nc) && !self.is_own(one)
    }
}

struct Body<'f> {
    whole: &'f Whole<'f>,
    header: BlockId,
    blocks: Vec<BlockId>,
    definitions: FxHashMap<RegisterId, Vec<Site>>,
}

impl<'f> Body<'f> {
    fn new(whole: &'f Whole, header: BlockId, blocks: Vec<BlockId>) -> Self {
        let mut body = Self { whole, header, blocks, definitions: FxHashMap::default() };
        let mut definitions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for site in body.sites() {
            body.at(site).writes().for_each(|register| definitions.entry(register).or_default().push(site));
        }
        body.definitions = definitions;
        body
    }

    fn sites(&self) -> impl Iterator<Item = Site> {
        let count = |block: BlockId| self.whole.function.blocks[block].instructions.len();
        self.blocks.iter().flat_map(move |&block| (0..count(block)).map(move |index| (block, index)))
    }

    fn at(&self, (block, index): Site) -> &'f Instruction {
        &self.whole.function.blocks[block].instructions[index]
    }

    fn is_inside(&self, block: BlockId) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    fn condition(&self, block: BlockId) -> Option<RegisterId> {
        self.whole.function.blocks[block].terminator.condition()
    }

    fn as_wait(&self, polls: &dyn Fn(&Instruction) -> bool, pauses: &dyn Fn(&Instruction) -> bool) -> Option<Wait> {
        let leaves = |block: &BlockId| self.whole.graph.successors[*block].iter().any(|next| !self.is_inside(*next));
        let exits: Vec<_> = self.blocks.iter().copied().filter(leaves).collect();
        let has_pause = self.sites().any(|site| pauses(self.at(site)));
        let reads =
            |one: &Instruction| polls(one) || has_pause && (self.whole.is_plain_load(one) || one.form.op == Op::Call);
        let moving = self.moving_registers();
        let stands_still = |site: &Site| self.at(*site).inputs[0].registers().all(|address| !moving.contains(&address));

        let mut watching = Vec::new();
        if self.sites().any(|site| reads(self.at(site))) {
            watching = if exits.is_empty() { self.sites().collect() } else { self.deciding(&exits) };
            watching.retain(|site| reads(self.at(*site)));
        }
        // Such an exit gives the same answer in every round, unless another thread writes.
        let repeated = exits.iter().filter_map(|exit| self.condition(*exit)).filter(|test| !moving.contains(test));
        let mut plain_polls = self.sources(repeated.collect(), |_| Vec::new());
        plain_polls.retain(|site| self.whole.is_plain_load(self.at(*site)) && !reads(self.at(*site)));

        let is_likely = !plain_polls.is_empty() || watching.iter().any(stands_still);
        let is_lock_free = || exits.iter().any(|exit| self.is_in_every_round(*exit) && self.leaves_on_success(*exit));
        let is_in_every_round = &|block| self.is_in_every_round(block);
        let rounds = Rounds { function: self.whole.function, definitions: &self.definitions, is_in_every_round };
        ((is_likely || !watching.iter().all(|site| rounds.moves_on(*site))) && !is_lock_free()).then_some(Wait {
            header: self.header,
            is_likely,
            plain_polls,
        })
    }

    fn leaves_on_success(&self, exit: BlockId) -> bool {
        lock_free::leaves_on_success(self.whole.function, exit, |block| self.is_inside(block), &self.definitions)
    }

    fn is_in_every_round(&self, block: BlockId) -> bool {
        let is_latch = |one: &&BlockId| self.whole.graph.successors[**one].contains(&self.header);
        let dominators = |latch: BlockId| std::iter::successors(Some(latch), |one| self.whole.dominators[*one]);
        self.blocks.iter().filter(is_latch).all(|latch| dominators(*latch).find(|one| *one <= block) == Some(block))
    }

    /// The registers whose values may depend on an earlier round.
    fn moving_registers(&self) -> FxHashSet<RegisterId> {
        let mut stale: FxHashSet<_> = self.definitions.keys().copied().collect();
        let stores_own = self.sites().any(|site| self.at(site).form.op == Op::St && self.whole.is_own(self.at(site)));
        let mut moving = FxHashSet::default();
        for one in self.sites().map(|site| self.at(site)) {
            moving.extend(one.reads().filter(|register| stale.contains(register)));
            let is_reloaded = stores_own && one.form.op == Op::Ld && self.whole.is_own(one);
            let is_moving = is_reloaded || one.reads().any(|register| moving.contains(&register));
            for register in one.writes() {
                stale.remove(&register);
                moving.extend(is_moving.then_some(register));
            }
        }
        moving
    }

    /// The instructions that the exits depend on: through values, and through the branches that lead to either.
    fn deciding(&self, exits: &[BlockId]) -> Vec<Site> {
        let branches = self.blocks.iter().copied().filter(|block| self.condition(*block).is_some());
        let mut branches: Vec<_> = branches.map(|branch| (branch, self.join_in_round(branch))).collect();
        let mut seen = FxHashSet::default();
        let mut tests_before = |block: BlockId| -> Vec<_> {
            let controls = |&mut (branch, join): &mut (BlockId, Option<BlockId>)| {
                branch == block && exits.contains(&block) || self.controls(branch, join, block)
            };
            let found = seen.insert(block).then(|| branches.extract_if(.., controls).collect::<Vec<_>>());
            found.into_iter().flatten().filter_map(|(branch, _)| self.condition(branch)).collect()
        };
        let tests = exits.iter().flat_map(|exit| tests_before(*exit)).collect();
        self.sources(tests, tests_before)
    }

    /// Where all the ways from a branch meet again, unless one of them may start the next round first.
    fn join_in_round(&self, branch: BlockId) -> Option<BlockId> {
        let (graph, join) = (self.whole.graph, self.whole.joins[branch].filter(|join| self.is_inside(*join))?);
        let starts = graph.successors[branch].iter().copied();
        let ends_search = |block: BlockId| block == join || block == self.header;
        let between = graph.reach_up_to(starts, |block| self.is_inside(block), ends_search);
        (!between.contains(&self.header)).then_some(join)
    }

    /// Whether a branch may decide whether, or how often, a block runs within one round.
    fn controls(&self, branch: BlockId, join: Option<BlockId>, block: BlockId) -> bool {
        let inner_loop = |one| self.whole.loops.holding(one).take_while(|header| *header > self.header).last();
        let [from, to] = [branch, block].map(|one| inner_loop(one).unwrap_or(one));
        let join = join.filter(|join| *join > from);
        from == to && inner_loop(block).is_some() || from < to && join.is_none_or(|join| to < join)
    }

    /// The instructions that the registers' values come from. `more` gives further registers for the block of each.
    fn sources(&self, mut pending: Vec<RegisterId>, mut more: impl FnMut(BlockId) -> Vec<RegisterId>) -> Vec<Site> {
        let (mut seen, mut found) = (FxHashSet::default(), FxHashSet::default());
        let mut stores = Some(self.sites().filter(|site| self.whole.may_use_own(self.at(*site), Op::St)));
        while let Some(register) = pending.pop() {
            let mut sites =
                self.definitions.get(&register).filter(|_| seen.insert(register)).cloned().unwrap_or_default();
            if sites.iter().any(|site| self.whole.may_use_own(self.at(*site), Op::Ld)) {
                sites.extend(stores.take().into_iter().flatten());
            }
            for site in sites.into_iter().filter(|site| found.insert(*site)) {
                pending.extend(self.at(site).reads().chain(more(site.0)));
            }
        }
        found.into_iter().collect()
    }
}
