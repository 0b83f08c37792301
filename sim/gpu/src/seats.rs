//! Which multiprocessor each resident workgroup is on. A multiprocessor is a compute unit on CDNA, and two on RDNA.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use isa::Machine;

/// Programs size their grids by it, so a small device keeps them quick.
pub const COMPUTE_UNITS: usize = 4;

/// How many workgroups each multiprocessor holds.
pub struct Seats(Vec<AtomicU32>);

impl Seats {
    pub fn new(machine: &Machine) -> Self {
        let count = if machine.is_cdna() { COMPUTE_UNITS } else { COMPUTE_UNITS / 2 };
        Self((0..count).map(|_| AtomicU32::new(0)).collect())
    }

    /// Takes the least loaded of those that have one of `compute_units`. Among equals, workgroups go round.
    pub fn take(&self, workgroup: u64, compute_units: Option<u32>) -> usize {
        let (count, units) = (self.0.len(), COMPUTE_UNITS / self.0.len());
        let is_allowed =
            |seat: &usize| compute_units.is_none_or(|mask| mask >> (units * seat) & ((1 << units) - 1) != 0);
        // The count is a power of two.
        let in_turn = (0..count).map(|step| (workgroup as usize + step) & (count - 1));
        let seat = in_turn.filter(is_allowed).min_by_key(|&seat| self.0[seat].load(Relaxed)).unwrap_or(0);
        self.0[seat].fetch_add(1, Relaxed);
        seat
    }

    pub fn leave(&self, seat: usize) {
        self.0[seat].fetch_sub(1, Relaxed);
    }
}
