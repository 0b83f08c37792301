//! The operations on rows for which the compiler does not find the host's instructions, each in portable form too.

use super::Cpu;
#[cfg(target_arch = "x86_64")]
use super::avx2;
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

    /// Whether [`Self::sign_bits`] would find any, in fewer instructions.
    #[inline(always)]
    pub fn any_sign_bit(self, words: &[u32; LANES]) -> bool {
        if_avx2!(self, any_sign_bit(words));
        self.sign_bits(words) != 0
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
        if COUNT.is_multiple_of(8) {
            if_avx2!(self, add_pair_products(sums, a, b));
        }
        for at in 0..COUNT {
            let product = |shift: u32| (i32::from((a[at] >> shift) as i16) * i32::from((b[at] >> shift) as i16)) as u32;
            sums[at] = sums[at].wrapping_add(product(0)).wrapping_add(product(16));
        }
    }

    /// For each lane, the word that `sources` names among those of all `rows`. The numbers wrap around.
    #[inline(always)]
    pub fn permute<const ROWS: usize>(self, rows: &[Row; ROWS], sources: &[u32; LANES]) -> Row {
        let offsets = for_lanes(|lane| 4 * (sources[lane] % (ROWS * LANES) as u32));
        // SAFETY: each offset is that of a word in `rows`.
        let [row] = unsafe { self.gather(rows.as_ptr() as u64, &offsets) };
        row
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
