//! Follows the masks that a warp has made of its own active lanes. Those lanes are together until a branch parts them.

use std::sync::Arc;

use crate::analysis::definition_counts;
use crate::analysis::meetings::{Meeting, mask};
use crate::ir::{BlockId, Function, Instruction, Mod, Op, Operand};

/// For each register that holds only lanes that were active at some `activemask`, the block of that instruction.
pub struct Births(Vec<Option<BlockId>>);

impl Births {
    /// The blocks must be in reverse postorder.
    pub fn of(function: &Function) -> Self {
        let (definitions, mut births) = (definition_counts(function), Self(vec![None; function.registers.len()]));
        for block in function.block_ids() {
            for one in &function.blocks[block].instructions {
                let birth = match one.form.op {
                    Op::Activemask => Some(block),
                    Op::Mov | Op::And => one.inputs.iter().find_map(|input| births.of_operand(input)),
                    Op::MatchAny => births.of_operand(&one.inputs[1]),
                    Op::Vote if one.form.has(Mod::Ballot) => one.inputs.get(1).and_then(|it| births.of_operand(it)),
                    _ => None,
                };
                if let Some(result) = one.outputs.first().and_then(Operand::register).filter(|it| definitions[*it] == 1)
                {
                    births.0[result] = birth;
                }
            }
        }
        births
    }

    fn of_operand(&self, operand: &Operand) -> Option<BlockId> {
        self.0[operand.register()?]
    }

    pub fn of_meeting(&self, meeting: &Instruction) -> Option<BlockId> {
        self.of_operand(&mask(meeting))
    }
}

/// Takes `.sync` from the instructions whose mask was born in their own block.
pub fn drop_needless_meetings(function: &mut Function) {
    if !function.instructions().any(|one| one.form.op == Op::Activemask) {
        return;
    }
    let births = Births::of(function);
    for block in function.block_ids() {
        for one in &mut function.blocks[block].instructions {
            if Meeting::of(one) == Some(Meeting::Masked) && births.of_meeting(one) == Some(block) {
                Arc::make_mut(&mut one.form).modifiers.retain(|modifier| *modifier != Mod::Sync);
            }
        }
    }
}
