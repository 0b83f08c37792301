//! Records of 64 bytes that the host and kernels both read: signals, and image and sampler descriptors.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use gpu::MemoryKind;
use parking_lot::Mutex;

use super::{Block, Memory};
use crate::status::{Result, Status};

/// HIP takes 64 signals for each stream. Only the pages in use cost memory.
const CAPACITY: u64 = 4 << 20;
const SIZE: u64 = size_of::<Cell>() as u64;

#[repr(C, align(64))]
pub struct Cell([AtomicU32; 16]);

/// The cells lie in one block that is never unmapped, so that a stale handle is harmless.
#[derive(Default)]
pub struct Cells {
    block: OnceLock<Result<Block>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many have ever been taken.
    touched: u64,
    free: BTreeSet<u64>,
}

impl Memory {
    /// Gives the address of a cell with these contents.
    pub fn take_cell(&self, contents: [u32; 16]) -> Result<u64> {
        let block = self.cells.block.get_or_init(|| self.block(CAPACITY * SIZE, MemoryKind::Host));
        let base = block.as_ref().map_err(|&status| status)?.address();
        let mut state = self.cells.state.lock();
        let address = state.free.pop_first().unwrap_or_else(|| {
            state.touched += 1;
            base + (state.touched - 1) * SIZE
        });
        let Cell(words) = self.cell(address).ok_or(Status::OUT_OF_RESOURCES)?;
        words.iter().zip(contents).for_each(|(word, value)| word.store(value, Ordering::Relaxed));
        Ok(address)
    }

    pub fn give_back_cell(&self, address: u64) -> Result {
        let is_freed = self.cell(address).is_some() && self.cells.state.lock().free.insert(address);
        if is_freed { Ok(()) } else { Err(Status::INVALID_ARGUMENT) }
    }

    pub fn cell(&self, address: u64) -> Option<&Cell> {
        let offset = address.checked_sub(self.cells.block.get()?.as_ref().ok()?.address())?;
        // SAFETY: the address is that of a cell in the block, and any bits are valid atomics.
        (offset < CAPACITY * SIZE && offset.is_multiple_of(SIZE)).then(|| unsafe { &*(address as *const Cell) })
    }
}
