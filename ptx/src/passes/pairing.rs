//! Makes one instruction of two, by moving the first down to the second past those that it does not depend on.

use crate::ir::Instruction;

/// How many instructions apart the two may be.
const MAX_DISTANCE: usize = 64;

/// `join` gives the one instruction for two, if there is one. It is asked only of a first one that `may_pair`.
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
