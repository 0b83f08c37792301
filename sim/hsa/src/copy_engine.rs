//! Copies that HIP gives to the GPU's DMA engines rather than to a kernel.

use crate::backlog::{Backlog, Task};
use crate::clock;
use crate::ids::Agent;
use crate::memory::Memory;
use crate::report::Reporter;
use crate::signal::Signal;
use crate::status::Result;

/// Below this, handing a copy to another thread costs more than doing it.
const IMMEDIATE_LIMIT: u64 = 64 << 10;

/// One side of a copy: its first byte, and the bytes from row to row and from slice to slice.
#[derive(Clone, Copy)]
pub struct Side {
    pub start: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Side {
    pub fn linear(start: u64) -> Side {
        Side { start, row_pitch: 0, slice_pitch: 0 }
    }

    /// The address of `[byte, row, slice]`.
    pub fn at(self, [x, y, z]: [u64; 3]) -> u64 {
        self.start
            .wrapping_add(x)
            .wrapping_add(y.wrapping_mul(self.row_pitch))
            .wrapping_add(z.wrapping_mul(self.slice_pitch))
    }
}

pub struct Transfer {
    pub memory: &'static Memory,
    pub reporter: &'static Reporter,
    pub agent: Agent,
    pub to: Side,
    pub from: Side,
    /// Bytes, rows and slices.
    pub extent: [u64; 3],
    /// Each must reach 0 first.
    pub dependencies: Vec<&'static Signal>,
    pub completion: &'static Signal,
}

impl Transfer {
    /// Does not wait for the dependencies.
    pub fn submit(mut self, engine: &'static Backlog<Transfer>) -> Result {
        let size = self.extent.into_iter().fold(1, u64::saturating_mul);
        if size <= IMMEDIATE_LIMIT && self.blocker().is_none() {
            self.run();
            return Ok(());
        }
        engine.push(self)
    }
}

impl Task for Transfer {
    fn blocker(&mut self) -> Option<&'static Signal> {
        // HIP reuses a signal once it has reached 0.
        self.dependencies.retain(|signal| signal.load() != 0);
        self.dependencies.first().copied()
    }

    fn run(self) -> Option<Self> {
        if self.reporter.is_evicted(self.agent) {
            return None;
        }
        let start_time = clock::timestamp();
        let [width, height, depth] = self.extent;
        let mut rows = (0..depth).flat_map(|z| (0..height).map(move |y| [0, y, z]));
        if let Err(address) = rows.try_for_each(|row| self.memory.copy(self.to.at(row), self.from.at(row), width)) {
            self.reporter.copy_fault(self.agent, address);
        }
        if !self.reporter.is_evicted(self.agent) {
            self.completion.complete(start_time);
        }
        None
    }
}
