//! The program's live allocations.

use std::collections::BTreeMap;

use dump::format::MemoryKind;

use crate::kit::Kit;

#[derive(Clone, Default)]
pub struct Memory {
    /// By address. They do not overlap.
    regions: BTreeMap<u64, Region>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Region {
    pub address: u64,
    pub size: u64,
    pub kind: MemoryKind,
    /// Whether it is a piece of virtual memory, which a buffer may run over.
    pub is_mapping: bool,
    /// What reads it while the graph that has allocated it runs.
    pub reader: Option<Kit>,
}

impl Region {
    pub fn new(address: u64, size: usize, kind: MemoryKind) -> Region {
        Region { address, size: size as u64, kind, is_mapping: false, reader: None }
    }

    pub fn end(&self) -> u64 {
        self.address + self.size
    }
}

impl Memory {
    /// What it overlaps was freed unseen, as by the end of a context.
    pub fn insert(&mut self, region: Region) {
        if region.size > 0 {
            self.remove(region.address, region.size);
            self.regions.insert(region.address, region);
        }
    }

    /// Forgets all that overlaps the range. Of virtual memory, what lies outside the range stays.
    /// Inserting the regions that it gives undoes it.
    pub fn remove(&mut self, address: u64, size: u64) -> Vec<Region> {
        let (first, end) = (self.find(address).map_or(address, |region| region.address), address.saturating_add(size));
        let removed: Vec<_> = self.regions.extract_if(first..end, |_, _| true).map(|(_, region)| region).collect();
        for region in removed.iter().copied().filter(|region| region.is_mapping) {
            let rests = [region.address..address, end..region.end()].into_iter().filter(|rest| !rest.is_empty());
            self.regions.extend(
                rests.map(|rest| (rest.start, Region { address: rest.start, size: rest.end - rest.start, ..region })),
            );
        }
        removed
    }

    pub fn find(&self, address: u64) -> Option<Region> {
        self.regions.range(..=address).next_back().map(|(_, region)| *region).filter(|region| address < region.end())
    }

    /// As kernels see it: mappings that touch are one buffer.
    pub fn joined(&self) -> Memory {
        let mut regions: Vec<Region> = self.regions.values().copied().collect();
        regions.dedup_by(|next, kept| {
            let continues = kept.is_mapping && next.is_mapping && kept.end() == next.address;
            kept.size += if continues { next.size } else { 0 };
            continues
        });
        Memory { regions: regions.into_iter().map(|region| (region.address, region)).collect() }
    }

    /// From the lowest address to just past the highest.
    pub fn bounds(&self) -> std::ops::RangeInclusive<u64> {
        let mut all = self.regions.values();
        all.clone().next().map_or(u64::MAX, |first| first.address)..=all.next_back().map_or(0, Region::end)
    }
}
