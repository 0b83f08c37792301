//! The program's own memory, made visible to kernels. Pins may overlap each other and the runtime's allocations.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Memory, Origin, PAGE, PointerInfo, host_allocation, host_kind, mapping};
use crate::ids::Pool;
use crate::status::{Result, Status};

#[derive(Default)]
pub struct Pins {
    pins: Vec<Pin>,
    /// The ranges of pages that pins have added to the address space, as start and end. They do not overlap.
    pieces: BTreeMap<u64, u64>,
}

struct Pin {
    bytes: Range<u64>,
    pool: Pool,
    /// Whether it is shared virtual memory, which HIP never unpins.
    is_shared: bool,
}

impl Pins {
    pub fn find(&self, address: u64) -> Option<PointerInfo> {
        let Pin { bytes, pool, .. } = self.pins.iter().rfind(|pin| !pin.is_shared && pin.bytes.contains(&address))?;
        Some(PointerInfo { origin: Origin::Pinned, base: bytes.start, size: bytes.end - bytes.start, pool: *pool })
    }

    fn pieces_in(&self, range: &Range<u64>) -> Vec<Range<u64>> {
        let before_end = self.pieces.range(..range.end).rev().map(|(&start, &end)| start..end);
        before_end.take_while(|piece| piece.end > range.start).collect()
    }
}

impl Memory {
    pub fn pin(&self, address: u64, size: u64, pool: Pool) -> Result {
        self.add_pin(address, size, pool, false)
    }

    pub(super) fn add_pin(&self, address: u64, size: u64, pool: Pool, is_shared: bool) -> Result {
        let end = address
            .checked_add(size)
            .filter(|&end| size > 0 && end < u64::MAX - PAGE)
            .ok_or(Status::INVALID_ARGUMENT)?;
        let pages = address - address % PAGE..end.next_multiple_of(PAGE);
        let access = mapping::probe(&pages).ok_or(Status::INVALID_ARGUMENT)?;

        let mut pins = self.pins.lock();
        let mut base = pages.start;
        while base < pages.end {
            if let Some(visible) = self.space.find(base) {
                base = visible.base + visible.mapped_size;
                continue;
            }
            let mut piece = host_allocation(base, pages.end - base, host_kind(pool), access);
            // SAFETY: the pages were just seen to exist, and HSA has the program keep them until it unpins them.
            while let Err(gpu::Overlap(next)) = unsafe { self.space.insert(piece) } {
                piece.size = next.base.checked_sub(base).filter(|&size| size > 0).ok_or(Status::ERROR)?;
                piece.mapped_size = piece.size;
            }
            pins.pieces.insert(base, base + piece.size);
            base += piece.size;
        }
        pins.pins.retain(|pin| !(is_shared && pin.is_shared && address <= pin.bytes.start && pin.bytes.end <= end));
        pins.pins.push(Pin { bytes: address..end, pool, is_shared });
        Ok(())
    }

    /// A piece stays whole while any pin needs a part of it: splitting it would hide that part from a running kernel.
    pub fn unpin(&self, address: u64) -> Result {
        let mut pins = self.pins.lock();
        let index = pins
            .pins
            .iter()
            .rposition(|pin| !pin.is_shared && pin.bytes.start == address)
            .ok_or(Status::INVALID_ARGUMENT)?;
        let Pin { bytes, .. } = pins.pins.remove(index);
        for piece in pins.pieces_in(&bytes) {
            if pins.pins.iter().all(|pin| pin.bytes.end <= piece.start || piece.end <= pin.bytes.start) {
                pins.pieces.remove(&piece.start);
                self.space.remove(piece.start);
            }
        }
        Ok(())
    }

    /// The runtime has mapped `range` anew, so the program must have unmapped whatever it had pinned there.
    pub(super) fn forget_pins_in(&self, range: Range<u64>) {
        let mut pins = self.pins.lock();
        for piece in pins.pieces_in(&range) {
            pins.pieces.remove(&piece.start);
            self.space.remove(piece.start);
        }
    }
}
