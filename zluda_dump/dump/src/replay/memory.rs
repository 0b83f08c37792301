//! Memory for a launch's buffers: at the recorded addresses if those could be reserved, and otherwise anywhere.

use std::ops::Range;

use cuda_types::*;

use super::scene::Owned;
use crate::driver::Driver;
use crate::format::{Launch, MemoryKind};
use crate::{Dump, Error, get};

/// NVIDIA's driver misses a hint that is not a multiple of this.
const BLOCK: u64 = 32 << 20;
/// A multiple of every driver's granularity.
const PAGE: u64 = 2 << 20;
/// A moved buffer keeps its address modulo this, which is the most that textures need.
const ALIGNMENT: u64 = 512;

pub struct Reservations(Vec<Range<u64>>);

/// Where a buffer was, and where it is now.
pub struct Place {
    pub recorded: u64,
    pub size: u64,
    pub address: u64,
}

impl Reservations {
    /// A driver that cannot reserve is no error: its buffers are moved.
    pub fn new(driver: &Driver, dumps: &[Dump]) -> Result<Self, Error> {
        let mut wanted = Vec::new();
        for dump in dumps {
            for entry in &dump.launches {
                wanted.extend(dump.launch(entry)?.iter().flat_map(|launch| buffers(&launch.record)));
                wanted = merged(wanted, BLOCK);
            }
        }
        wanted.retain(|block| reserve(driver, block));
        Ok(Reservations(wanted))
    }

    pub fn place(&self, launch: &Launch, owned: &mut Owned) -> Result<Vec<Place>, Error> {
        let driver = owned.driver;
        let is_reserved =
            |buffer: &Range<u64>| self.0.iter().any(|block| block.start <= buffer.start && buffer.end <= block.end);
        let (fixed, moved): (Vec<_>, Vec<_>) = buffers(launch).partition(is_reserved);
        for pages in merged(fixed.clone(), PAGE) {
            map(pages, owned)?;
        }
        let mut places: Vec<_> = fixed
            .into_iter()
            .map(|Range { start, end }| Place { recorded: start, size: end - start, address: start })
            .collect();
        for buffer in moved {
            let size = buffer.end - buffer.start;
            // SAFETY: the output is valid, and the memory is freed once.
            let memory = unsafe { get!(driver, cuMemAlloc_v2((size + ALIGNMENT) as usize)) }?;
            // SAFETY: as above.
            owned.on_drop(move || unsafe { driver.cuMemFree_v2(memory) });
            let address = memory + buffer.start.wrapping_sub(memory) % ALIGNMENT;
            places.push(Place { recorded: buffer.start, size, address });
        }
        Ok(places)
    }
}

/// Gives whether the driver granted these very addresses.
fn reserve(driver: &Driver, block: &Range<u64>) -> bool {
    let size = (block.end - block.start) as usize;
    // SAFETY: the output is valid.
    let Ok(granted) = (unsafe { get!(driver, cuMemAddressReserve(size, 0, block.start, 0)) }) else { return false };
    if granted != block.start {
        // SAFETY: the range is untouched. If it cannot be given back, only addresses are lost.
        let _ = unsafe { driver.cuMemAddressFree(granted, size) };
    }
    granted == block.start
}

/// A variable goes where its module puts it, and an array has no address.
fn buffers(launch: &Launch) -> impl Iterator<Item = Range<u64>> {
    let chosen = launch
        .allocations
        .iter()
        .filter(|&(&address, it)| it.kind != MemoryKind::Array && !launch.is_variable(address));
    chosen.map(|(&address, allocation)| address..address + allocation.size)
}

/// The ranges, widened to multiples of `unit` and joined where they meet.
fn merged(mut ranges: Vec<Range<u64>>, unit: u64) -> Vec<Range<u64>> {
    ranges.iter_mut().for_each(|range| *range = range.start - range.start % unit..range.end.next_multiple_of(unit));
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let meets = next.start <= kept.end;
        kept.end = if meets { kept.end.max(next.end) } else { kept.end };
        meets
    });
    ranges
}

fn map(pages: Range<u64>, owned: &mut Owned) -> Result<(), Error> {
    let (driver, size) = (owned.driver, (pages.end - pages.start) as usize);
    let location = CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, id: 0 };
    let properties = CUmemAllocationProp { r#type: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() };
    // SAFETY: the pointers are valid, the pages are reserved, and each step is undone once.
    unsafe {
        let memory = get!(driver, cuMemCreate(size, &properties, 0))?;
        owned.on_drop(move || driver.cuMemRelease(memory));
        driver.cuMemMap(pages.start, size, 0, memory, 0)?;
        owned.on_drop(move || driver.cuMemUnmap(pages.start, size));
        driver.cuMemSetAccess(
            pages.start,
            size,
            &CUmemAccessDesc { location, flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE },
            1,
        )
    }
}
