//! The state of one wave.

use crate::registers::Registers;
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
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    Runnable,
    AtBarrier,
    #[default]
    Ended,
}

/// Notices when a wave spins: it reads the same value from the same place again, in a way that
/// bypasses the caches.
#[derive(Default)]
pub struct Polls {
    fingerprints: [u64; 4],
    next: usize,
    has_repeated: bool,
}

impl Polls {
    pub fn record(&mut self, pc: u64, address: u64, value: u32) {
        let fingerprint = pc.rotate_left(48) ^ address ^ u64::from(value).rotate_left(24);
        if self.fingerprints.contains(&fingerprint) {
            self.has_repeated = true;
        } else {
            self.fingerprints[self.next] = fingerprint;
            self.next = (self.next + 1) % self.fingerprints.len();
        }
    }

    /// Whether a poll was in vain since the last call.
    #[inline(always)]
    pub fn take_repeat(&mut self) -> bool {
        std::mem::take(&mut self.has_repeated)
    }
}
