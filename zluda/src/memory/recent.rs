//! The allocations that a thread's last copies used. Copies within them need neither the index nor its lock.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Backing, peek};
use crate::device::Device;
use crate::prelude::*;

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

const NOTHING: Known = Known { epoch: 0, start: 0, end: 0, device: 0, is_host_visible: false };

thread_local! {
    /// The last target, and the last source.
    static RECENT: [Cell<Known>; 2] = const { [const { Cell::new(NOTHING) }; 2] };
}

/// Call it with the index locked for writing.
pub(super) fn forget() {
    EPOCH.fetch_add(1, Ordering::Relaxed);
}

/// Whether both ranges lie in ordinary allocations of the device, of which at most one is the host's memory.
#[inline]
pub fn is_plain_copy(addresses: [u64; 2], size: usize, device: &Device) -> bool {
    RECENT.with(|recent| {
        let side = |side: usize| {
            let known = around(addresses[side], &recent[side])?;
            let fits = (1..=known.end - addresses[side]).contains(&(size as u64));
            (fits && known.device == device.ordinal).then_some(known.is_host_visible)
        };
        side(0).zip(side(1)).is_some_and(|on_host| on_host != (true, true))
    })
}

#[inline]
fn around(address: u64, last: &Cell<Known>) -> Option<Known> {
    let known = last.get();
    if known.epoch == EPOCH.load(Ordering::Relaxed) && (known.start..known.end).contains(&address) {
        return Some(known);
    }
    look_up(address).inspect(|found| last.set(*found))
}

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
