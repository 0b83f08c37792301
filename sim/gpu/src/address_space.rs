//! The live allocations that kernels may touch.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::code::Code;
use crate::{Access, Allocation, FaultKind, MemoryAccess, Rights};

/// How many removed allocations are remembered, to tell a use after free from a wild pointer.
const REMEMBERED_FREES: usize = 4096;

/// The allocations that kernels may touch. Several GPUs may share one address space.
#[derive(Default)]
pub struct AddressSpace {
    live: RwLock<BTreeMap<u64, Entry>>,
    freed: Mutex<VecDeque<Allocation>>,
    /// Counts removals and changes of rights. A thread holds it for reading while it runs waves, a moment at a time.
    removals: RwLock<u64>,
}

struct Entry {
    allocation: Allocation,
    code: Option<Arc<Code>>,
}

/// An allocation was refused because it overlaps this live one.
#[derive(Debug, thiserror::Error)]
#[error("the range overlaps the allocation of {} bytes at {:#x}", .0.size, .0.base)]
pub struct Overlap(pub Allocation);

impl AddressSpace {
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `allocation` visible to kernels, running ones included.
    ///
    /// # Safety
    /// The `mapped_size` bytes of its backing stay valid for its `access` until [`Self::remove`] has returned or
    /// no kernel can run any more.
    pub unsafe fn insert(&self, allocation: Allocation) -> Result<(), Overlap> {
        let mut live = self.live.write();
        let last = allocation.end() - 1;
        let below = live.range(..=last).next_back().map(|(_, entry)| entry.allocation);
        if let Some(other) = below.filter(|other| other.end() > allocation.base) {
            return Err(Overlap(other));
        }
        let is_code = allocation.access == Access::ReadExecute;
        let code = is_code.then(|| Arc::new(Code::new(&allocation)));
        live.insert(allocation.base, Entry { allocation, code });
        Ok(())
    }

    /// Removes the allocation that starts at `base`, with its decoded code. Once this returns, no
    /// kernel touches the memory: one that tries gets a fault. It does not wait for kernels to end.
    pub fn remove(&self, base: u64) -> Option<Allocation> {
        let mut removals = self.removals.write();
        let allocation = self.live.write().remove(&base)?.allocation;
        *removals += 1;
        let mut freed = self.freed.lock();
        freed.truncate(REMEMBERED_FREES - 1);
        freed.push_front(allocation);
        Some(allocation)
    }

    /// Changes which GPUs may use the allocation that starts at `base`, for running kernels too.
    pub fn set_rights(&self, base: u64, rights: Rights) {
        if self.find(base).is_some_and(|found| found.rights != rights) {
            let mut removals = self.removals.write();
            self.live.write().entry(base).and_modify(|entry| entry.allocation.rights = rights);
            *removals += 1;
        }
    }

    /// The live allocation whose mapped range holds `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        let found = self.live.read().range(..=address).next_back()?.1.allocation;
        found.maps(address, 1).then_some(found)
    }

    /// Holds off removals. What was found stays valid for as long as the count is the same.
    pub(crate) fn pin(&self) -> RwLockReadGuard<'_, u64> {
        self.removals.read()
    }

    /// The code in which an instruction can start at `pc`.
    pub(crate) fn code_at(&self, pc: u64) -> Option<Arc<Code>> {
        self.live.read().range(..=pc).next_back()?.1.code.clone().filter(|code| code.holds(pc))
    }

    /// Explains an access that reaches outside all memory that its GPU has mapped.
    pub(crate) fn explain(&self, access: MemoryAccess, device: usize) -> FaultKind {
        let address = access.address;
        if let Some(allocation) = self.find(address).filter(|found| found.for_device(device).is_none()) {
            return FaultKind::NoAccess { access, allocation };
        }
        let freed = self.freed.lock().iter().find(|freed| freed.maps(address, 1)).copied();
        if let Some(freed) = freed.filter(|_| self.find(address).is_none()) {
            return FaultKind::UseAfterFree { access, freed };
        }
        let live = self.live.read();
        let neighbors = live.range(..=address).next_back().into_iter().chain(live.range(address..).next());
        let distance =
            |near: &Allocation| near.base.saturating_sub(address) + address.saturating_sub(near.base + near.size);
        let nearest = neighbors.map(|(_, entry)| entry.allocation).min_by_key(distance);
        FaultKind::OutOfBounds { access, nearest }
    }
}
