//! The operations on rows for which the compiler does not find the host's instructions, each in portable form too.

use super::Cpu;
#[cfg(target_arch = "x86_64")]
use super::avx2;
use crate::bits::join;
use crate::float::{F16, Float};
use crate::registers::{LANES, Row, for_lanes, mask_where};

/// Returns what the function of `avx2` gives, if the host can run it.
macro_rules! if_avx2 {
    ($cpu:ident, $($call:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        if $cpu.has_avx2() {
            // SAFETY: the host has AVX2, and any further contract is the caller's.
            return unsafe { avx2::$($call)* };
        }
    };
}

impl Cpu {
    /// The top bit of each word.
    #[inline(always)]
    pub fn sign_bits(self, words: &[u32; LANES]) -> u32 {
        if_avx2!(self, sign_bits(words));
        mask_where(|lane| words[lane] >> 31 != 0)
    }

    /// The reverse: words whose top bits are those of `mask`.
    #[inline(always)]
    pub fn spread_bits(self, mask: u32) -> [u32; LANES] {
        if_avx2!(self, spread_bits(mask));
        for_lanes(|lane| mask << (31 - lane))
    }

    #[inline(always)]
    pub fn select(self, if_clear: &Row, if_set: &Row, mask: u32) -> Row {
        if_avx2!(self, select(if_clear, if_set, mask));
        Row(for_lanes(|lane| if mask >> lane & 1 == 0 { if_clear[lane] } else { if_set[lane] }))
    }

    /// `row` with 0 in the lanes that `mask` lacks.
    #[inline(always)]
    pub fn keep(self, row: &Row, mask: u32) -> Row {
        if mask == u32::MAX { *row } else { self.select(&Row::splat(0), row, mask) }
    }

    /// Replaces the lanes of a register that `mask` selects.
    #[inline(always)]
    pub fn assign(self, row: &mut Row, new: &Row, mask: u32) {
        if mask == u32::MAX {
            return *row = *new;
        }
        if_avx2!(self, blend(row, new, mask));
        *row = self.select(row, new, mask);
    }

    /// Whether no word exceeds `limit`.
    #[inline(always)]
    pub fn all_at_most(self, words: &[u32; LANES], limit: u32) -> bool {
        if_avx2!(self, all_at_most(words, limit));
        words.iter().all(|&word| word <= limit)
    }

    #[inline(always)]
    pub fn are_equal(self, a: &[u32; LANES], b: &[u32; LANES]) -> bool {
        if_avx2!(self, are_equal(a, b));
        a == b
    }

    /// The value that all words have, if they are equal.
    #[inline(always)]
    pub fn uniform(self, words: &[u32; LANES]) -> Option<u32> {
        if_avx2!(self, uniform(words));
        words.iter().all(|&word| word == words[0]).then_some(words[0])
    }

    /// In each lane, those of its eight bytes that the low three bits of each byte of `selectors` name.
    #[inline(always)]
    pub fn pick_bytes(self, high: &Row, low: &Row, selectors: &Row) -> Row {
        if_avx2!(self, pick_bytes(high, low, selectors));
        let pick = |lane: usize, selector: u8| join(low[lane], high[lane]).to_le_bytes()[usize::from(selector % 8)];
        Row(for_lanes(|lane| u32::from_le_bytes(selectors[lane].to_le_bytes().map(|selector| pick(lane, selector)))))
    }

    /// The `f16` in the low or the high half of each word. A NaN stays some NaN, as in the next three.
    #[inline(always)]
    pub fn widen_half(self, row: &Row, is_high: bool) -> [f32; LANES] {
        if_avx2!(self, widen_half(row, is_high));
        for_lanes(|lane| F16::with_bits((row[lane] >> (16 * u32::from(is_high))).into()).widen() as f32)
    }

    /// Both halves of each word, one word after the other.
    #[inline(always)]
    pub fn widen_halves(self, row: &Row) -> [f32; 2 * LANES] {
        if_avx2!(self, widen_halves(row));
        std::array::from_fn(|at| F16::with_bits((row[at / 2] >> (16 * (at % 2))).into()).widen() as f32)
    }

    /// Rounds to the nearest `f16`.
    #[inline(always)]
    pub fn narrow_half(self, values: &[f32; LANES]) -> Row {
        if_avx2!(self, narrow_half(values));
        Row(for_lanes(|lane| F16::narrow(values[lane].into()).0.into()))
    }

    #[inline(always)]
    pub fn narrow_halves(self, values: &[f32; 2 * LANES]) -> Row {
        if_avx2!(self, narrow_halves(values));
        let half = |at: usize| u32::from(F16::narrow(values[at].into()).0);
        Row(for_lanes(|lane| half(2 * lane) | half(2 * lane + 1) << 16))
    }

    /// Extends a field of each half of each word to that whole half.
    #[inline(always)]
    pub fn spread_fields(self, row: &Row, position: u32, bits: u32, is_signed: bool) -> Row {
        if_avx2!(self, spread_fields(row, position, bits, is_signed));
        let sign = u32::from(is_signed) << (bits - 1);
        let field = |half: u32| (half >> position & ((1 << bits) - 1) ^ sign).wrapping_sub(sign) & 0xffff;
        Row(for_lanes(|lane| field(row[lane]) | field(row[lane] >> 16) << 16))
    }

    /// Adds to each sum the dot product of two pairs of `i16`.
    #[inline(always)]
    pub fn add_pair_products<const COUNT: usize>(self, sums: &mut [u32; COUNT], a: &[u32; COUNT], b: &[u32; COUNT]) {
        if COUNT.is_multiple_of(8) || COUNT == 4 {
            if_avx2!(self, add_pair_products(sums, a, b));
        }
        for at in 0..COUNT {
            let product = |shift: u32| (i32::from((a[at] >> shift) as i16) * i32::from((b[at] >> shift) as i16)) as u32;
            sums[at] = sums[at].wrapping_add(product(0)).wrapping_add(product(16));
        }
    }

    /// For each lane, the one that the low five bits of its source name.
    #[inline(always)]
    pub fn permute(self, row: &Row, sources: &[u32; LANES]) -> Row {
        if_avx2!(self, permute(row, sources));
        Row(for_lanes(|lane| row[sources[lane] as usize % LANES]))
    }

    /// The same by four bits, within each group of 16 lanes.
    #[inline(always)]
    pub fn permute_sixteens(self, row: &Row, sources: &[u32; LANES]) -> Row {
        if_avx2!(self, permute_sixteens(row, sources));
        Row(for_lanes(|lane| row[lane & 16 | sources[lane] as usize & 15]))
    }

    /// The same by six bits, among the lanes of both rows.
    #[inline(always)]
    pub fn permute_both(self, rows: [&Row; 2], sources: &[u32; LANES]) -> Row {
        let (low, high) = (self.permute(rows[0], sources), self.permute(rows[1], sources));
        Row(for_lanes(|lane| if sources[lane] & 32 == 0 { low[lane] } else { high[lane] }))
    }

    /// Reads up to four words for each lane.
    ///
    /// # Safety
    /// They are readable at each offset from `base`.
    #[inline(always)]
    pub unsafe fn gather<const WORDS: usize>(self, base: u64, offsets: &[u32; LANES]) -> [Row; WORDS] {
        if_avx2!(self, gather(base, offsets));
        let mut rows = [Row::splat(0); WORDS];
        for lane in 0..LANES {
            // SAFETY: the caller's contract.
            let words = unsafe { (base.wrapping_add(offsets[lane].into()) as *const [u32; WORDS]).read_unaligned() };
            (0..WORDS).for_each(|word| rows[word][lane] = words[word]);
        }
        rows
    }

    /// The words of each lane together, as memory holds them.
    #[inline(always)]
    pub fn interleave<const WORDS: usize>(self, rows: &[Row; WORDS]) -> [[u32; WORDS]; LANES] {
        if WORDS == 2 || WORDS == 4 {
            if_avx2!(self, interleave(rows));
        }
        let mut elements = [[0; WORDS]; LANES];
        for (lane, element) in elements.iter_mut().enumerate() {
            for word in 0..WORDS {
                element[word] = rows[word][lane];
            }
        }
        elements
    }
}
