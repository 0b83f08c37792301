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
        // SAFETY: the output is valid, and a miss is given back untouched.
        let reserve = |block: &Range<u64>| unsafe {
            let size = (block.end - block.start) as usize;
            let got = get!(driver, cuMemAddressReserve(size, 0, block.start, 0));
            got.is_ok_and(|got| got == block.start || driver.cuMemAddressFree(got, size).is_err())
        };
        Ok(Reservations(wanted.into_iter().filter(reserve).collect()))
    }

    /// Gives each buffer's recorded address, size and new address.
    pub fn place(&self, launch: &Launch, owned: &mut Owned) -> Result<Vec<(u64, u64, u64)>, Error> {
        let driver = owned.driver;
        let is_reserved =
            |buffer: &Range<u64>| self.0.iter().any(|block| block.start <= buffer.start && buffer.end <= block.end);
        let (fixed, moved): (Vec<_>, Vec<_>) = buffers(launch).partition(is_reserved);
        for pages in merged(fixed.clone(), PAGE) {
            map(pages, owned)?;
        }
        let mut places: Vec<_> =
            fixed.into_iter().map(|buffer| (buffer.start, buffer.end - buffer.start, buffer.start)).collect();
        for buffer in moved {
            let size = buffer.end - buffer.start;
            // SAFETY: the output is valid, and the memory is freed once.
            let memory = unsafe { get!(driver, cuMemAlloc_v2((size + ALIGNMENT) as usize)) }?;
            // SAFETY: as above.
            owned.on_drop(move || unsafe { driver.cuMemFree_v2(memory) });
            places.push((buffer.start, size, memory + buffer.start.wrapping_sub(memory) % ALIGNMENT));
        }
        Ok(places)
    }
}

/// A variable goes where its module puts it, and an array has no address.
fn buffers(launch: &Launch) -> impl Iterator<Item = Range<u64>> {
    let is_free_standing =
        |address: &u64, kind| kind != MemoryKind::Array && launch.globals.values().all(|global| global != address);
    let chosen =
        launch.allocations.iter().filter(move |(address, allocation)| is_free_standing(address, allocation.kind));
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
