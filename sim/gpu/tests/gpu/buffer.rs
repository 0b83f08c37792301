//! Host memory that kernels can see.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::sync::Arc;

use gpu::{Access, AddressSpace, Allocation, MemoryKind, Rights};

const PAGE: usize = 4096;

/// Whole pages, followed by one that is not mapped.
pub struct Buffer {
    space: Arc<AddressSpace>,
    pub allocation: Allocation,
}

impl Buffer {
    pub fn new(space: &Arc<AddressSpace>, bytes: &[u8], access: Access) -> Self {
        let mapped_size = bytes.len().next_multiple_of(PAGE) as u64;
        // SAFETY: the layout is not empty, and holds `bytes`.
        let base = unsafe {
            let base = alloc_zeroed(layout(mapped_size));
            base.copy_from(bytes.as_ptr(), bytes.len());
            base as u64
        };
        let (size, kind) = (bytes.len() as u64, MemoryKind::Device);
        let allocation = Allocation { base, backing: base, size, mapped_size, kind, access, rights: Rights::ALL };
        // SAFETY: `drop` removes it before it frees the memory.
        unsafe { space.insert(allocation) }.unwrap();
        Self { space: space.clone(), allocation }
    }

    pub fn of_words(space: &Arc<AddressSpace>, words: &[u32]) -> Self {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Self::new(space, &bytes, Access::ReadWrite)
    }

    pub fn address(&self) -> u64 {
        self.allocation.base
    }

    pub fn words(&self) -> Vec<u32> {
        // SAFETY: each word lies in the buffer.
        let word = |index| unsafe { (self.address() as *const u32).add(index).read_volatile() };
        (0..self.allocation.size as usize / 4).map(word).collect()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.space.remove(self.address());
        // SAFETY: `new` allocated it so, and no kernel can reach it any more.
        unsafe { dealloc(self.address() as *mut u8, layout(self.allocation.mapped_size)) }
    }
}

fn layout(mapped_size: u64) -> Layout {
    Layout::from_size_align(mapped_size as usize + PAGE, PAGE).unwrap()
}
