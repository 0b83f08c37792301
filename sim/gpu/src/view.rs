//! One thread's cache of the address space.

use std::sync::Arc;

use parking_lot::RwLockReadGuard;

use crate::code::Code;
use crate::{AddressSpace, Allocation};

const CACHED_ALLOCATIONS: usize = 8;

/// What it finds may be used only while it is pinned.
pub struct View<'space> {
    pub space: &'space AddressSpace,
    /// The GPU whose rights apply.
    pub device: usize,
    /// The address space's count of removals when the cache was filled.
    removals: u64,
    recent: Vec<Allocation>,
    last_victim: usize,
    code: Option<Arc<Code>>,
}

impl<'space> View<'space> {
    pub fn new(space: &'space AddressSpace, device: usize) -> Self {
        Self { space, device, removals: 0, recent: Vec::with_capacity(CACHED_ALLOCATIONS), last_victim: 0, code: None }
    }

    /// Holds off removals, and forgets what earlier ones may have taken.
    pub fn pin(&mut self) -> RwLockReadGuard<'space, u64> {
        let removals = self.space.pin();
        if *removals != self.removals {
            self.removals = *removals;
            self.recent.clear();
            self.code = None;
        }
        removals
    }

    /// The allocation whose mapped range holds `address`.
    #[inline(always)]
    pub fn find(&mut self, address: u64) -> Option<&Allocation> {
        let holds = |allocation: &Allocation| address.wrapping_sub(allocation.base) < allocation.mapped_size;
        let position = match self.recent.iter().position(holds) {
            Some(position) => position,
            None => self.fetch(address)?,
        };
        Some(&self.recent[position])
    }

    /// Returns the position in the cache.
    #[cold]
    fn fetch(&mut self, address: u64) -> Option<usize> {
        let found = self.space.find(address)?.for_device(self.device)?;
        if self.recent.len() < CACHED_ALLOCATIONS {
            self.recent.push(found);
            return Some(self.recent.len() - 1);
        }
        self.last_victim = (self.last_victim + 1) % CACHED_ALLOCATIONS;
        self.recent[self.last_victim] = found;
        Some(self.last_victim)
    }

    /// The code at `pc`. Handing it back to [`Self::keep_code`] saves the next search.
    #[inline(always)]
    pub fn take_code(&mut self, pc: u64) -> Option<Arc<Code>> {
        self.code.take().filter(|code| code.holds(pc)).or_else(|| self.space.code_at(pc))
    }

    #[inline(always)]
    pub fn keep_code(&mut self, code: Arc<Code>) {
        self.code = Some(code);
    }
}
