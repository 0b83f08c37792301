//! The allocations that a thread's last copies used. Copies within them need neither the index nor its lock.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Backing, peek};
use crate::device::Device;
use crate::prelude::*;
use crate::thread;

/// Grows whenever something leaves the index, which ends all that the threads remember.
static EPOCH: AtomicU64 = AtomicU64::new(1);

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
}

/// Call it with the index locked for writing.
pub(super) fn forget() {
    EPOCH.fetch_add(1, Ordering::Relaxed);
}

/// Whether both ranges lie in ordinary allocations of the device, of which at most one is the host's memory.
#[inline(always)]
pub fn is_plain_copy(target: u64, source: u64, size: usize, device: &Device) -> bool {
    thread::with(
        #[inline(always)]
        |state| {
            let recent = &state.recent_allocations;
            match (holder(target, size, &recent.target), holder(source, size, &recent.source)) {
                (Some(to), Some(from)) => {
                    to.device == device.ordinal
                        && from.device == device.ordinal
                        && !(to.is_host_visible && from.is_host_visible)
                }
                _ => false,
            }
        },
    )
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
