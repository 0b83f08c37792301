//! Gives the lanes of a wave their own program counters, within a region.
//!
//! The region is cut into *segments*, each with one way in, and a lane's *state* is the number of the segment that it runs
//! next. One loop offers the segments in order to the lanes that want them. So a lane that goes forwards goes on in the same
//! round, and one that goes back, or waits at a hub, lets all the others run first.
//! The state passes through a `pin`, or LLVM would rebuild the loops that hang.

use std::slice::from_ref;

use rustc_hash::FxHashMap;

use super::hubs::{self, Hubs};
use super::regions::{Region, Yield};
use crate::analysis::meetings::Meeting;
use crate::ir::{BlockId, Function, Op, Operand, Terminator, Type};
use crate::isa;
use crate::passes::synthesize::{Writer, branch, switch, word};
use crate::processor::WaveSize;

/// Set in the state of a lane that has left the region.
const HAS_LEFT: u32 = 1 << 31;
/// After how many rounds a loop yields that does so seldom. A power of two.
const PATIENCE: u32 = 16;
/// One test skips this many segments, or groups of them.
const GROUP: usize = 6;

pub fn dispatch(function: &mut Function, region: &Region, wave: WaveSize) {
    let (leaders, segments) = cut_into_segments(function, region);
    let position = function.blocks[region.blocks[0]].position;
    let mut w = Writer::new(function, position);
    let [state, present, rounds] = [(); 3].map(|()| w.fresh(Type::B32));
    let (enter, ends) = (w.label(), leaders.iter().map(|_| w.label()).collect());
    let hubs = Hubs::new(&mut w, &region.meetings, &state, wave);
    let mut dispatcher =
        Dispatcher { w, hubs, state, present, rounds, enter, leaders, ends, segments, exits: Vec::new() };
    for block in dispatcher.w.function.block_ids() {
        if region.meetings.binary_search(&block).is_ok() {
            dispatcher.route_meeting(block);
        } else {
            dispatcher.route_edges(block, region);
        }
    }
    dispatcher.finish();
}

/// The first block of each segment, in order, and the segment of each block of the region.
fn cut_into_segments(function: &Function, region: &Region) -> (Vec<BlockId>, FxHashMap<BlockId, u32>) {
    let is_inside = |block: &BlockId| region.blocks.binary_search(block).is_ok();
    let successors = |block: BlockId| function.blocks[block].terminator.successors();
    // For each block, the one segment that leads to it, or `None` if it must start its own.
    let outside = function.block_ids().filter(|block| !is_inside(block)).flat_map(successors);
    let mut ways: FxHashMap<_, Option<u32>> =
        outside.chain(region.yields.keys().copied()).map(|block| (block, None)).collect();
    for &block in &region.meetings {
        let is_retried = Meeting::of(&function.blocks[block].instructions[0]) == Some(Meeting::Aligned);
        ways.insert(if is_retried { block } else { successors(block)[0] }, None);
    }
    let (mut leaders, mut segments) = (Vec::new(), FxHashMap::default());
    for &block in &region.blocks {
        let segment = ways.get(&block).copied().flatten().unwrap_or_else(|| {
            leaders.push(block);
            leaders.len() as u32 - 1
        });
        segments.insert(block, segment);
        for next in successors(block) {
            let way = ways.entry(next).or_insert(Some(segment));
            *way = way.filter(|other| *other == segment);
        }
    }
    (leaders, segments)
}

struct Dispatcher<'f> {
    w: Writer<'f>,
    hubs: Hubs,
    state: Operand,
    /// The lanes of the warp that were in the region when this round began.
    present: Operand,
    /// Counts for the loops that seldom yield.
    rounds: Operand,
    enter: BlockId,
    /// The first block of each segment, and the one to which all its ways out lead.
    leaders: Vec<BlockId>,
    ends: Vec<BlockId>,
    segments: FxHashMap<BlockId, u32>,
    /// The blocks outside the region that lanes leave for.
    exits: Vec<BlockId>,
}

impl Dispatcher<'_> {
    fn state_for(&mut self, target: BlockId) -> u32 {
        self.segments.get(&target).copied().unwrap_or_else(|| {
            let known = self.exits.iter().position(|exit| *exit == target);
            HAS_LEFT
                | known.unwrap_or_else(|| {
                    self.exits.push(target);
                    self.exits.len() - 1
                }) as u32
        })
    }

    /// A new block, with what has been written, that takes a lane from the block `from` to the dispatcher.
    fn go_on(&mut self, from: BlockId, state: u32) -> BlockId {
        self.w.copy(&self.state, &word(state));
        self.w.block(Terminator::Jump(self.segments.get(&from).map_or(self.enter, |own| self.ends[*own as usize])))
    }

    fn detour(&mut self, from: BlockId, target: BlockId) -> BlockId {
        let state = self.state_for(target);
        self.go_on(from, state)
    }

    /// Sends through the dispatcher the edges that leave a segment or enter one, and those that repeat a loop that yields.
    fn route_edges(&mut self, block: BlockId, region: &Region) {
        let (own, mut terminator) =
            (self.segments.get(&block).copied(), self.w.function.blocks[block].terminator.clone());
        if own.is_some() && matches!(terminator, Terminator::Return | Terminator::Exit) {
            terminator = Terminator::Jump(self.w.block(terminator));
        }
        for next in terminator.successors_mut() {
            let is_within = self.segments.get(next).copied() == own;
            *next = match region.yields.get(next).filter(|_| own.is_some() && *next <= block) {
                None if is_within => *next,
                Some(Yield::Seldom) if is_within => self.yield_seldom(block, *next),
                _ => self.detour(block, *next),
            };
        }
        self.w.function.blocks[block].terminator = terminator;
    }

    fn yield_seldom(&mut self, latch: BlockId, header: BlockId) -> BlockId {
        let away = self.detour(latch, header);
        let count = self.w.word("add.u32", &[&self.rounds, &word(1)]);
        self.w.copy(&self.rounds, &count);
        let left = self.w.word("and.b32", &[&count, &word(PATIENCE - 1)]);
        let is_due = self.w.test("setp.eq.u32", &[&left, &word(0)]);
        self.w.block(branch(&is_due, [away, header]))
    }

    /// Lanes that find all they need at the meeting go straight on. The others go to its hub, or else try again.
    fn route_meeting(&mut self, block: BlockId) {
        let mut meeting = self.w.function.blocks[block].instructions.remove(0);
        let after = self.w.function.blocks[block].terminator.successors()[0];
        let away = if Meeting::of(&meeting) == Some(Meeting::Aligned) {
            self.detour(block, block)
        } else {
            self.hubs.share_results(&mut self.w, &mut meeting);
            let taking = self.w.take();
            self.w.function.blocks[after].instructions.splice(0..0, taking);
            let state = self.state_for(after) | self.hubs.go_to_hub(&mut self.w, &meeting);
            self.go_on(block, state)
        };
        if self.hubs.needs_both_warps(&meeting) {
            return self.w.fill(block, Terminator::Jump(away));
        }
        self.w.push(meeting.clone());
        let is_within = self.segments.get(&after) == self.segments.get(&block);
        let at_once = if is_within { self.w.block(Terminator::Jump(after)) } else { self.detour(block, after) };
        let is_complete = hubs::is_complete_here(&mut self.w, &meeting, &self.present);
        self.w.fill(block, branch(&is_complete, [at_once, away]));
    }

    fn pin_state(&mut self) {
        self.w.write(isa::internal(Op::Pin), from_ref(&self.state), from_ref(&self.state));
    }

    /// Ends the block `start` with code that offers these segments, and gives the block that comes after.
    fn offer(&mut self, segments: &[u32], mut start: BlockId) -> BlockId {
        for group in segments.chunks(segments.len().div_ceil(GROUP)) {
            let [inside, after] = [self.w.label(), self.w.label()];
            self.pin_state();
            let offset = self.w.word("sub.u32", &[&self.state, &word(group[0])]);
            let is_wanted = self.w.test("setp.lt.u32", &[&offset, &word(group.len() as u32)]);
            self.w.fill(start, branch(&is_wanted, [inside, after]));
            let end = if let [segment] = *group {
                self.w.fill(inside, Terminator::Jump(self.leaders[segment as usize]));
                self.ends[segment as usize]
            } else {
                self.offer(group, inside)
            };
            self.w.fill(end, Terminator::Jump(after));
            start = after;
        }
        start
    }

    fn finish(mut self) {
        if self.leaders[0] == Function::ENTRY {
            // Nothing may branch to the entry.
            self.leaders[0] = self.w.function.split_block(Function::ENTRY, 0);
            self.w.copy(&self.state, &word(0));
            self.w.fill(Function::ENTRY, Terminator::Jump(self.enter));
        }
        let [head, end] = [self.w.label(), self.w.label()];
        let leave = self.w.block(switch(&self.state, (HAS_LEFT.into()..).zip(self.exits.iter().copied()).collect()));

        // Inside an outer loop, LLVM would make one loop of the two, and lanes would not wait for each other as they leave.
        self.w.write(isa::internal(Op::Anchor), &[], &[]);
        self.w.copy(&self.rounds, &word(0));
        self.hubs.clear(&mut self.w);
        self.w.fill(self.enter, Terminator::Jump(head));

        self.w.write(isa::known("activemask.b32"), from_ref(&self.present), &[]);
        let latch = self.offer(&(0..self.leaders.len() as u32).collect::<Vec<_>>(), head);
        self.pin_state();
        let is_inside = self.w.test("setp.lt.u32", &[&self.state, &word(HAS_LEFT)]);
        self.hubs.serve(&mut self.w, latch, end, &is_inside);
        self.w.fill(end, branch(&is_inside, [head, leave]));
    }
}
