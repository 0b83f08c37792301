//! The operations of [`super::rows`] in the host's vector instructions.
//!
//! Each function demands a host with AVX2 and F16C, and is inlined into code that is compiled for one.

use std::arch::asm;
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
    // SAFETY: the module's demand.
    unsafe {
        let low = _mm256_packs_epi32(opaque(get(words, 0)), opaque(get(words, 1)));
        let high = _mm256_packs_epi32(opaque(get(words, 2)), opaque(get(words, 3)));
        let bytes =
            _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        _mm256_movemask_epi8(bytes) as u32
    }
}

#[inline(always)]
pub unsafe fn spread_bits(mask: u32) -> [u32; LANES] {
    let mut words = [0; LANES];
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe { set(&mut words, at, _mm256_castps_si256(spread_mask(mask, at))) };
    }
    words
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
pub unsafe fn uniform(words: &[u32; LANES]) -> Option<u32> {
    // SAFETY: the module's demand.
    unsafe {
        let first = _mm256_castsi256_si128(opaque(get(words, 0)));
        let (wanted, mut differences) = (_mm256_broadcastd_epi32(first), _mm256_setzero_si256());
        for at in 0..VECTORS {
            differences = _mm256_or_si256(differences, _mm256_xor_si256(opaque(get(words, at)), wanted));
        }
        (_mm256_testz_si256(differences, differences) != 0).then_some(_mm_cvtsi128_si32(first) as u32)
    }
}

#[inline(always)]
pub unsafe fn pick_bytes(high: &Row, low: &Row, selectors: &Row) -> Row {
    let mut picked = Row::splat(0);
    // SAFETY: the module's demand.
    unsafe {
        let words = _mm256_broadcastsi128_si256(_mm_setr_epi32(0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c));
        for at in 0..VECTORS {
            let bytes = _mm256_or_si256(_mm256_and_si256(get(&selectors.0, at), _mm256_set1_epi8(3)), words);
            let (high, low) =
                (_mm256_shuffle_epi8(get(&high.0, at), bytes), _mm256_shuffle_epi8(get(&low.0, at), bytes));
            set(&mut picked.0, at, _mm256_blendv_epi8(low, high, _mm256_slli_epi32::<5>(get(&selectors.0, at))));
        }
    }
    picked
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
    if COUNT == 4 {
        // SAFETY: the module's demand, and each array has 16 bytes.
        unsafe {
            let products = _mm_madd_epi16(_mm_loadu_si128(a.as_ptr().cast()), _mm_loadu_si128(b.as_ptr().cast()));
            _mm_storeu_si128(sums.as_mut_ptr().cast(), _mm_add_epi32(_mm_loadu_si128(sums.as_ptr().cast()), products));
        }
    }
    for at in 0..COUNT / 8 {
        // SAFETY: the module's demand.
        unsafe {
            let sum = _mm256_add_epi32(get(sums, at), _mm256_madd_epi16(get(a, at), get(b, at)));
            set(sums, at, sum);
        }
    }
}

/// A vector whose words have their top bit set where `mask` has the lanes of this part of a row.
#[inline(always)]
unsafe fn spread_mask(mask: u32, vector: usize) -> __m256 {
    // SAFETY: the module's demand.
    unsafe {
        let shifts =
            _mm256_sub_epi32(_mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24), _mm256_set1_epi32(8 * vector as i32));
        _mm256_castsi256_ps(opaque(_mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), shifts)))
    }
}

/// Hides where a vector came from. The compiler would otherwise treat some lanes apart, or go by way of booleans.
#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut vector: __m256i) -> __m256i {
    // SAFETY: it has no instruction.
    unsafe { asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
    vector
}

#[inline(always)]
unsafe fn choose(if_clear: __m256i, if_set: __m256i, top_bits: __m256) -> __m256i {
    // SAFETY: the module's demand.
    unsafe {
        _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(if_clear), _mm256_castsi256_ps(if_set), top_bits))
    }
}

#[inline(always)]
pub unsafe fn select(if_clear: &Row, if_set: &Row, mask: u32) -> Row {
    let mut row = Row::splat(0);
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe { set(&mut row.0, at, choose(get(&if_clear.0, at), get(&if_set.0, at), spread_mask(mask, at))) };
    }
    row
}

#[inline(always)]
pub unsafe fn blend(row: &mut Row, new: &Row, mask: u32) {
    for at in 0..VECTORS {
        // SAFETY: the module's demand, and a row is aligned.
        unsafe {
            // A plain read would let the compiler make this a masked store, which is slow on AMD's processors.
            let old = row.as_ptr().cast::<__m256i>().add(at).read_volatile();
            set(&mut row.0, at, choose(old, get(&new.0, at), spread_mask(mask, at)));
        }
    }
}

/// For each word of `sources`, the one that its low four bits name among the 16 from vector `first` on.
#[inline(always)]
unsafe fn among_sixteen(rows: &[Row], first: usize, sources: __m256i) -> __m256i {
    // SAFETY: the module's demand.
    unsafe {
        let low = _mm256_permutevar8x32_epi32(get(rows, first), sources);
        let high = _mm256_permutevar8x32_epi32(get(rows, first + 1), sources);
        choose(low, high, _mm256_castsi256_ps(_mm256_slli_epi32::<28>(sources)))
    }
}

#[inline(always)]
pub unsafe fn permute_sixteens(row: &Row, sources: &[u32; LANES]) -> Row {
    let mut permuted = Row::splat(0);
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe { set(&mut permuted.0, at, among_sixteen(std::array::from_ref(row), at & 2, get(sources, at))) };
    }
    permuted
}

#[inline(always)]
pub unsafe fn permute(row: &Row, sources: &[u32; LANES]) -> Row {
    let (mut permuted, rows) = (Row::splat(0), std::array::from_ref(row));
    for at in 0..VECTORS {
        // SAFETY: the module's demand.
        unsafe {
            let sources = get(sources, at);
            let (low, high) = (among_sixteen(rows, 0, sources), among_sixteen(rows, 2, sources));
            set(&mut permuted.0, at, choose(low, high, _mm256_castsi256_ps(_mm256_slli_epi32::<27>(sources))));
        }
    }
    permuted
}

/// It loads lane by lane, since the gather instructions are slower on most hosts. The loads are in assembly, as the
/// compiler would take the offsets and the data through general registers and the stack.
#[inline(always)]
pub unsafe fn gather<const WORDS: usize>(base: u64, offsets: &[u32; LANES]) -> [Row; WORDS] {
    let mut rows = [Row::splat(0); WORDS];
    for (at, offsets) in offsets.as_chunks::<8>().0.iter().enumerate() {
        // SAFETY: the module's demand, and the caller has checked the addresses.
        unsafe {
            let words = match WORDS {
                1 => [load_words(base, offsets); 4],
                2 | 3 => {
                    let first = _mm256_castsi256_ps(load_pairs::<0>(base, offsets));
                    let second = _mm256_castsi256_ps(load_pairs::<8>(base, offsets));
                    let low = _mm256_castps_si256(_mm256_shuffle_ps::<0x88>(first, second));
                    let high = _mm256_castps_si256(_mm256_shuffle_ps::<0xdd>(first, second));
                    [low, high, if WORDS == 3 { load_words(base + 8, offsets) } else { low }, low]
                }
                _ => transpose([
                    load_quads::<0>(base, offsets),
                    load_quads::<4>(base, offsets),
                    load_quads::<8>(base, offsets),
                    load_quads::<12>(base, offsets),
                ]),
            };
            for word in 0..WORDS {
                set(&mut rows[word].0, at, words[word]);
            }
        }
    }
    rows
}

/// Broadcasts what lies at the offset that is `$skipped` bytes into the offsets, and blends it into the result.
macro_rules! blend_in {
    ($broadcast:literal, $skipped:literal, $mask:literal) => {
        concat!(
            "mov {offset:e}, [{offsets} + ",
            $skipped,
            "]\n",
            $broadcast,
            " {next}, [{base} + {offset}]\n",
            "vpblendd {result}, {result}, {next}, ",
            $mask,
        )
    };
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load_words(base: u64, offsets: &[u32; 8]) -> __m256i {
    let result;
    // SAFETY: that of `gather`.
    unsafe {
        asm!(
            "mov {offset:e}, [{offsets}]",
            "vmovd {result:x}, dword ptr [{base} + {offset}]",
            blend_in!("vpbroadcastd", "4", "0x02"),
            blend_in!("vpbroadcastd", "8", "0x04"),
            blend_in!("vpbroadcastd", "12", "0x08"),
            blend_in!("vpbroadcastd", "16", "0x10"),
            blend_in!("vpbroadcastd", "20", "0x20"),
            blend_in!("vpbroadcastd", "24", "0x40"),
            blend_in!("vpbroadcastd", "28", "0x80"),
            base = in(reg) base, offsets = in(reg) offsets, offset = out(reg) _,
            result = out(ymm_reg) result, next = out(ymm_reg) _,
            options(nostack, readonly, preserves_flags),
        );
    }
    result
}

/// Two words of a lane, of the next, and of the fourth after each. `SKIPPED` counts the bytes of earlier offsets.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load_pairs<const SKIPPED: usize>(base: u64, offsets: &[u32; 8]) -> __m256i {
    let result;
    // SAFETY: that of `gather`.
    unsafe {
        asm!(
            "mov {offset:e}, [{offsets} + {skipped}]",
            "vmovq {result:x}, qword ptr [{base} + {offset}]",
            blend_in!("vpbroadcastq", "{skipped} + 4", "0x0c"),
            blend_in!("vpbroadcastq", "{skipped} + 16", "0x30"),
            blend_in!("vpbroadcastq", "{skipped} + 20", "0xc0"),
            base = in(reg) base, offsets = in(reg) offsets, offset = out(reg) _, skipped = const SKIPPED,
            result = out(ymm_reg) result, next = out(ymm_reg) _,
            options(nostack, readonly, preserves_flags),
        );
    }
    result
}

/// Four words of a lane, and those of the fourth after it.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load_quads<const SKIPPED: usize>(base: u64, offsets: &[u32; 8]) -> __m256i {
    let result;
    // SAFETY: that of `gather`.
    unsafe {
        asm!(
            "mov {offset:e}, [{offsets} + {skipped}]",
            "vmovdqu {result:x}, [{base} + {offset}]",
            "mov {offset:e}, [{offsets} + {skipped} + 16]",
            "vinserti128 {result}, {result}, [{base} + {offset}], 1",
            base = in(reg) base, offsets = in(reg) offsets, offset = out(reg) _, skipped = const SKIPPED,
            result = out(ymm_reg) result,
            options(nostack, readonly, preserves_flags),
        );
    }
    result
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
