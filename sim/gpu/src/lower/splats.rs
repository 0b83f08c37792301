//! The rows that hold scalars for vector instructions. Within a block, a row serves again until its scalar changes.

use isa::registers::{EXEC, SCC, TEMPORARY_ROWS, ZERO};

use super::{Lowering, OtherStep, Splat, Step};

/// More than any one instruction needs.
const COUNT: usize = 16;
pub const FIRST_SPLAT_ROW: u16 = (TEMPORARY_ROWS - COUNT) as u16;

/// The rows that are filled, least recently used first, each with the number of steps up to which it is known to be current.
#[derive(Default)]
pub struct Splats(Vec<(Splat, usize)>);

impl Lowering {
    /// A row that holds a scalar slot ORed with a constant.
    pub(super) fn splat(&mut self, slot: u8, constant: u32) -> u16 {
        let (held, steps) = (&mut self.splats.0, &self.block.steps);
        let found = held.iter().position(|(splat, _)| (splat.slot, splat.constant) == (slot, constant));
        let (row, is_current) = match found.map(|position| held.remove(position)) {
            Some((splat, since)) => {
                (splat.row, slot == ZERO || !steps[since..].iter().any(|step| step.may_write(slot)))
            }
            None if held.len() == COUNT => (held.remove(0).0.row, false),
            None => (FIRST_SPLAT_ROW as u8 + held.len() as u8, false),
        };
        let splat = Splat { row, slot, constant };
        if !is_current {
            self.block.steps.push(Step::Splat(splat));
        }
        // The next step takes the place of a splat just before it.
        let steps = &self.block.steps;
        let is_after_splat = matches!(steps.last(), Some(Step::Splat(_)));
        self.splats.0.push((splat, steps.len() - usize::from(is_after_splat)));
        row.into()
    }
}

impl Step {
    fn may_write(&self, slot: u8) -> bool {
        match self {
            Self::Lanes { call, .. } => call.flags == slot,
            Self::Scalar { call, .. } => [call.output.low, call.output.high, SCC, EXEC, EXEC + 1].contains(&slot),
            Self::ReadLane { slot: written, .. } => *written == slot,
            Self::ScalarLoad(load) => (load.target..load.target + load.data.bytes.div_ceil(4)).contains(&slot),
            Self::Other(step) => !matches!(**step, OtherStep::Memory(_)),
            Self::Access(_) | Self::Splat(_) | Self::Gather(_) | Self::Matrix(_) => false,
            Self::WriteLane { .. } | Self::PermuteRows(_) | Self::Pull(_) => false,
        }
    }
}
