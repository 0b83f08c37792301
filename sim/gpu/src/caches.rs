//! The caches that a workgroup does not share with others, as late and as forgetful as hardware may be.
//!
//! A line has a copy in the cache of each of the workgroup's compute units, and one in a cache behind those. A copy
//! serves loads until it is invalidated or evicted. A store stays in the workgroup until the code releases it. Without a
//! release, stores leave in the worst order: the last one first, and the others much later.

use isa::decode::memory::Scope;

use crate::view::View;

const LINE: usize = 64;
const LINES: usize = 512;
/// For how many turns of its workgroup a store can stay behind.
const LATENESS: u32 = 32;

type Bytes = [u8; LINE];

pub struct Caches {
    lines: Vec<Line>,
    /// A copy is valid while it has the number of its cache. The compute units' come first.
    generations: [u64; 3],
    /// The positions of the lines that may hold stores.
    written: Vec<usize>,
    /// The line of the last store, unless something has gone to memory since.
    newest: Option<usize>,
    turns_since_release: u32,
}

const FAR: usize = 2;

#[derive(Clone, Copy)]
struct Line {
    address: u64,
    copies: [Bytes; 3],
    generations: [u64; 3],
    /// The bytes of the far copy that memory lacks.
    stored: u64,
}

impl Default for Caches {
    fn default() -> Self {
        let empty = Line { address: 0, copies: [[0; LINE]; 3], generations: [0; 3], stored: 0 };
        Self {
            lines: vec![empty; LINES],
            generations: [1; 3],
            written: Vec::new(),
            newest: None,
            turns_since_release: 0,
        }
    }
}

/// In all of these, the view is pinned and the addresses have been checked.
impl Caches {
    /// Whether the lines of an access lie wholly in an allocation.
    pub fn can_hold(allocation: &crate::Allocation, address: u64, size: u64) -> bool {
        let start = address - address % LINE as u64;
        allocation.maps(start, (address + size).next_multiple_of(LINE as u64) - start)
    }

    pub fn load(&mut self, view: &mut View, unit: usize, scope: Scope, address: u64, bytes: &mut [u8]) {
        let generations = self.generations;
        for (start, part) in parts(address, bytes.len()) {
            let line = self.line(view, start);
            if scope > Scope::ComputeUnit || line.generations[unit] != generations[unit] {
                if scope == Scope::Device || line.generations[FAR] != generations[FAR] {
                    line.fill(view);
                    line.generations[FAR] = generations[FAR];
                }
                (line.copies[unit], line.generations[unit]) = (line.copies[FAR], generations[unit]);
            }
            bytes[part.clone()].copy_from_slice(&line.copies[unit][start as usize % LINE..][..part.len()]);
        }
    }

    pub fn store(&mut self, view: &mut View, unit: usize, scope: Scope, address: u64, bytes: &[u8]) {
        for (start, part) in parts(address, bytes.len()) {
            let (line, offset) = (self.line(view, start), start as usize % LINE);
            for copy in [unit, FAR] {
                line.copies[copy][offset..][..part.len()].copy_from_slice(&bytes[part.clone()]);
            }
            let was_clean = line.stored == 0;
            line.stored |= ((1 << part.len()) - 1) << offset;
            if scope == Scope::Device {
                line.write_back(view);
            } else if was_clean {
                self.written.push(position(start));
            }
            self.newest = (scope != Scope::Device).then_some(position(start));
        }
    }

    /// An atomic works on memory itself, and leaves no copy in the caches that it passes.
    pub fn pass(&mut self, view: &mut View, unit: usize, address: u64) {
        let line = self.line(view, address);
        line.write_back(view);
        (line.generations[unit], line.generations[FAR]) = (0, 0);
        self.newest = None;
    }

    pub fn invalidate(&mut self, unit: usize, [near, far]: [bool; 2]) {
        self.generations[unit] += u64::from(near);
        self.generations[FAR] += u64::from(far);
    }

    pub fn release(&mut self, view: &mut View) {
        self.written.drain(..).for_each(|position| self.lines[position].write_back(view));
        (self.newest, self.turns_since_release) = (None, 0);
    }

    pub fn end_turn(&mut self, view: &mut View) {
        if let Some(position) = self.newest.take() {
            self.lines[position].write_back(view);
        }
        self.turns_since_release += 1;
        if self.turns_since_release == LATENESS {
            self.release(view);
        }
    }

    /// Readies them for a workgroup that has seen nothing. What a faulted one has left is lost.
    pub fn reset(&mut self) {
        self.written.drain(..).for_each(|position| self.lines[position].stored = 0);
        self.generations.iter_mut().for_each(|generation| *generation += 1);
        (self.newest, self.turns_since_release) = (None, 0);
    }

    /// The line for an address, which evicts the one in its place.
    fn line(&mut self, view: &mut View, address: u64) -> &mut Line {
        let (line, start) = (&mut self.lines[position(address)], address - address % LINE as u64);
        if line.address != start {
            line.write_back(view);
            (line.address, line.generations) = (start, [0; 3]);
        }
        line
    }
}

impl Line {
    /// Where the host has it, unless its allocation has gone.
    fn memory(&self, view: &mut View) -> Option<*mut u8> {
        let allocation = view.find(self.address).filter(|found| found.maps(self.address, LINE as u64))?;
        Some(allocation.host_address(self.address) as *mut u8)
    }

    fn fill(&mut self, view: &mut View) {
        let Some(memory) = self.memory(view) else { return };
        for (offset, word) in (0..).step_by(8).zip(self.copies[FAR].as_chunks_mut::<8>().0) {
            // SAFETY: the line is aligned and mapped, and the pinned view keeps it so.
            let fresh = unsafe { memory.add(offset).cast::<u64>().read_volatile() }.to_le_bytes();
            *word = std::array::from_fn(
                |byte| if self.stored >> (offset + byte) & 1 != 0 { word[byte] } else { fresh[byte] },
            );
        }
    }

    /// An aligned store of up to 8 bytes is not split.
    fn write_back(&mut self, view: &mut View) {
        let mut stored = std::mem::take(&mut self.stored);
        let Some(memory) = (stored != 0).then(|| self.memory(view)).flatten() else { return };
        while stored != 0 {
            let offset = stored.trailing_zeros() as usize;
            let run = (stored >> offset).trailing_ones() as usize;
            let size = 1 << run.ilog2().min((offset | 8).trailing_zeros());
            // SAFETY: as in `fill`; and `size` bytes at `offset` lie in the line, aligned to their size.
            unsafe {
                let (from, to) = (self.copies[FAR].as_ptr().add(offset), memory.add(offset));
                match size {
                    8 => to.cast::<u64>().write_volatile(from.cast::<u64>().read_unaligned()),
                    4 => to.cast::<u32>().write_volatile(from.cast::<u32>().read_unaligned()),
                    2 => to.cast::<u16>().write_volatile(from.cast::<u16>().read_unaligned()),
                    _ => to.write_volatile(*from),
                }
            }
            stored &= !(((1 << size) - 1) << offset);
        }
    }
}

/// Addresses that differ only in their high bits still spread over the lines.
fn position(address: u64) -> usize {
    let line = address as usize / LINE;
    (line + line / LINES * 37) % LINES
}

/// Splits an access at the end of a line: the address of each part, and which of the access's bytes it has.
fn parts(address: u64, size: usize) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let first = size.min(LINE - address as usize % LINE);
    [0..first, first..size]
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(move |part| (address + part.start as u64, part))
}
