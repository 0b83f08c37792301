//! One thread's cache of the address space.

use std::sync::Arc;

use parking_lot::RwLockReadGuard;

use crate::code::Code;
use crate::{AddressSpace, Allocation};

const CACHED_ALLOCATIONS: usize = 64;
const HINTS: usize = 256;

/// What it finds may be used only while it is pinned.
pub struct View<'space> {
    pub space: &'space AddressSpace,
    /// The GPU whose rights apply.
    pub device: usize,
    /// The address space's count of removals when the cache was filled.
    removals: u64,
    recent: Vec<Allocation>,
    /// For some instructions, the position in `recent` that served them last.
    hints: [u8; HINTS],
    last_victim: usize,
    code: Option<Arc<Code>>,
}

impl<'space> View<'space> {
    pub fn new(space: &'space AddressSpace, device: usize) -> Self {
        Self {
            space,
            device,
            removals: 0,
            recent: Vec::with_capacity(8),
            hints: [0; HINTS],
            last_victim: 0,
            code: None,
        }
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
        self.find_for(0, address)
    }

    /// The same, for a `site` that tends to stay with one allocation.
    #[inline(always)]
    pub fn find_for(&mut self, site: usize, address: u64) -> Option<&Allocation> {
        let mut position = usize::from(self.hints[site % HINTS]);
        if !self.recent.get(position).is_some_and(|allocation| allocation.maps(address, 1)) {
            position = self.search(address)?;
            self.hints[site % HINTS] = position as u8;
        }
        Some(&self.recent[position])
    }

    #[inline(never)]
    fn search(&mut self, address: u64) -> Option<usize> {
        self.recent.iter().position(|allocation| allocation.maps(address, 1)).or_else(|| self.fetch(address))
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
