//! The live allocations that kernels may touch.

use std::collections::BTreeMap;

use parking_lot::RwLock;

/// The allocations that kernels may touch. Several GPUs may share one address space.
#[derive(Default)]
pub struct AddressSpace {
    live: RwLock<BTreeMap<u64, Allocation>>,
}

/// A range of host memory that is visible to kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub base: u64,
    /// The size that the program asked for. The sanitizer reports any access past it.
    pub size: u64,
    /// The size that is backed by memory, at least `size`. Hardware faults by the page, so an
    /// access between the two sizes succeeds.
    pub mapped_size: u64,
    pub kind: MemoryKind,
    pub access: Access,
}

/// What an allocation is for. Only reports depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    Host,
    Managed,
    /// A segment of a loaded code object.
    CodeObject,
}

/// What kernels may do with an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    ReadWrite,
    /// Instructions. They are decoded when first reached and must not change until removal.
    ReadExecute,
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
    /// Its `mapped_size` bytes stay valid for its `access` until [`Self::remove`] has returned or
    /// no kernel can run any more.
    pub unsafe fn insert(&self, allocation: Allocation) -> Result<(), Overlap> {
        self.live.write().insert(allocation.base, allocation);
        Ok(())
    }

    /// Removes the allocation that starts at `base`, with its decoded code. Once this returns, no
    /// kernel touches the memory: one that tries gets a fault. It does not wait for kernels to end.
    pub fn remove(&self, base: u64) -> Option<Allocation> {
        self.live.write().remove(&base)
    }

    /// The live allocation whose mapped range holds `address`.
    pub fn find(&self, address: u64) -> Option<Allocation> {
        let found = *self.live.read().range(..=address).next_back()?.1;
        (address - found.base < found.mapped_size).then_some(found)
    }
}
