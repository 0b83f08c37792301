//! The allocations that a thread's last copies used. Copies within them need neither the index nor its lock.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use super::allocation::Backing;
use super::index::{EPOCH, peek};
use crate::gpu::Gpu;
use crate::prelude::*;

/// An allocation that is not a mapping of virtual memory.
#[derive(Clone, Copy)]
struct Known {
    epoch: u64,
    start: u64,
    end: u64,
    device: CUdevice,
    is_host_visible: bool,
}

/// Those of one thread.
pub struct RecentAllocations {
    target: Cell<Known>,
    source: Cell<Known>,
}

impl RecentAllocations {
    pub const fn new() -> Self {
        let nothing = Known { epoch: 0, start: 0, end: 0, device: 0, is_host_visible: false };
        Self { target: Cell::new(nothing), source: Cell::new(nothing) }
    }

    /// Whether both ranges lie in ordinary allocations of the device, of which at most one is the host's memory.
    #[inline(always)]
    pub fn is_plain_copy(&self, target: u64, source: u64, size: usize, device: &Gpu) -> bool {
        match (holder(target, size, &self.target), holder(source, size, &self.source)) {
            (Some(to), Some(from)) => {
                to.device == device.ordinal
                    && from.device == device.ordinal
                    && !(to.is_host_visible && from.is_host_visible)
            }
            _ => false,
        }
    }
}

/// The allocation that holds all of a range that is not empty.
#[inline(always)]
fn holder(address: u64, size: usize, last: &Cell<Known>) -> Option<Known> {
    let mut known = last.get();
    if known.epoch != EPOCH.load(Ordering::Relaxed) || !(known.start..known.end).contains(&address) {
        known = look_up(address)?;
        last.set(known);
    }
    (1..=known.end - address).contains(&(size as u64)).then_some(known)
}

#[cold]
fn look_up(address: u64) -> Option<Known> {
    peek(address, |allocation| {
        let known = Known {
            epoch: EPOCH.load(Ordering::Relaxed),
            start: allocation.address,
            end: allocation.end(),
            device: allocation.device.ordinal,
            is_host_visible: allocation.is_host_visible(),
        };
        (!matches!(allocation.backing, Backing::Mapped(_))).then_some(known)
    })?
}
