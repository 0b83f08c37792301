//! Follows the counters of memory instructions, to find a register that is used before its load was waited for.

use isa::meaning::scalar::Counter;
use isa::{Family, Machine};

use super::{Found, name_of};
use crate::Hazard;
use crate::lower::effects::{Effects, REGISTERS, Register};

/// One for each counter but the combined one. Instructions are numbered within their queue, from 1.
const QUEUES: usize = 7;

pub struct Counters {
    issued: [u64; QUEUES],
    /// Up to this number, all are known to be complete.
    complete: [u64; QUEUES],
    loads: Vec<Load>,
}

/// The last load into a register.
#[derive(Clone, Copy, Default)]
struct Load {
    numbers: [u64; QUEUES],
    pc: u64,
}

impl Default for Counters {
    fn default() -> Self {
        Self { issued: [0; QUEUES], complete: [0; QUEUES], loads: vec![Load::default(); REGISTERS] }
    }
}

impl Counters {
    pub fn reset(&mut self) {
        self.complete = self.issued;
    }

    pub fn issue(&mut self, machine: &Machine, effects: &Effects) -> Option<Found> {
        effects.waits.iter().for_each(|&(counter, count)| self.wait(counter, count));
        // A later load of the same queue lands after an earlier one, unless it is a scalar load.
        let follows =
            |queue: usize| effects.counted_by.iter().any(|&own| own as usize == queue && own != Counter::Scalar);
        let mut reads = effects.reads.iter().flat_map(|(range, _)| range.clone());
        let found = reads.find_map(|register| self.pending(register, |_| false));
        let found = found
            .or_else(|| effects.writes.iter().cloned().flatten().find_map(|register| self.pending(register, follows)));

        for &counter in &effects.counted_by {
            self.issued[counter as usize] += 1;
            // A full counter holds the wave up until an instruction completes.
            self.wait(counter, if counter == Counter::Lds && machine.family() == Family::Gfx9 { 15 } else { 63 });
            for register in effects.writes.iter().cloned().flatten() {
                let load = &mut self.loads[usize::from(register)];
                (load.numbers[counter as usize], load.pc) = (self.issued[counter as usize], effects.pc);
            }
        }
        found
    }

    fn wait(&mut self, counter: Counter, count: u32) {
        match counter {
            Counter::LdsAndScalar => {
                [Counter::Lds, Counter::Scalar].into_iter().for_each(|part| self.wait(part, count))
            }
            // Scalar loads complete in any order.
            Counter::Scalar if count > 0 => self.wait(Counter::Reply, count),
            Counter::Scalar => {
                self.complete[counter as usize] = self.issued[counter as usize];
                self.wait(Counter::Reply, 0);
            }
            _ => {
                let queue = counter as usize;
                self.complete[queue] = self.complete[queue].max(self.issued[queue].saturating_sub(count.into()));
            }
        }
    }

    fn pending(&self, register: Register, is_harmless: impl Fn(usize) -> bool) -> Option<Found> {
        let load = &self.loads[usize::from(register)];
        let is_pending = (0..QUEUES).any(|queue| load.numbers[queue] > self.complete[queue] && !is_harmless(queue));
        is_pending.then(|| (Hazard::PendingLoad { register: name_of(register) }, load.pc))
    }
}
