//! The operations of [`super::rows`] in the host's vector instructions.
//!
//! Each function demands a host with AVX2 and F16C, and is inlined into code that is compiled for one.

use std::arch::x86_64::*;

use crate::registers::{LANES, Row};

const VECTORS: usize = LANES / 8;

/// The 32 bytes at this position in `values`.
#[inline(always)]
unsafe fn get<T>(values: &[T], vector: usize) -> __m256i {
    assert!(32 * (vector + 1) <= size_of_val(values));
    // SAFETY: the bytes are in the slice, whose elements are plain numbers.
    unsafe { values.as_ptr().cast::<__m256i>().add(vector).read_unaligned() }
}

#[inline(always)]
unsafe fn set<T>(values: &mut [T], vector: usize, value: __m256i) {
    assert!(32 * (vector + 1) <= size_of_val(values));
    // SAFETY: the bytes are in the slice, whose elements are plain numbers.
    unsafe { values.as_mut_ptr().cast::<__m256i>().add(vector).write_unaligned(value) }
}

#[inline(always)]
pub unsafe fn sign_bits(words: &[u32; LANES]) -> u32 {
    let mut bits = 0;
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        bits |= (unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(get(words, at))) } as u32) << (8 * at);
    }
    bits
}

#[inline(always)]
pub unsafe fn any_sign_bit(words: &[u32; LANES]) -> bool {
    // SAFETY: the module's demand.
    unsafe {
        let (low, high) =
            (_mm256_or_si256(get(words, 0), get(words, 1)), _mm256_or_si256(get(words, 2), get(words, 3)));
        _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_or_si256(low, high))) != 0
    }
}

#[inline(always)]
pub unsafe fn all_at_most(words: &[u32; LANES], limit: u32) -> bool {
    // SAFETY: the module's demand.
    unsafe {
        let (low, high) =
            (_mm256_max_epu32(get(words, 0), get(words, 1)), _mm256_max_epu32(get(words, 2), get(words, 3)));
        let limit = _mm256_set1_epi32(limit as i32);
        _mm256_movemask_epi8(_mm256_cmpeq_epi32(_mm256_max_epu32(_mm256_max_epu32(low, high), limit), limit)) == -1
    }
}

#[inline(always)]
pub unsafe fn are_equal(a: &[u32; LANES], b: &[u32; LANES]) -> bool {
    // SAFETY: the module's demand.
    unsafe {
        let mut differences = _mm256_setzero_si256();
        for at in 0..VECTORS {
            differences = _mm256_or_si256(differences, _mm256_xor_si256(get(a, at), get(b, at)));
        }
        _mm256_testz_si256(differences, differences) != 0
    }
}

#[inline(always)]
pub unsafe fn widen_half(row: &Row, is_high: bool) -> [f32; LANES] {
    let mut values = [0.0; LANES];
    // SAFETY: the module's demand.
    unsafe {
        let bytes = _mm256_set1_epi64x(if is_high { 0x0f0e_0b0a_0706_0302 } else { 0x0d0c_0908_0504_0100 });
        for at in 0..VECTORS {
            let halves = _mm256_permute4x64_epi64::<0b1000>(_mm256_shuffle_epi8(get(&row.0, at), bytes));
            set(&mut values, at, _mm256_castps_si256(_mm256_cvtph_ps(_mm256_castsi256_si128(halves))));
        }
    }
    values
}

#[inline(always)]
pub unsafe fn widen_halves(row: &Row) -> [f32; 2 * LANES] {
    let mut values = [0.0; 2 * LANES];
    for at in 0..2 * VECTORS {
        // SAFETY: the module's demand, and the row has those 16 bytes.
        unsafe {
            let halves = row.as_ptr().cast::<__m128i>().add(at).read();
            set(&mut values, at, _mm256_castps_si256(_mm256_cvtph_ps(halves)));
        }
    }
    values
}

#[inline(always)]
unsafe fn narrow(values: &[f32], vector: usize) -> __m128i {
    // SAFETY: the module's demand.
    unsafe { _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_castsi256_ps(get(values, vector))) }
}

#[inline(always)]
pub unsafe fn narrow_half(values: &[f32; LANES]) -> Row {
    let mut row = Row::splat(0);
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe { set(&mut row.0, at, _mm256_cvtepu16_epi32(narrow(values, at))) };
    }
    row
}

#[inline(always)]
pub unsafe fn narrow_halves(values: &[f32; 2 * LANES]) -> Row {
    let mut row = Row::splat(0);
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe { set(&mut row.0, at, _mm256_set_m128i(narrow(values, 2 * at + 1), narrow(values, 2 * at))) };
    }
    row
}

#[inline(always)]
pub unsafe fn spread_fields(row: &Row, position: u32, bits: u32, is_signed: bool) -> Row {
    let mut spread = Row::splat(0);
    // SAFETY: the module's demand.
    unsafe {
        let (up, down) = (_mm_cvtsi32_si128((16 - position - bits) as i32), _mm_cvtsi32_si128(16 - bits as i32));
        let kept = _mm256_set1_epi16(if is_signed { -1 } else { (1 << bits) - 1 });
        for at in 0..VECTORS {
            let signed = _mm256_sra_epi16(_mm256_sll_epi16(get(&row.0, at), up), down);
            set(&mut spread.0, at, _mm256_and_si256(signed, kept));
        }
    }
    spread
}

#[inline(always)]
pub unsafe fn add_pair_products<const COUNT: usize>(sums: &mut [u32; COUNT], a: &[u32; COUNT], b: &[u32; COUNT]) {
    for at in 0..COUNT / 8 {
        // SAFETY: the module's demand.
        unsafe {
            let sum = _mm256_add_epi32(get(sums, at), _mm256_madd_epi16(get(a, at), get(b, at)));
            set(sums, at, sum);
        }
    }
}

/// It loads lane by lane, since the gather instructions are slower on most hosts.
#[inline(always)]
pub unsafe fn gather<const WORDS: usize>(base: u64, offsets: &[u32; LANES]) -> [Row; WORDS] {
    let mut rows = [Row::splat(0); WORDS];
    for at in 0..VECTORS {
        // SAFETY: the module's demand, and the caller has checked the addresses.
        let words = unsafe {
            let mut from = [0; 8];
            for lane in 0..8 {
                // A volatile read keeps the compiler from extracting the offsets from vectors, which is slower.
                from[lane] = base.wrapping_add((&raw const offsets[8 * at + lane]).read_volatile().into());
            }
            match WORDS {
                1 => [gather_words(&from, 0); 4],
                2 | 3 => {
                    let [a, b] = gather_pairs(&from);
                    [a, b, if WORDS == 3 { gather_words(&from, 8) } else { a }, a]
                }
                _ => transpose([two_quads(&from, 0), two_quads(&from, 1), two_quads(&from, 2), two_quads(&from, 3)]),
            }
        };
        for word in 0..WORDS {
            // SAFETY: the module's demand.
            unsafe { set(&mut rows[word].0, at, words[word]) };
        }
    }
    rows
}

#[inline(always)]
unsafe fn gather_words(from: &[u64; 8], skipped: u64) -> __m256i {
    // SAFETY: that of `gather`.
    unsafe {
        let mut words = [_mm256_setzero_si256(); 8];
        for lane in 0..8 {
            words[lane] = _mm256_set1_epi32(((from[lane] + skipped) as *const i32).read_unaligned());
        }
        let [a, b, c, d, e, f, g, h] = words;
        let low = _mm256_blend_epi32::<0x0c>(_mm256_blend_epi32::<0x02>(a, b), _mm256_blend_epi32::<0x08>(c, d));
        let high = _mm256_blend_epi32::<0xc0>(_mm256_blend_epi32::<0x20>(e, f), _mm256_blend_epi32::<0x80>(g, h));
        _mm256_blend_epi32::<0xf0>(low, high)
    }
}

#[inline(always)]
unsafe fn gather_pairs(from: &[u64; 8]) -> [__m256i; 2] {
    // SAFETY: that of `gather`.
    unsafe {
        let mut pairs = [0; 8];
        for lane in 0..8 {
            pairs[lane] = (from[lane] as *const i64).read_unaligned();
        }
        let [a, b, c, d, e, f, g, h] = pairs;
        let first = _mm256_castsi256_ps(_mm256_setr_epi64x(a, b, e, f));
        let second = _mm256_castsi256_ps(_mm256_setr_epi64x(c, d, g, h));
        let (low, high) = (_mm256_shuffle_ps::<0x88>(first, second), _mm256_shuffle_ps::<0xdd>(first, second));
        [_mm256_castps_si256(low), _mm256_castps_si256(high)]
    }
}

/// Four words of a lane, and those of the fourth after it.
#[inline(always)]
unsafe fn two_quads(from: &[u64; 8], lane: usize) -> __m256i {
    // SAFETY: that of `gather`.
    unsafe { _mm256_loadu2_m128i(from[lane + 4] as *const __m128i, from[lane] as *const __m128i) }
}

/// Transposes the 4 by 4 words in the low halves of the vectors, and those in the high halves.
#[inline(always)]
unsafe fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    // SAFETY: the module's demand.
    unsafe {
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        [
            _mm256_unpacklo_epi64(ab_low, cd_low),
            _mm256_unpackhi_epi64(ab_low, cd_low),
            _mm256_unpacklo_epi64(ab_high, cd_high),
            _mm256_unpackhi_epi64(ab_high, cd_high),
        ]
    }
}

/// For two or four words.
#[inline(always)]
pub unsafe fn interleave<const WORDS: usize>(rows: &[Row; WORDS]) -> [[u32; WORDS]; LANES] {
    let mut elements = [[0; WORDS]; LANES];
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe {
            let (a, b) = (get(&rows[0].0, at), get(&rows[1 % WORDS].0, at));
            let parts = match WORDS {
                2 => [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b), a, b],
                _ => transpose([a, b, get(&rows[2 % WORDS].0, at), get(&rows[3 % WORDS].0, at)]),
            };
            for pair in 0..WORDS / 2 {
                let (first, second) = (parts[2 * pair], parts[2 * pair + 1]);
                set(&mut elements, WORDS * at + pair, _mm256_permute2x128_si256::<0x20>(first, second));
                set(&mut elements, WORDS * at + WORDS / 2 + pair, _mm256_permute2x128_si256::<0x31>(first, second));
            }
        }
    }
    elements
}
