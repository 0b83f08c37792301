//! LDS and scratch. Both start as garbage, and are kept from one workgroup to the next.

use isa::registers::GARBAGE;

const GARBAGE_PAIR: u64 = GARBAGE as u64 * 0x1_0000_0001;

/// A workgroup's LDS.
#[derive(Default)]
pub struct Lds {
    words: Vec<u64>,
    /// The bytes that the dispatch asked for.
    pub size: u64,
}

impl Lds {
    /// Hardware allocates whole blocks, and checks accesses against those.
    pub fn reset(&mut self, size: u32, block: u32) {
        self.size = size.into();
        self.words.clear();
        self.words.resize(size.next_multiple_of(block) as usize / 8, GARBAGE_PAIR);
    }

    #[inline(always)]
    pub fn allocated_size(&self) -> u64 {
        8 * self.words.len() as u64
    }

    /// The host address of byte 0.
    #[inline(always)]
    pub fn base(&mut self) -> u64 {
        self.words.as_mut_ptr() as u64
    }
}

/// A wave's scratch: the bytes of each lane in turn. Hardware interleaves the lanes, which no
/// kernel can observe.
#[derive(Default)]
pub struct Scratch {
    words: Vec<u64>,
    lanes: usize,
    /// The bytes for each lane that the dispatch asked for.
    pub size: u64,
    /// The words of each lane that hold garbage or data. Most of a large stack is never touched.
    initialized: usize,
}

impl Scratch {
    /// An odd number of cache lines for each lane keeps the lanes from evicting one another.
    const LINE: u64 = 64;

    #[inline(always)]
    pub fn reset(&mut self, size: u32, lanes: usize) {
        (self.size, self.lanes, self.initialized) = (size.into(), lanes, 0);
    }

    /// The bytes for each lane that can be accessed without a fault.
    #[inline(always)]
    pub fn allocated_size(&self) -> u64 {
        (self.size.div_ceil(Self::LINE) | 1) * Self::LINE
    }

    /// The host address of lane 0's bytes, of which the first `used` are about to be accessed.
    #[inline(always)]
    pub fn base(&mut self, used: u64) -> u64 {
        if used > 8 * self.initialized as u64 {
            self.initialize(used.next_multiple_of(Self::LINE) as usize / 8);
        }
        self.words.as_mut_ptr() as u64
    }

    #[cold]
    fn initialize(&mut self, words: usize) {
        let stride = self.allocated_size() as usize / 8;
        if self.words.len() < stride * self.lanes {
            self.words = vec![0; stride * self.lanes];
        }
        for lane in self.words.chunks_mut(stride).take(self.lanes) {
            lane[self.initialized..words].fill(GARBAGE_PAIR);
        }
        self.initialized = words;
    }
}
