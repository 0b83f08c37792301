//! The instructions at which threads wait for each other, and which of them can meet which.

use crate::ir::{Instruction, Mod, Op, Operand, Type, Value};

/// Who must come to an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    /// The lanes of the mask that is the last input, each at a like instruction with the same mask.
    Masked,
    /// All lanes of the warp, each at a like instruction.
    Warp,
    /// All lanes of the warp, at this very instruction. PTX does not let a branch part them before it.
    Aligned,
    /// All threads of the block, at the hardware's barrier.
    Block,
}

impl Meeting {
    pub fn of(instruction: &Instruction) -> Option<Self> {
        match instruction.form.op {
            Op::Barrier | Op::BarrierReduce => Some(Self::Block),
            Op::CountArrival => Some(Self::Warp),
            Op::Mma | Op::WmmaMma | Op::WmmaLoad | Op::WmmaStore | Op::Ldmatrix | Op::Stmatrix | Op::Movmatrix => {
                Some(Self::Aligned)
            }
            Op::Hint => None,
            _ => instruction.form.has(Mod::Sync).then_some(Self::Masked),
        }
    }
}

/// The lanes of the warp that a meeting needs.
pub fn mask(meeting: &Instruction) -> Operand {
    match meeting.inputs.last() {
        Some(mask) if Meeting::of(meeting) == Some(Meeting::Masked) => mask.clone(),
        _ => Operand::scalar(Type::B32, Value::Immediate(u32::MAX.into())),
    }
}

fn constant_mask(meeting: &Instruction) -> Option<u32> {
    mask(meeting).immediate().map(|mask| mask as u32)
}

/// Whether no lane passes the meeting before all the others of its warp have come, or have ended.
pub fn needs_whole_warp(meeting: &Instruction) -> bool {
    constant_mask(meeting) == Some(u32::MAX)
}

/// Whether two meetings do the same, so that one instruction can stand for both.
pub fn are_alike(first: &Instruction, second: &Instruction) -> bool {
    let has_all_of = |one: &Instruction, other: &Instruction| {
        other.form.modifiers.iter().all(|it| matches!(it, Mod::Cta | Mod::Aligned) || one.form.has(*it))
    };
    let kind = |one: &Instruction| (one.form.op, one.inputs.len(), Meeting::of(one));
    kind(first) == kind(second)
        && Meeting::of(first) != Some(Meeting::Aligned)
        && first.form.types == second.form.types
        && has_all_of(first, second)
        && has_all_of(second, first)
}

/// Whether lanes at the first may be waiting for lanes at the second.
pub fn may_meet(first: &Instruction, second: &Instruction) -> bool {
    are_alike(first, second) && constant_mask(first).zip(constant_mask(second)).is_none_or(|(a, b)| a == b)
}
