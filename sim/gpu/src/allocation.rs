//! What kernels know of one allocation.

/// What device memory holds until it is written. No byte is zero, and it is a NaN as `f32` and as `f64`.
pub const FRESH_MEMORY: u32 = 0xfff5_dead;

/// A range of addresses that kernels can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub base: u64,
    /// Where the host has the bytes. For the host's own memory it is `base`.
    pub backing: u64,
    /// The size that the program asked for. The sanitizer reports any access past it.
    pub size: u64,
    /// The size that is backed by memory, at least `size`. Hardware faults by the page, so an
    /// access between the two sizes succeeds.
    pub mapped_size: u64,
    pub kind: MemoryKind,
    pub access: Access,
    pub rights: Rights,
}

/// Which GPUs may use an allocation, with a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    pub readers: u16,
    pub writers: u16,
}

impl Rights {
    pub const ALL: Self = Self::of(u16::MAX);

    pub const fn of(devices: u16) -> Self {
        Self { readers: devices, writers: devices }
    }
}

/// What an allocation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// Fine-grained memory of the host, which the GPU does not cache and reaches over its link.
    Host,
    /// Memory of the host that the GPU caches as its own.
    CoarseHost,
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
    /// Where the host has the byte at one of its addresses.
    #[inline(always)]
    pub fn host_address(&self, address: u64) -> u64 {
        address.wrapping_sub(self.base).wrapping_add(self.backing)
    }

    /// As one GPU sees it, if that has access.
    pub(crate) fn for_device(self, device: usize) -> Option<Self> {
        let is_read_only = self.access == Access::ReadWrite && self.rights.writers >> device & 1 == 0;
        let access = if is_read_only { Access::Read } else { self.access };
        (self.rights.readers >> device & 1 != 0).then_some(Self { access, ..self })
    }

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
