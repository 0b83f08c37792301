//! The state of one wave.

use isa::registers::Registers;

use crate::hazards::Scoreboard;
use crate::storage::Scratch;

#[derive(Default)]
pub struct Wave {
    pub registers: Registers,
    pub pc: u64,
    /// The last instruction that ran, which a bad jump is blamed on.
    pub last_pc: u64,
    /// Its position in the workgroup.
    pub index: usize,
    pub scratch: Scratch,
    pub polls: Polls,
    pub state: State,
    /// Whether it has announced itself at a barrier that it has not yet waited for.
    pub has_signaled: bool,
    pub has_priority: bool,
    /// Present if hazards are checked.
    pub scoreboard: Option<Box<Scoreboard>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    Runnable,
    AtBarrier,
    #[default]
    Ended,
}

/// Notices when a wave spins: past the caches, it keeps reading the same values from the same places.
#[derive(Default)]
pub struct Polls {
    fingerprints: [u64; 4],
    next: usize,
    /// Polls since one saw something new. A loop that works may well reread a few values.
    in_vain: u32,
}

impl Polls {
    const PATIENCE: u32 = 8;

    pub fn record(&mut self, pc: u64, address: u64, value: u32) {
        let fingerprint = pc.rotate_left(48) ^ address ^ u64::from(value).rotate_left(24);
        if self.fingerprints.contains(&fingerprint) {
            self.in_vain += 1;
        } else {
            self.fingerprints[self.next] = fingerprint;
            (self.next, self.in_vain) = ((self.next + 1) % self.fingerprints.len(), 0);
        }
    }

    /// Whether the wave spins. It takes another poll in vain before this says so again.
    #[inline(always)]
    pub fn take_verdict(&mut self) -> bool {
        let is_spinning = self.in_vain >= Self::PATIENCE;
        if is_spinning {
            self.in_vain = Self::PATIENCE - 1;
        }
        is_spinning
    }
}
