//! Finds where threads wait for each other in ways that lanes in step cannot, and has `schedule` mend those places.
//!
//! Since Volta each thread has its own program counter. So a lane may spin until another of its warp writes, and lanes
//! may meet at a `.sync` instruction or a barrier from the two sides of a branch.

use rustc_hash::{FxHashMap, FxHashSet};

use super::barriers::is_barrier;
use super::calls::{self, Reaching};
use super::schedule::{self, Meeting};
use super::synthesize::{copy, instruction, register, word};
use super::{inline, simplify};
use crate::analysis::divergence::{Varies, forks};
use crate::analysis::spins::{Spin, is_poll, spins};
use crate::ir::{BlockId, Function, Instruction, Op, Position, Type, Value};
use crate::isa;

#[derive(Default)]
pub struct Waits {
    /// Whether any loop waits for another thread.
    pub any_spins: bool,
    /// Where lanes may wait for each other in vain, and why.
    pub unsafe_places: Vec<(Position, &'static str)>,
}

/// Inlining may leave some of the functions uncalled; they are removed.
pub fn make_safe(functions: &mut Vec<Function>, may_fault: bool, lanes_run_in_step: bool) -> Waits {
    inline_polls(functions);
    let polling = Reaching::instruction(functions, is_poll);
    let (with_barrier, with_meeting) = (
        Reaching::instruction(functions, is_barrier),
        Reaching::instruction(functions, |one| Meeting::of(one).is_some()),
    );
    let meeting = |one: &Instruction| match one {
        _ if with_barrier.is_called_by(one) => Some(Meeting::Block),
        _ if with_meeting.is_called_by(one) => Some(Meeting::Warp(None)),
        _ => Meeting::of(one),
    };
    let mut waits = Waits::default();
    for function in functions {
        let mut found = spins(function, |one| is_poll(one) || polling.is_called_by(one));
        waits.any_spins |= !found.is_empty()
            || function.instructions().any(|one| one.form.op == Op::Atom && one.form.ty() == Type::B128);
        if may_fault {
            found.iter().for_each(|spin| watch_for_faults(function, spin));
        }
        if !lanes_run_in_step {
            continue;
        }
        found.retain(|spin| spin.parts_lanes);
        if !function.is_kernel {
            let why = "this loop waits inside a function that could not be inlined; it hangs if it waits for what a lane of its own warp does after the call";
            waits.unsafe_places.extend(found.iter().map(|spin| (function.blocks[spin.latches[0]].position, why)));
        }
        let split = split_meetings(function);
        if !found.is_empty() || !split.is_empty() {
            schedule::schedule(function, &found, &split, meeting);
            simplify::simplify(function);
        }
    }
    waits
}

/// A fault ends one wave only, and those that wait for it must notice.
fn watch_for_faults(function: &mut Function, spin: &Spin) {
    let (rounds, position) =
        ([register(Type::B32, function.add_register(Type::B32))], function.blocks[spin.header].position);
    function.blocks[Function::ENTRY].instructions.push(copy(&rounds[0], &word(0), position));
    function.blocks[spin.header].instructions.push(instruction(isa::internal(Op::Watch), &rounds, &rounds, position));
}

/// Callees come first, so a chain of calls is inlined whole, and a recursive call is not inlined at all.
fn inline_polls(functions: &mut Vec<Function>) {
    let polling = Reaching::instruction(functions, is_poll);
    let mut done = FxHashMap::default();
    for index in calls::callers_first(functions).into_iter().rev() {
        if polling.contains(functions[index].id) && functions.len() > 1 {
            let mut function = functions[index].clone();
            inline::inline_calls(&mut function, |call| {
                done.get(&call.callee()?).map(|callee: &usize| &functions[*callee])
            });
            simplify::simplify(&mut function);
            done.insert(function.id, index);
            functions[index] = function;
        }
    }
    let called: FxHashSet<_> = calls::callers_first(functions).into_iter().map(|index| functions[index].id).collect();
    functions.retain(|function| called.contains(&function.id));
}

/// What an instruction has in common with those that it meets: its form and its member mask.
fn meeting_key(instruction: &Instruction) -> Option<(&str, Option<Value>)> {
    let mask = match Meeting::of(instruction)? {
        Meeting::Warp(mask) => Some(instruction.inputs[mask?].parts[0]),
        Meeting::Block => None,
    };
    Some((&instruction.form.mnemonic, mask))
}

/// The branches that part the lanes of a warp, with instructions on both sides that meet each other.
fn split_meetings(function: &Function) -> Vec<BlockId> {
    let can_meet = |one: &Instruction| meeting_key(one).is_some();
    if function.blocks.iter().filter(|block| block.instructions.iter().any(can_meet)).count() < 2 {
        return Vec::new();
    }
    let is_split = |sides: &[Vec<BlockId>]| {
        // A mask that a side works out for itself is no mask of the other side.
        let instructions = |block: &BlockId| &function.blocks[*block].instructions;
        let written: FxHashSet<_> =
            sides.iter().flatten().flat_map(instructions).flat_map(Instruction::writes).map(Value::Register).collect();
        let only_on = |side: &[BlockId], other: &[BlockId]| -> FxHashSet<_> {
            let own = side.iter().filter(|block| other.binary_search(block).is_err()).flat_map(instructions);
            own.filter_map(meeting_key).filter(|(_, mask)| mask.is_none_or(|mask| !written.contains(&mask))).collect()
        };
        sides.windows(2).any(|pair| !only_on(&pair[0], &pair[1]).is_disjoint(&only_on(&pair[1], &pair[0])))
    };
    let forks = forks(function, can_meet).unwrap_or_default();
    forks
        .into_iter()
        .filter(|fork| fork.varies > Varies::ByWarp && is_split(&fork.sides))
        .map(|fork| fork.block)
        .collect()
}

/// Whether two warps may be at different barriers of the whole block at one time.
pub fn barriers_may_diverge(functions: &[Function]) -> bool {
    let with_barrier = Reaching::instruction(functions, is_barrier);
    let is_meeting = |one: &Instruction| is_barrier(one) || with_barrier.is_called_by(one);
    functions.iter().filter(|function| with_barrier.contains(function.id)).any(|function| {
        let has_barrier = |block: &BlockId| function.blocks[*block].instructions.iter().any(is_meeting);
        forks(function, is_meeting)
            .is_none_or(|forks| forks.iter().flat_map(|fork| &fork.sides).flatten().any(has_barrier))
    })
}
