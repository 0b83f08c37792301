//! What kernels know of one allocation.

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

impl Allocation {
    /// Whether `size` bytes at `address` lie in the mapped range.
    #[inline(always)]
    pub(crate) fn maps(&self, address: u64, size: u64) -> bool {
        self.mapped_size.saturating_sub(address.wrapping_sub(self.base)) >= size
    }

    /// The end of the addresses that it claims, of which there is at least one.
    pub(crate) fn end(&self) -> u64 {
        self.base.saturating_add(self.mapped_size.max(1))
    }
}
