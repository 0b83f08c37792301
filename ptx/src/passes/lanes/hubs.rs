//! The places where lanes meet that came to like instructions apart, or at different times.
//!
//! Each kind of meeting has one hub, with registers for its operands. The hubs are served at the end of each round of the
//! dispatcher, when all lanes are together: a lane goes through once all that it needs wait at that hub with the same mask.

use crate::analysis::meetings::{Meeting, are_alike, mask};
use crate::ir::{BlockId, Instruction, Op, Operand, Terminator, Type};
use crate::isa;
use crate::passes::synthesize::{Writer, branch, word};
use crate::processor::WaveSize;

/// There are fewer than 128 kinds of meeting.
const NUMBER_SHIFT: u32 = 24;

pub struct Hubs {
    /// One instruction for all that are alike. Hub `n` is number `n + 1`, and those of the block's barrier come last.
    hubs: Vec<Instruction>,
    /// The dispatcher's. From [`NUMBER_SHIFT`] up it has the number of the hub at which a lane waits, or 0.
    state: Operand,
    /// The number of a hub that is to let its lanes through though others are missing, or 0.
    forced: Operand,
    wave: WaveSize,
}

fn is_barrier(meeting: &Instruction) -> bool {
    Meeting::of(meeting) == Some(Meeting::Block)
}

impl Hubs {
    /// Each of the blocks starts with a meeting.
    pub fn new(w: &mut Writer, blocks: &[BlockId], state: &Operand, wave: WaveSize) -> Self {
        let mut kinds: Vec<Vec<Instruction>> = Vec::new();
        let meetings = blocks.iter().map(|block| w.function.blocks[*block].instructions[0].clone());
        for meeting in meetings.filter(|one| Meeting::of(one) != Some(Meeting::Aligned)) {
            match kinds.iter_mut().find(|kind| are_alike(&kind[0], &meeting)) {
                Some(kind) => kind.push(meeting),
                None => kinds.push(vec![meeting]),
            }
        }
        kinds.sort_by_key(|kind| is_barrier(&kind[0]));
        let hubs = kinds.iter().map(|kind| generalise(w, kind)).collect();
        Self { hubs, state: state.clone(), forced: w.fresh(Type::B32), wave }
    }

    /// No test within one warp can show that such a meeting is complete.
    pub fn needs_both_warps(&self, meeting: &Instruction) -> bool {
        is_barrier(meeting) && self.wave == WaveSize::Wave64
    }

    fn hub_of(&self, meeting: &Instruction) -> (u32, &Instruction) {
        (1..).zip(&self.hubs).find(|(_, hub)| are_alike(hub, meeting)).expect("every kind of meeting has a hub")
    }

    pub fn clear(&self, w: &mut Writer) {
        w.copy(&self.forced, &word(0));
    }

    /// Writes the copies that pass the inputs, and gives the bits to set in the state.
    pub fn go_to_hub(&self, w: &mut Writer, meeting: &Instruction) -> u32 {
        let (number, hub) = self.hub_of(meeting);
        hub.inputs.iter().zip(&meeting.inputs).for_each(|(to, from)| w.copy(to, from));
        number << NUMBER_SHIFT
    }

    /// Has the meeting leave its results where its hub does, and writes the copies that take them from there.
    pub fn share_results(&self, w: &mut Writer, meeting: &mut Instruction) {
        let shared = self.hub_of(meeting).1.outputs.clone();
        meeting.outputs.iter().zip(&shared).for_each(|(to, from)| w.copy(to, from));
        meeting.outputs = shared;
    }

    /// The number of the hub at which the lane waits, or 0.
    fn waiting(&self, w: &mut Writer) -> Operand {
        w.word("bfe.u32", &[&self.state, &word(NUMBER_SHIFT), &word(31 - NUMBER_SHIFT)])
    }

    /// Ends the block `start` with code that serves the hubs and then goes to `end`.
    pub fn serve(&self, w: &mut Writer, start: BlockId, end: BlockId, is_inside: &Operand) {
        if self.hubs.is_empty() {
            return w.fill(start, Terminator::Jump(end));
        }
        let mut block = w.label();
        let waiting = self.waiting(w);
        let is_waiting = w.test("setp.ne.u32", &[&waiting, &word(0)]);
        let any_waits = wave_any(w, &is_waiting);
        w.fill(start, branch(&any_waits, [block, end]));

        let present = ballot(w, is_inside);
        for (number, hub) in (1..).zip(&self.hubs) {
            let [perform, next] = [w.label(), w.label()];
            let is_ready = self.is_ready(w, word(number), hub, is_inside, &present);
            w.fill(block, branch(&is_ready, [perform, next]));
            w.push(hub.clone());
            let released = w.word("and.b32", &[&self.state, &word((1 << NUMBER_SHIFT) - 1)]);
            w.copy(&self.state, &released);
            w.fill(perform, Terminator::Jump(next));
            block = next;
        }
        self.break_deadlock(w, block, end, is_inside);
    }

    fn is_ready(
        &self,
        w: &mut Writer,
        number: Operand,
        hub: &Instruction,
        is_inside: &Operand,
        present: &Operand,
    ) -> Operand {
        let waiting = self.waiting(w);
        let is_here = w.test("setp.eq.u32", &[&waiting, &number]);
        if is_barrier(hub) {
            let is_elsewhere = w.test("and.pred", &[is_inside, &negated(&is_here)]);
            let any_is_elsewhere = wave_any(w, &is_elsewhere);
            return w.test("and.pred", &[&is_here, &negated(&any_is_elsewhere)]);
        }
        let mask = mask(hub);
        let peers = if mask.immediate().is_some() {
            ballot(w, &is_here)
        } else {
            let mask_if_here = w.word("selp.b32", &[&mask, &word(0), &is_here]);
            with_same(w, &mask_if_here)
        };
        let is_complete = lacks_none(w, &mask, present, &peers);
        let is_forced = w.test("setp.eq.u32", &[&self.forced, &number]);
        let may_pass = w.test("or.pred", &[&is_complete, &is_forced]);
        w.test("and.pred", &[&is_here, &may_pass])
    }

    /// Programs name lanes in masks that never come, and NVIDIA's GPUs often let that pass. So if every lane of a warp
    /// waits, its first hub opens in the next round.
    fn break_deadlock(&self, w: &mut Writer, block: BlockId, end: BlockId, is_inside: &Operand) {
        let warp_hubs = self.hubs.iter().filter(|hub| !is_barrier(hub)).count() as u32;
        if warp_hubs == 0 {
            return w.fill(block, Terminator::Jump(end));
        }
        let force = w.label();
        w.copy(&self.forced, &word(0));
        let waiting = self.waiting(w);
        let index = w.word("sub.u32", &[&waiting, &word(1)]);
        let is_at_warp_hub = w.test("setp.lt.u32", &[&index, &word(warp_hubs)]);
        let is_idle = w.test("setp.eq.u32", &[&waiting, &word(0)]);
        let is_free = w.test("and.pred", &[is_inside, &is_idle]);
        let [any_is_held, any_is_free] = [is_at_warp_hub, is_free].map(|holds| w.test("vote.any.pred", &[&holds]));
        let is_stuck = w.test("and.pred", &[&any_is_held, &negated(&any_is_free)]);
        w.fill(block, branch(&is_stuck, [force, end]));

        let first = w.word("redux.sync.min.u32", &[&index, &word(u32::MAX)]);
        let number = w.word("add.u32", &[&first, &word(1)]);
        w.copy(&self.forced, &number);
        w.fill(force, Terminator::Jump(end));
    }
}

/// Whether all the `present` lanes that a meeting needs are running it now.
pub fn is_complete_here(w: &mut Writer, meeting: &Instruction, present: &Operand) -> Operand {
    let mask = mask(meeting);
    let peers = if mask.immediate().is_some() { w.word("activemask.b32", &[]) } else { with_same(w, &mask) };
    lacks_none(w, &mask, present, &peers)
}

/// One instruction for all, with a new register for each operand in which they differ.
fn generalise(w: &mut Writer, originals: &[Instruction]) -> Instruction {
    let mut shared = originals[0].clone();
    for (index, input) in shared.inputs.iter_mut().enumerate() {
        if originals.iter().any(|one| one.inputs[index] != *input) {
            *input = w.fresh(input.ty);
        }
    }
    for (index, output) in shared.outputs.iter_mut().enumerate() {
        if originals.iter().any(|one| one.outputs[index] != *output) {
            *output = w.fresh(output.ty);
        }
    }
    shared
}

fn negated(predicate: &Operand) -> Operand {
    Operand { negated: true, ..predicate.clone() }
}

fn ballot(w: &mut Writer, predicate: &Operand) -> Operand {
    w.word("vote.ballot.b32", &[predicate])
}

fn wave_any(w: &mut Writer, predicate: &Operand) -> Operand {
    w.value(Type::Pred, isa::internal(Op::WaveAny), &[predicate])
}

/// The active lanes that have the same value.
fn with_same(w: &mut Writer, value: &Operand) -> Operand {
    w.word("match.any.sync.b32", &[value, &word(u32::MAX)])
}

fn lacks_none(w: &mut Writer, mask: &Operand, present: &Operand, peers: &Operand) -> Operand {
    let needed = w.word("and.b32", &[mask, present]);
    let others = w.word("not.b32", &[peers]);
    let missing = w.word("and.b32", &[&needed, &others]);
    w.test("setp.eq.u32", &[&missing, &word(0)])
}
