//! Finds the work-items that go around a barrier.
//!
//! A work-item that has ended need not come to a barrier, and in machine code it looks like one that has skipped it.
//! What tells them apart is a store to global memory: by a lane that was inactive at a barrier, or by a wave that ends
//! with a store which the others reach only after the barrier.

use crate::FaultKind;
use crate::findings::Findings;

pub struct Attendance {
    waves: Vec<Wave>,
    /// The barrier that was reached last.
    barrier_pc: u64,
    /// The last stores of the waves that ended instead of coming to a barrier.
    bypasses: Vec<Bypass>,
}

#[derive(Clone, Default)]
struct Wave {
    /// The lanes that were inactive at a barrier.
    absent: u64,
    /// Its last store since it came to a barrier, and the work-item that made it.
    last_store: Option<(u64, usize)>,
}

struct Bypass {
    store_pc: u64,
    item: usize,
    barrier_pc: u64,
}

impl Attendance {
    pub fn new(waves: usize) -> Self {
        Self { waves: vec![Wave::default(); waves], barrier_pc: 0, bypasses: Vec::new() }
    }

    pub fn arrive(&mut self, wave: usize, pc: u64, active: u64) {
        self.waves[wave] = Wave { absent: !active, last_store: None };
        self.barrier_pc = pc;
    }

    /// All waves have arrived or ended.
    pub fn release(&mut self) {
        let ended = self.waves.iter_mut().filter_map(|wave| wave.last_store.take());
        self.bypasses.extend(ended.map(|(store_pc, item)| Bypass { store_pc, item, barrier_pc: self.barrier_pc }));
    }

    pub fn store(&mut self, wave: usize, lane: usize, item: usize, pc: u64, findings: &mut Findings) {
        if self.waves[wave].absent >> lane & 1 != 0 {
            findings.report(FaultKind::MissedBarrier { other_pc: self.barrier_pc }, pc, item);
        }
        if let Some(bypass) = self.bypasses.iter().find(|bypass| bypass.store_pc == pc) {
            findings.report(FaultKind::MissedBarrier { other_pc: bypass.barrier_pc }, pc, bypass.item);
        }
        self.waves[wave].last_store = Some((pc, item));
    }
}
