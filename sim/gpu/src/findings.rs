//! What the checks have found in one thread's share of a dispatch.

use std::mem::discriminant;

use crate::launch::Place;
use crate::{Fault, FaultKind};

#[derive(Default)]
pub struct Findings {
    pub found: Vec<Fault>,
    /// The workgroup that is running.
    pub place: Place,
}

impl Findings {
    pub fn report(&mut self, kind: FaultKind, pc: u64, item: usize) {
        self.add(self.place.fault(kind, pc, item));
    }

    /// Keeps one finding for each kind and instruction.
    pub fn add(&mut self, finding: Fault) {
        let key = |fault: &Fault| (fault.pc, discriminant(&fault.kind));
        if !self.found.iter().any(|known| key(known) == key(&finding)) {
            self.found.push(finding);
        }
    }
}
