//! Makes one instruction of two, by moving one to the other past those that it does not depend on.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::ir::Instruction;

/// How many instructions the first may move down,
const MAX_DISTANCE: usize = 64;
/// and how many the second may move up.
const MAX_RISE: usize = 512;
/// How many instructions may follow it up.
const MAX_FOLLOWERS: usize = 24;

/// Moves the first down. `join` gives the one instruction for two, if there is one. It is asked only of a first one that `may_pair`.
pub fn pair_up(
    instructions: &mut Vec<Instruction>,
    may_pair: impl Fn(&Instruction) -> bool,
    join: impl Fn(&Instruction, &Instruction) -> Option<Instruction>,
) {
    let mut is_moved = vec![false; instructions.len()];
    for index in 0..instructions.len() {
        if may_pair(&instructions[index])
            && let Some((distance, pair)) = find_partner(&instructions[index..], &join)
        {
            instructions[index + distance] = pair;
            is_moved[index] = true;
        }
    }
    let mut is_moved = is_moved.into_iter();
    instructions.retain(|_| is_moved.next() == Some(false));
}

/// How far on there is an instruction that the first can join, and the two as one.
fn find_partner(
    instructions: &[Instruction],
    join: impl Fn(&Instruction, &Instruction) -> Option<Instruction>,
) -> Option<(usize, Instruction)> {
    let first = &instructions[0];
    for (distance, other) in instructions.iter().enumerate().take(MAX_DISTANCE).skip(1) {
        if other.reads().chain(other.writes()).any(|register| first.writes().any(|own| own == register)) {
            return None;
        }
        if let Some(pair) = join(first, other) {
            return Some((distance, pair));
        }
        if other.writes().any(|register| first.reads().any(|own| own == register)) {
            return None;
        }
    }
    None
}

/// Moves the second up, with the arithmetic and the loads that feed it. That serves where the first one's result is used
/// before the second comes. What uses the second's result follows it, so that the result need not wait in registers.
pub fn pair_early(
    instructions: &mut Vec<Instruction>,
    may_pair: impl Fn(&Instruction) -> bool,
    join: impl Fn(&Instruction, &Instruction) -> Option<Instruction>,
) {
    let mut rest: VecDeque<_> = std::mem::take(instructions).into();
    while let Some(first) = rest.front() {
        let reach = if may_pair(first) { MAX_RISE } else { 0 };
        let pair = (1..rest.len().min(reach)).find_map(|distance| Some((distance, join(first, &rest[distance])?)));
        let Some((second, pair)) =
            pair.and_then(|(distance, pair)| Some((lift(&mut rest, distance, instructions)?, pair)))
        else {
            instructions.extend(rest.pop_front());
            continue;
        };
        rest.pop_front();
        instructions.push(pair);
        let mut waiting: VecDeque<_> = second.writes().collect();
        for _ in 0..MAX_FOLLOWERS {
            let Some(register) = waiting.pop_front() else { break };
            let reader = rest.iter().take(MAX_RISE).position(|one| one.reads().any(|read| read == register));
            let reader = reader.filter(|place| rest[*place].form.op.is_arithmetic());
            if let Some(follower) = reader.and_then(|place| lift(&mut rest, place, instructions)) {
                waiting.extend(follower.writes());
                instructions.push(follower);
            }
        }
    }
}

/// Takes an instruction out of `rest`, if it can go before all the others. Those that must go before it move to `done`.
fn lift(rest: &mut VecDeque<Instruction>, place: usize, done: &mut Vec<Instruction>) -> Option<Instruction> {
    let lifted = &rest[place];
    let (mut read, mut written): (FxHashSet<_>, FxHashSet<_>) = (lifted.reads().collect(), lifted.writes().collect());
    let (mut feeders, mut loads) = (Vec::new(), false);
    for (index, one) in rest.range(..place).enumerate().rev() {
        let must_go_first = one.writes().any(|register| read.contains(&register) || written.contains(&register))
            || one.reads().any(|register| written.contains(&register));
        if !must_go_first {
            (!loads || one.form.only_reads()).then_some(())?;
            continue;
        }
        (one.form.op.is_arithmetic() || one.form.is_plain_load()).then_some(())?;
        loads |= one.form.is_plain_load();
        read.extend(one.reads());
        written.extend(one.writes());
        feeders.push(index);
    }
    let lifted = rest.remove(place);
    let feeders: Vec<_> = feeders.into_iter().filter_map(|index| rest.remove(index)).collect();
    done.extend(feeders.into_iter().rev());
    lifted
}
