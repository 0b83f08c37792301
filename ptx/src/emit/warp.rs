//! Operations across the lanes of a warp. Where lanes run in step, a member mask only selects among the active ones.

use super::Emitter;
use crate::analysis::meetings::{Meeting, mask};
use crate::ir::{Instruction, Mod};
use crate::llvm::{I1, I32, I64, IntoVal, Val};

/// The lanes that PTX has meet at an instruction.
pub fn named_members(e: &Emitter, i: &Instruction) -> Option<Val> {
    Meeting::of(i).map(|_| e.read(&mask(i)))
}

pub fn active(e: &Emitter) -> Val {
    e.target.ballot(e, true.of(I1))
}

/// The active lanes among those that an input names. Without `.sync` there is no such input.
fn members(e: &Emitter, i: &Instruction, index: usize) -> Val {
    e.optional(i, index).map_or_else(|| active(e), |mask| e.and(active(e), mask))
}

fn lowest(e: &Emitter, lanes: Val) -> Val {
    e.and(e.intrinsic("cttz", &[lanes, false.of(I1)]), 31)
}

/// A value of 32 or 64 bits from another lane.
pub fn read_lane(e: &Emitter, value: Val, lane: Val) -> Val {
    e.join(&e.split(value, 32).into_iter().map(|word| e.target.shuffle(e, word, lane)).collect::<Vec<_>>())
}

pub fn shuffle(e: &Emitter, i: &Instruction) {
    let [value, operand, control] = e.inputs(i);
    let mode = i.form.which(&[Mod::Up, Mod::Down, Mod::Bfly]);
    if let (Some(Mod::Bfly), Some(mask), Some(control)) = (mode, operand.constant(), control.constant())
        && control & 31 == 31
        && mask & control >> 8 & 31 == 0
    {
        e.write(&i.outputs[0], e.target.shuffle_xor(e, value, mask as u32 & 31));
        return e.write(&i.outputs[1], true.of(I1));
    }
    if let (None, Some(lane), Some(31)) = (mode, operand.constant(), control.constant()) {
        e.write(&i.outputs[0], e.target.broadcast(e, value, lane as u32 & 31));
        return e.write(&i.outputs[1], true.of(I1));
    }
    let (lane, operand, segment_mask) = (e.lane(), e.and(operand, 31), e.and(e.lshr(control, 8), 31));
    let in_segment = |index| e.or(e.and(lane, segment_mask), e.and(e.and(index, 31), e.not(segment_mask)));
    let source = match mode {
        Some(Mod::Up) => e.sub(lane, operand),
        Some(Mod::Down) => e.add(lane, operand),
        Some(_) => e.xor(lane, operand),
        None => in_segment(operand),
    };
    let is_valid =
        if mode == Some(Mod::Up) { e.sge(source, in_segment(control)) } else { e.ule(source, in_segment(control)) };
    e.write(&i.outputs[0], e.target.shuffle(e, value, e.select(is_valid, source, lane)));
    e.write(&i.outputs[1], is_valid);
}

pub fn vote(e: &Emitter, i: &Instruction) -> Val {
    let [predicate] = e.inputs(i);
    let mask = e.optional(i, 1).unwrap_or((-1).of(I32));
    let ballot = |predicate| e.and(e.target.ballot(e, predicate), mask);
    let nobody = |predicate| e.eq(ballot(predicate), 0);
    match i.form.which(&[Mod::All, Mod::Any, Mod::Uni]) {
        Some(Mod::All) => nobody(e.not(predicate)),
        Some(Mod::Any) => e.not(nobody(predicate)),
        Some(_) => e.or(nobody(predicate), nobody(e.not(predicate))),
        None => ballot(predicate),
    }
}

pub fn match_any(e: &Emitter, i: &Instruction) -> Val {
    let [value, mask] = e.inputs(i);
    e.routine("match_any", &[e.unsigned(value, I64), mask])[0]
}

pub fn match_all(e: &Emitter, i: &Instruction) {
    let ([value], members) = (e.inputs(i), members(e, i, 1));
    let differs = e.ne(value, read_lane(e, value, lowest(e, members)));
    let all_agree = e.eq(e.and(e.target.ballot(e, differs), members), 0);
    e.write(&i.outputs[0], e.select(all_agree, members, 0));
    e.write(&i.outputs[1], all_agree);
}

/// `redux`: a butterfly if the whole warp takes part, and otherwise a walk over the members.
pub fn reduce(e: &Emitter, i: &Instruction) -> Val {
    let ([value], members) = (e.inputs(i), members(e, i, 1));
    let operation = i.form.which(&[Mod::Add, Mod::Min, Mod::Max, Mod::And, Mod::Or, Mod::Xor]).unwrap_or(Mod::Add);
    let combine = |a, b| match operation {
        Mod::Min => e.min(a, b, i.form.ty().is_signed()),
        Mod::Max => e.max(a, b, i.form.ty().is_signed()),
        _ => e.binary(&operation.to_string(), a, b),
    };
    let butterfly =
        || [1, 2, 4, 8, 16].into_iter().fold(value, |total, mask| combine(total, e.target.shuffle_xor(e, total, mask)));
    // Every lane takes all 32 steps, so that none has left when another reads it.
    let walk = || {
        let others = e.and(members, e.not(e.shl(1, e.lane())));
        e.count(32, e.module.metadata.rolled_loop(), vec![value], |lane, total| {
            let is_other = e.ne(e.and(e.lshr(others, lane), 1), 0);
            vec![e.select(is_other, combine(total[0], e.target.shuffle(e, value, lane)), total[0])]
        })[0]
    };
    e.choose(e.eq(members, -1), butterfly, walk)
}

/// Measured: the lowest lane is elected.
pub fn elect(e: &Emitter, i: &Instruction) {
    let leader = lowest(e, members(e, i, 0));
    e.write(&i.outputs[0], leader);
    e.write(&i.outputs[1], e.eq(leader, e.lane()));
}
