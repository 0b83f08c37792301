//! Vector instructions on integers and bits.

use super::vector::Operations;
use super::vector::Trait::{HasTruthTable, NoDpp, NoVop3, ReadsAccumulator, TakesClamp, WritesAccumulator};
use crate::bits::{low_bits, pack};
use crate::float::F16;
use crate::lanes::{Clamp, LaneId, Lanewise, Operands, Parameter, Source, rowwise, serial, vectorized};
use crate::registers::{LANES, Row, for_lanes};

pub(super) fn declare(ops: &mut Operations) {
    moves_and_logic(ops);
    shifts_and_fields(ops);
    sums(ops);
    products(ops);
    extremes(ops);
    bytes(ops);
}

#[rustfmt::skip]
fn moves_and_logic(ops: &mut Operations) {
    ops.add("v_mov_b32", vectorized(|a: u32| a));
    ops.add("v_mov_b16", vectorized(|a: u16| a));
    ops.add("v_mov_b64", vectorized(|a: u64| a));
    ops.copy("v_accvgpr_read_b32", "v_mov_b32").with(ReadsAccumulator);
    ops.copy("v_accvgpr_write_b32", "v_mov_b32").with(WritesAccumulator);
    ops.copy("v_accvgpr_mov_b32", "v_accvgpr_read_b32").with(WritesAccumulator).with(NoVop3);
    ops.add("v_bitop3_b32", vectorized(by_truth_table)).with(HasTruthTable);
    ops.add("v_bitop3_b16", serial(|a: u16, b: u16, c: u16, table| by_truth_table(a.into(), b.into(), c.into(), table) as u16)).with(HasTruthTable);
    ops.add("v_prng_b32", serial(|a: u32| a << 1 ^ if a >> 31 != 0 { 197 } else { 0 }));
    ops.add("v_ashr_pk_i8_i32", serial(|a: i32, b: i32, by: u32| u16::from_le_bytes([a, b].map(|x| x.wrapping_shr(by).clamp(-128, 127) as u8))));
    ops.add("v_ashr_pk_u8_i32", serial(|a: i32, b: i32, by: u32| u16::from_le_bytes([a, b].map(|x| x.wrapping_shr(by).clamp(0, 255) as u8))));
    ops.add("v_cndmask_b32", vectorized(select::<f32>)).bitwise();
    ops.add("v_cndmask_b16", vectorized(select::<F16>)).bitwise();
    ops.add("v_not_b32", vectorized(|a: u32| !a));
    ops.add("v_and_b32", vectorized(|a: u32, b: u32| a & b));
    ops.add("v_or_b32", vectorized(|a: u32, b: u32| a | b));
    ops.add("v_xor_b32", vectorized(|a: u32, b: u32| a ^ b));
    ops.add("v_xnor_b32", vectorized(|a: u32, b: u32| !(a ^ b)));
    ops.add("v_not_b16", vectorized(|a: u16| !a));
    ops.add("v_and_b16", vectorized(|a: u16, b: u16| a & b));
    ops.add("v_or_b16", vectorized(|a: u16, b: u16| a | b));
    ops.add("v_xor_b16", vectorized(|a: u16, b: u16| a ^ b));
    ops.add("v_xor3_b32", vectorized(|a: u32, b: u32, c: u32| a ^ b ^ c));
    ops.add("v_and_or_b32", vectorized(|a: u32, b: u32, c: u32| a & b | c));
    ops.add("v_or3_b32", vectorized(|a: u32, b: u32, c: u32| a | b | c));
    ops.add("v_bfi_b32", vectorized(|mask: u32, b: u32, c: u32| mask & b | !mask & c));
    ops.add("v_cvt_i32_i16", vectorized(|a: i16| i32::from(a)));
    ops.add("v_cvt_u32_u16", vectorized(|a: u16| u32::from(a)));
    ops.add("v_cvt_pk_u16_u32", serial(|a: u32, b: u32| pack(a.min(0xffff), b.min(0xffff))));
    ops.add("v_cvt_pk_i16_i32", serial(|a: i32, b: i32| {
        pack(a.clamp(-0x8000, 0x7fff) as u32, b.clamp(-0x8000, 0x7fff) as u32)
    }));
    ops.add("v_sat_pk_u8_i16", serial(|a: i32| {
        u16::from_le_bytes([a as i16, (a >> 16) as i16].map(|half| half.clamp(0, 255) as u8))
    }));
}

#[rustfmt::skip]
fn shifts_and_fields(ops: &mut Operations) {
    ops.add("v_lshlrev_b32", vectorized(|by: u32, b: u32| b.wrapping_shl(by)));
    ops.add("v_lshrrev_b32", vectorized(|by: u32, b: u32| b.wrapping_shr(by)));
    ops.add("v_ashrrev_i32", vectorized(|by: u32, b: i32| b.wrapping_shr(by)));
    ops.add("v_lshlrev_b16", vectorized(|by: u16, b: u16| b << (by & 15)));
    ops.add("v_lshrrev_b16", vectorized(|by: u16, b: u16| b >> (by & 15)));
    ops.add("v_ashrrev_i16", vectorized(|by: u16, b: i16| b >> (by & 15)));
    ops.add("v_lshlrev_b64", vectorized(|by: u32, b: u64| b.wrapping_shl(by)));
    ops.add("v_lshrrev_b64", vectorized(|by: u32, b: u64| b.wrapping_shr(by)));
    ops.add("v_ashrrev_i64", vectorized(|by: u32, b: i64| b.wrapping_shr(by)));
    ops.add("v_lshl_add_u32", vectorized(|a: u32, by: u32, c: u32| a.wrapping_shl(by).wrapping_add(c)));
    // The manual has a shift of more than 4 count as none.
    ops.add("v_lshl_add_u64", vectorized(|a: u64, by: u32, c: u64| (if by & 7 > 4 { a } else { a << (by & 7) }).wrapping_add(c)));
    ops.add("v_add_lshl_u32", vectorized(|a: u32, b: u32, by: u32| a.wrapping_add(b).wrapping_shl(by)));
    ops.add("v_lshl_or_b32", vectorized(|a: u32, by: u32, c: u32| a.wrapping_shl(by) | c));
    ops.add("v_alignbit_b32", vectorized(funnel_shift)).with(TakesClamp);
    ops.add("v_alignbyte_b32", vectorized(|high: u32, low: u32, by: u16| funnel_shift(high, low, by << 3))).with(TakesClamp);
    ops.add("v_bfe_u32", vectorized(|a: u32, at: u32, size: u32| a.wrapping_shr(at) & field_mask(size)));
    ops.add("v_bfe_i32", vectorized(|a: i32, at: u32, size: u32| {
        let sign = field_mask(size).wrapping_add(1) >> 1;
        (a.wrapping_shr(at) as u32 & field_mask(size) ^ sign).wrapping_sub(sign)
    }));
    ops.add("v_bfm_b32", vectorized(|size: u32, at: u32| field_mask(size).wrapping_shl(at)));
    ops.add("v_bfrev_b32", vectorized(u32::reverse_bits));
    ops.add("v_clz_i32_u32", vectorized(leading_zeros));
    ops.add("v_ctz_i32_b32", vectorized(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }));
    ops.add("v_cls_i32", serial(|a: i32| leading_zeros((a ^ a >> 31) as u32)));
    ops.add("v_bcnt_u32_b32", vectorized(|a: u32, b: u32| a.count_ones().wrapping_add(b)));
    ops.add("v_mbcnt_lo_u32_b32", vectorized(|mask: u32, b: u32, LaneId(lane)| {
        (mask & low_bits(lane) as u32).count_ones().wrapping_add(b)
    }));
    ops.add("v_mbcnt_hi_u32_b32", vectorized(|mask: u32, b: u32, LaneId(lane)| {
        (mask & (low_bits(lane) >> 32) as u32).count_ones().wrapping_add(b)
    }));
}

#[rustfmt::skip]
fn sums(ops: &mut Operations) {
    ops.add("v_add_nc_u32", vectorized(u32::plus));
    ops.add("v_sub_nc_u32", vectorized(u32::minus));
    ops.add("v_subrev_nc_u32", vectorized(|a: u32, b: u32, clamp| b.minus(a, clamp)));
    ops.add("v_add_nc_i32", vectorized(i32::plus));
    ops.add("v_sub_nc_i32", vectorized(i32::minus));
    ops.add("v_add_nc_u16", vectorized(u16::plus));
    ops.add("v_sub_nc_u16", vectorized(u16::minus));
    ops.add("v_subrev_nc_u16", vectorized(|a: u16, b: u16, clamp| b.minus(a, clamp)));
    ops.add("v_add_nc_i16", vectorized(i16::plus));
    ops.add("v_sub_nc_i16", vectorized(i16::minus));
    ops.add("v_add3_u32", vectorized(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)));
    ops.add("v_xad_u32", vectorized(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)));
    ops.add("v_add_co_u32", vectorized(|a, b, clamp| add_with_carry(a, b, false, clamp)));
    ops.add("v_sub_co_u32", vectorized(|a, b, clamp| sub_with_borrow(a, b, false, clamp)));
    ops.add("v_subrev_co_u32", vectorized(|a, b, clamp| sub_with_borrow(b, a, false, clamp)));
    ops.add("v_add_co_ci_u32", vectorized(add_with_carry));
    ops.add("v_sub_co_ci_u32", vectorized(sub_with_borrow));
    ops.add("v_subrev_co_ci_u32", vectorized(|a, b, borrow, clamp| sub_with_borrow(b, a, borrow, clamp)));
}

#[rustfmt::skip]
fn products(ops: &mut Operations) {
    ops.add("v_mul_lo_u32", vectorized(u32::wrapping_mul)).with(NoDpp);
    ops.add("v_mul_hi_u32", vectorized(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32)).with(NoDpp);
    ops.add("v_mul_hi_i32", vectorized(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32)).with(NoDpp);
    ops.add("v_mul_lo_u16", vectorized(u16::wrapping_mul));
    ops.add("v_mul_i32_i24", vectorized(|a, b, clamp| i32::fit(signed_24(a, b), clamp)));
    ops.add("v_mul_hi_i32_i24", vectorized(|a, b| (signed_24(a, b) >> 32) as i32));
    ops.add("v_mul_u32_u24", vectorized(|a, b, clamp| u32::fit(unsigned_24(a, b), clamp)));
    ops.add("v_mul_hi_u32_u24", vectorized(|a, b| (unsigned_24(a, b) >> 32) as u32));
    ops.add("v_mad_i32_i24", vectorized(|a, b, c: i32, clamp| i32::fit(signed_24(a, b) + i64::from(c), clamp)));
    ops.add("v_mad_u32_u24", vectorized(|a, b, c: u32, clamp| u32::fit(unsigned_24(a, b) + i64::from(c), clamp)));
    ops.add("v_mad_u16", vectorized(multiply_add::<u16, u16>));
    ops.add("v_mad_i16", vectorized(multiply_add::<i16, i16>));
    ops.add("v_mad_u32_u16", serial(multiply_add::<u16, u32>));
    ops.add("v_mad_i32_i16", serial(multiply_add::<i16, i32>));
    ops.add("v_mad_u64_u32", vectorized(|a: u32, b: u32, c: u64, Clamp(clamp)| {
        let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
        (if clamp && sum < c { u64::MAX } else { sum }, sum < c)
    }));
    ops.add("v_mad_i64_i32", vectorized(|a: i32, b: i32, c: i64, Clamp(clamp)| {
        let product = i64::from(a) * i64::from(b);
        // The flag is bit 64 of the sum, which is its true sign.
        let saturated = product.saturating_add(c);
        (if clamp { saturated } else { product.wrapping_add(c) }, saturated < 0)
    }));
}

#[rustfmt::skip]
fn extremes(ops: &mut Operations) {
    ops.add("v_min_i32", vectorized(i32::min));
    ops.add("v_max_i32", vectorized(i32::max));
    ops.add("v_min_u32", vectorized(u32::min));
    ops.add("v_max_u32", vectorized(u32::max));
    ops.add("v_max_u16", vectorized(u16::max));
    ops.add("v_max_i16", vectorized(i16::max));
    ops.add("v_min_u16", vectorized(u16::min));
    ops.add("v_min_i16", vectorized(i16::min));
    ops.add("v_min3_i32", vectorized(min3::<i32>));
    ops.add("v_min3_u32", vectorized(min3::<u32>));
    ops.add("v_max3_i32", vectorized(max3::<i32>));
    ops.add("v_max3_u32", vectorized(max3::<u32>));
    ops.add("v_med3_i32", vectorized(median::<i32>));
    ops.add("v_med3_u32", vectorized(median::<u32>));
    ops.add("v_min3_i16", serial(min3::<i16>)).with(TakesClamp);
    ops.add("v_min3_u16", serial(min3::<u16>)).with(TakesClamp);
    ops.add("v_max3_i16", serial(max3::<i16>)).with(TakesClamp);
    ops.add("v_max3_u16", serial(max3::<u16>)).with(TakesClamp);
    ops.add("v_med3_i16", serial(median::<i16>)).with(TakesClamp);
    ops.add("v_med3_u16", serial(median::<u16>)).with(TakesClamp);
    ops.add("v_maxmin_u32", vectorized(|a: u32, b: u32, c: u32| a.max(b).min(c)));
    ops.add("v_minmax_u32", vectorized(|a: u32, b: u32, c: u32| a.min(b).max(c)));
    ops.add("v_maxmin_i32", vectorized(|a: i32, b: i32, c: i32| a.max(b).min(c)));
    ops.add("v_minmax_i32", vectorized(|a: i32, b: i32, c: i32| a.min(b).max(c)));
}

#[rustfmt::skip]
fn bytes(ops: &mut Operations) {
    ops.add("v_perm_b32", byte_permutation());
    ops.add("v_lerp_u8", serial(|a: u32, b: u32, round: u32| {
        let mean = |at: u32| ((a >> at & 0xff) + (b >> at & 0xff) + (round >> at & 1)) >> 1 << at;
        mean(0) | mean(8) | mean(16) | mean(24)
    }));
    ops.add("v_sad_u8", serial(|a, b, c: u32, clamp| c.plus(sad(a, b), clamp)));
    ops.add("v_sad_hi_u8", serial(|a, b, c: u32, clamp| c.plus(sad(a, b) << 16, clamp)));
    ops.add("v_sad_u16", serial(|a: u32, b: u32, c: u32, clamp| {
        c.plus((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16), clamp)
    }));
    ops.add("v_sad_u32", serial(|a: u32, b: u32, c: u32, clamp| c.plus(a.abs_diff(b), clamp)));
    ops.add("v_msad_u8", serial(|a, b, c: u32, clamp| c.plus(masked_sad(a, b), clamp)));
    ops.add("v_qsad_pk_u16_u8", serial(|a, b, c, clamp| quad_sad(a, b, c, clamp, sad)));
    ops.add("v_mqsad_pk_u16_u8", serial(|a, b, c, clamp| quad_sad(a, b, c, clamp, masked_sad)));
}

/// Arithmetic that wraps, or that saturates if the clamp bit is set.
pub trait Integer: Source + Copy + Into<i64> {
    fn plus(self, other: Self, clamp: Clamp) -> Self;
    fn minus(self, other: Self, clamp: Clamp) -> Self;
    fn fit(value: i64, clamp: Clamp) -> Self;
}

macro_rules! integer {
    ($($rust:ty),*) => {$(
        impl Integer for $rust {
            #[inline(always)]
            fn plus(self, other: Self, Clamp(clamp): Clamp) -> Self {
                if clamp { self.saturating_add(other) } else { self.wrapping_add(other) }
            }

            #[inline(always)]
            fn minus(self, other: Self, Clamp(clamp): Clamp) -> Self {
                if clamp { self.saturating_sub(other) } else { self.wrapping_sub(other) }
            }

            #[inline(always)]
            fn fit(value: i64, Clamp(clamp): Clamp) -> Self {
                (if clamp { value.clamp(Self::MIN.into(), Self::MAX.into()) } else { value }) as Self
            }
        }
    )*};
}

integer!(u16, i16, u32, i32);

#[inline(always)]
fn select<T>(if_clear: T, if_set: T, condition: bool) -> T {
    if condition { if_set } else { if_clear }
}

/// Bit `4a + 2b + c` of the table is the result for those three bits.
#[inline(always)]
fn by_truth_table(a: u32, b: u32, c: u32, Parameter([table, _]): Parameter) -> u32 {
    let mut result = 0;
    for row in 0..8 {
        let matches = |word: u32, bit: u32| if row & bit != 0 { word } else { !word };
        result |= matches(a, 4) & matches(b, 2) & matches(c, 1) & (table >> row & 1).wrapping_neg();
    }
    result
}

#[inline(always)]
fn funnel_shift(high: u32, low: u32, by: u16) -> u32 {
    low.wrapping_shr(by.into()) | (high << 1).wrapping_shl((!by).into())
}

#[inline(always)]
fn field_mask(size: u32) -> u32 {
    !u32::MAX.wrapping_shl(size)
}

#[inline(always)]
fn leading_zeros(a: u32) -> u32 {
    if a == 0 { u32::MAX } else { a.leading_zeros() }
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: bool, Clamp(clamp): Clamp) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    let carry = (a & b | (a | b) & !sum) >> 31 != 0;
    (if clamp & carry { u32::MAX } else { sum }, carry)
}

#[inline(always)]
fn sub_with_borrow(a: u32, b: u32, borrow: bool, Clamp(clamp): Clamp) -> (u32, bool) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    let borrow = (!a & b | (!a | b) & difference) >> 31 != 0;
    (if clamp & borrow { 0 } else { difference }, borrow)
}

/// The product of the low 24 bits of each factor.
#[inline(always)]
fn unsigned_24(a: u32, b: u32) -> i64 {
    i64::from(a & 0xff_ffff) * i64::from(b & 0xff_ffff)
}

#[inline(always)]
fn signed_24(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

#[inline(always)]
fn multiply_add<Factor: Integer, Sum: Integer>(a: Factor, b: Factor, c: Sum, clamp: Clamp) -> Sum {
    Sum::fit(a.into() * b.into() + c.into(), clamp)
}

#[inline(always)]
fn min3<T: Ord>(a: T, b: T, c: T) -> T {
    a.min(b).min(c)
}

#[inline(always)]
fn max3<T: Ord>(a: T, b: T, c: T) -> T {
    a.max(b).max(c)
}

#[inline(always)]
fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let mut result = 0;
    for position in 0..4 {
        let selector = selectors >> (8 * position) & 0xff;
        let data = (if selector & 4 == 0 { low } else { high }) >> (8 * (selector & 3));
        let sign = (if selector & 2 == 0 { low } else { high }) >> (15 + 16 * (selector & 1)) & 1;
        let constant = u32::from(selector > 12);
        let byte = if selector < 8 { data } else { (if selector < 12 { sign } else { constant }).wrapping_neg() };
        result |= (byte & 0xff) << (8 * position);
    }
    result
}

/// The quick path leaves out the selectors that copy a sign.
fn byte_permutation() -> Lanewise {
    rowwise::<u32>(
        vectorized(permute_bytes),
        #[inline(always)]
        |x: Operands| {
            let selectors = x.words(2);
            let picked = x.cpu.pick_bytes(x.words(0), x.words(1), selectors);
            if x.cpu.are_equal(&for_lanes(|lane| selectors[lane] & 0xf8f8_f8f8), &[0; LANES]) {
                return Some(picked);
            }
            // The top bit of each byte that exceeds a limit.
            let above =
                |word: u32, limit: u32| (((word & 0x7f7f_7f7f) + (0x7f - limit) * 0x0101_0101) | word) & 0x8080_8080;
            let fill = |top_bits: u32| (top_bits << 1).wrapping_sub(top_bits >> 7);
            let signs = for_lanes(|lane| above(selectors[lane], 7) & !above(selectors[lane], 11));
            let words =
                for_lanes(|lane| picked[lane] & !fill(above(selectors[lane], 7)) | fill(above(selectors[lane], 12)));
            x.cpu.are_equal(&signs, &[0; LANES]).then_some(Row(words))
        },
    )
}

/// The sum of the absolute differences of four bytes.
fn sad(a: u32, b: u32) -> u32 {
    a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

/// Like [`sad`], but leaves out the bytes where `reference` is zero.
pub fn masked_sad(a: u32, reference: u32) -> u32 {
    let mask = reference.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff });
    sad(a & u32::from_le_bytes(mask), reference)
}

/// Four sums, for the four windows of 4 bytes at the start of `data`.
fn quad_sad(data: u64, reference: u32, sums: u64, clamp: Clamp, sad: fn(u32, u32) -> u32) -> u64 {
    let window = |index: u32| {
        let added = sad((data >> (8 * index)) as u32, reference) as u16;
        u64::from(((sums >> (16 * index)) as u16).plus(added, clamp)) << (16 * index)
    };
    (0..4).map(window).sum()
}
