//! Arithmetic in another floating-point mode than the kernel's, on AMD's GPUs.
//!
//! LLVM's own ways to change the mode are miscompiled, so one piece of assembly sets it, works and resets it.

use super::Arithmetic;
use crate::ir::Rounding;
use crate::llvm::{Builder, Val, list};
use crate::processor::Features;

/// To a field of four bits in the mode register, of which the lower two are for `f32`.
pub struct Change {
    instruction: &'static str,
    first_bit: u32,
    during: u32,
    after: u32,
}

impl Change {
    pub const KEEP_SUBNORMALS: Self = Self { instruction: "s_denorm_mode", first_bit: 4, during: 15, after: 12 };

    pub fn rounding(rounding: Rounding) -> Self {
        let during = match rounding {
            Rounding::Nearest => 0,
            Rounding::Up => 5,
            Rounding::Down => 10,
            Rounding::Zero => 15,
        };
        Self { instruction: "s_round_mode", first_bit: 0, during, after: 0 }
    }

    fn assembly(&self, features: &Features, value: u32) -> String {
        match features.has_round_mode_instruction {
            false => format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, {}, 4), {value}\\0As_nop 1", self.first_bit),
            true => format!("{} {value}", self.instruction),
        }
    }
}

pub fn compute(b: &Builder, features: &Features, operation: Arithmetic, changes: &[Change], operands: &[Val]) -> Val {
    let ty = operands[0].ty;
    let registers = list((0..=operands.len()).map(|index| format!("${index}")));
    // LLVM sees no hazards inside assembly.
    let mut lines = Vec::from_iter(features.has_transcendental_hazard.then(|| "s_waitcnt_depctr 0xfff".to_owned()));
    lines.extend(changes.iter().map(|change| change.assembly(features, change.during)));
    lines.push(format!("v_{}_{} {registers}", operation.name(), ty.suffix()));
    lines.extend(changes.iter().map(|change| change.assembly(features, change.after)));
    let (assembly, constraints) = (lines.join("\\0A"), ",v".repeat(operands.len()));
    b.value(
        ty,
        format_args!(
            "call {ty} asm \"{assembly}\", \"=v{constraints}\"({}) nounwind willreturn memory(none)",
            list(operands)
        ),
    )
}
