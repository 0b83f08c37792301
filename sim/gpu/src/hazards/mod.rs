//! Finds where a wave goes on before hardware is ready. Results still come at once, so a hazard is only reported.

mod counters;
mod spacing;

use isa::Machine;
use isa::registers::{EXEC, FIRST_ACCUMULATOR, M0, VCC};

use self::counters::Counters;
use self::spacing::Spacing;
use crate::lower::effects::{Effects, FIRST_HARDWARE, FIRST_SCALAR, Register};
use crate::{FaultKind, Hazard};

/// What one wave has under way.
#[derive(Default)]
pub struct Scoreboard {
    counters: Counters,
    spacing: Spacing,
}

/// A hazard, and the address of the earlier instruction.
type Found = (Hazard, u64);

impl Scoreboard {
    /// Readies it for a new wave.
    pub fn reset(&mut self) {
        self.counters.reset();
        self.spacing.reset();
    }

    /// Takes in the next instruction.
    pub fn issue(&mut self, machine: &Machine, effects: &Effects) -> Option<FaultKind> {
        let (hazard, other_pc) =
            self.counters.issue(machine, effects).or(self.spacing.issue(machine.timing, effects))?;
        Some(FaultKind::Hazard { instruction: effects.name, hazard, other_pc })
    }
}

fn name_of(register: Register) -> String {
    match register {
        ..FIRST_ACCUMULATOR => format!("v{register}"),
        FIRST_ACCUMULATOR..FIRST_SCALAR => format!("a{}", register - FIRST_ACCUMULATOR),
        FIRST_HARDWARE.. => format!("hwreg({})", register - FIRST_HARDWARE),
        _ => match (register - FIRST_SCALAR) as u8 {
            M0 => "m0".into(),
            EXEC.. => "exec".into(),
            slot if slot & !1 == VCC => "vcc".into(),
            slot => format!("s{slot}"),
        },
    }
}
