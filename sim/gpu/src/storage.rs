//! The buffers that are kept from one workgroup to the next. LDS and scratch start as garbage.

use isa::registers::{GARBAGE, LANES, Row};

use crate::Operation;
use crate::lower::matrix::ITEM;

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

/// A wave's scratch. As on hardware the lanes are interleaved, so that the same word of 32 of them is a row.
#[derive(Default)]
pub struct Scratch {
    /// The rows that hold garbage or data. Most of a large stack is never touched.
    rows: Vec<Row>,
    pub halves: usize,
    /// The bytes for each lane that the dispatch asked for.
    pub size: u64,
}

impl Scratch {
    const BLOCK: u64 = 64;

    #[inline(always)]
    pub fn reset(&mut self, size: u32, halves: usize) {
        (self.size, self.halves) = (size.into(), halves);
        self.rows.clear();
    }

    /// The bytes for each lane that can be accessed without a fault.
    #[inline(always)]
    pub fn allocated_size(&self) -> u64 {
        self.size.next_multiple_of(Self::BLOCK) + Self::BLOCK
    }

    /// A row for each word and half of the wave, for at least `used` bytes of each lane.
    #[inline(always)]
    pub fn rows(&mut self, used: u32) -> &mut [Row] {
        if used as usize * self.halves > 4 * self.rows.len() {
            self.grow(used);
        }
        &mut self.rows
    }

    #[cold]
    fn grow(&mut self, used: u32) {
        let words = u64::from(used).next_multiple_of(Self::BLOCK) as usize / 4;
        self.rows.resize(words * self.halves, Row::splat(GARBAGE));
    }

    /// Copies a lane's bytes from `offset` on, or replaces them.
    pub fn copy(&mut self, lane: usize, offset: u32, bytes: &mut [u8], operation: Operation) {
        let (halves, rows) = (self.halves, self.rows(offset + bytes.len() as u32));
        for (at, byte) in (offset as usize..).zip(bytes) {
            let word = &mut rows[at / 4 * halves + lane / LANES][lane % LANES];
            let mut held = word.to_le_bytes();
            if operation == Operation::Read {
                *byte = held[at % 4]
            } else {
                held[at % 4] = *byte
            }
            *word = u32::from_le_bytes(held);
        }
    }
}

/// Room for the operands of a matrix product, in each type that is computed in.
#[derive(Default)]
pub struct Matrices {
    pub words: Option<Box<Items<u32>>>,
    pub singles: Option<Box<Items<f32>>>,
    pub doubles: Option<Box<Items<f64>>>,
}

#[repr(C, align(64))]
pub struct Items<T> {
    /// Each is padded by two items.
    pub factors: [[T; 18 * ITEM]; 2],
    pub sums: [T; 32 * ITEM],
}

impl<T: Copy + Default> Items<T> {
    /// The most values of a factor.
    pub const FACTORS: usize = 16 * ITEM;

    #[cold]
    pub fn new() -> Box<Self> {
        Box::new(Self { factors: [[T::default(); _]; 2], sums: [T::default(); _] })
    }
}
