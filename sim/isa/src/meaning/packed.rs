//! Vector instructions on several small values in a word: packed and mixed math, and dot products.

use super::halves;
use super::integer::Integer;
use super::vector::Trait::{
    Accumulates, DotProduct, KeepsDenormalInputs, KeepsDenormalResult, NoDpp, NoOutputModifiers, NoVop3, TakesClamp,
    WritesHighHalf,
};
use super::vector::{Behavior, Operations, VectorOpcode};
use crate::bits::join;
use crate::float::arithmetic::round_sum;
use crate::float::{Bf16, Env, F16, Float, Mode};
use crate::lanes::{Clamp, Lanewise, Operands, Output, Parameter, Type, flushed, rowwise, serial, vectorized};
use crate::registers::{Row, for_lanes};

pub(super) fn declare(ops: &mut Operations) {
    packed(ops);
    mixed(ops);
    dot_products(ops);
}

fn packed(ops: &mut Operations) {
    let integers = "mad_i16 mul_lo_u16 add_nc_i16 sub_nc_i16 lshlrev_b16 lshrrev_b16 ashrrev_i16 \
        max_i16 min_i16 mad_u16 add_nc_u16 sub_nc_u16 max_u16 min_u16";
    for name in integers.split(' ') {
        let opcode = ops.copy(&format!("v_pk_{}", name.replace("_nc", "")), &format!("v_{name}"));
        on_both_halves(opcode, Type::PairI16).with(NoDpp).with(TakesClamp);
    }
    for name in "fma add mul min max min_num max_num minimum maximum minimum3 maximum3".split(' ') {
        let opcode = ops.copy(&format!("v_pk_{name}_f16"), &format!("v_{name}_f16"));
        on_both_halves(opcode, Type::PairF16).with(NoDpp).both_halves =
            halves::forms(name).map(|forms| forms.paired.kernel);
    }
    on_both_halves(ops.copy("v_pk_fmac_f16", "v_fmac_f16"), Type::PairF16).with(NoVop3).with(NoDpp);
    for name in ["fma", "add", "mul"] {
        on_both_words(ops.copy(&format!("v_pk_{name}_f32"), &format!("v_{name}_f32")));
    }
    // Each source gives one word, the one that its `op_sel` bit chooses.
    let word = |pair: u64, select: u32| (pair >> (32 * (select & 1))) as u32;
    let gather = move |a: u64, b: u64, Parameter([_, select])| join(word(a, select), word(b, select >> 1));
    ops.add("v_pk_mov_b32", vectorized(gather)).with(NoDpp).sources.fill(Type::PairF32);
}

fn on_both_words(opcode: &mut VectorOpcode) {
    if let Behavior::Lanes(kernel) = opcode.behavior {
        opcode.behavior = Behavior::PackedWords(kernel);
    }
    opcode.result = Some(Type::PairF32);
    opcode.with(NoDpp).sources.fill(Type::PairF32);
}

fn on_both_halves(opcode: &mut VectorOpcode, pair: Type) -> &mut VectorOpcode {
    if let Behavior::Lanes(kernel) = opcode.behavior {
        opcode.behavior = Behavior::Packed(kernel);
    }
    opcode.result = Some(pair);
    opcode.sources.fill(pair);
    opcode
}

fn mixed(ops: &mut Operations) {
    let with_mixed_sources = |opcode: &mut VectorOpcode| {
        if let Behavior::Lanes(kernel) = opcode.behavior {
            opcode.behavior = Behavior::Mixed(kernel);
        }
    };
    with_mixed_sources(ops.copy("v_fma_mix_f32", "v_fma_f32"));
    with_mixed_sources(ops.add("v_fma_mixlo_f16", halves::fma_and_narrow()));
    ops.copy("v_fma_mixhi_f16", "v_fma_mixlo_f16").with(WritesHighHalf);
}

#[rustfmt::skip]
fn dot_products(ops: &mut Operations) {
    ops.add("v_dot2_f32_f16", halfwise(vectorized(|a: [F16; 2], b: [F16; 2], c: f32, env: Env| {
        let flushes = env.mode.has(Mode::FLUSHES_SHORT_FACTORS);
        if flushes { dot2(a.map(F16::flushed), b.map(F16::flushed), c.flushed()).flushed() } else { dot2(a, b, c) }
    })));
    ops.add("v_dot2_f32_bf16", serial(dot2::<Bf16, f32>));
    ops.copy("v_dot2acc_f32_f16", "v_dot2_f32_f16").with(Accumulates).with(NoVop3);
    ops.copy("v_dot2acc_f32_bf16", "v_dot2_f32_bf16").with(Accumulates);
    ops.add("v_dot2_f16_f16", serial(dot2::<F16, F16>))
        .with(KeepsDenormalInputs).with(KeepsDenormalResult).with(NoOutputModifiers);
    ops.add("v_dot2_bf16_bf16", serial(|a: [Bf16; 2], b: [Bf16; 2], c: Bf16| {
        dot2(a.map(Float::flushed), b.map(Float::flushed), c.flushed()).flushed()
    })).with(NoOutputModifiers);
    ops.add("v_dot4_i32_iu8", bytewise::<i32>(vectorized(signed_dot::<8>), None)).with(NoDpp);
    ops.add("v_dot4_u32_u8", bytewise::<u32>(vectorized(unsigned_dot::<8>), Some(0))).with(NoDpp);
    ops.add("v_dot8_i32_iu4", serial(signed_dot::<4>)).with(NoDpp);
    ops.add("v_dot8_u32_u4", serial(unsigned_dot::<4>)).with(NoDpp);
    ops.add("v_dot4_i32_i8", bytewise::<i32>(vectorized(|a, b, c: i32, clamp| c.plus(integer_dot(a, b, 8, BOTH_SIGNED), clamp)), Some(BOTH_SIGNED)));
    ops.add("v_dot8_i32_i4", serial(|a, b, c: i32, clamp| c.plus(integer_dot(a, b, 4, BOTH_SIGNED), clamp)));
    ops.add("v_dot2_i32_i16", serial(|a: i32, b: i32, c: i32, clamp| {
        let product = |at: u32| i64::from((a >> at) as i16) * i64::from((b >> at) as i16);
        i32::fit(product(0) + product(16) + i64::from(c), clamp)
    })).sources[..2].fill(Type::PairI16);
    ops.add("v_dot2_u32_u16", serial(|a: u32, b: u32, c: u32, clamp| {
        let product = |at: u32| i64::from((a >> at) as u16) * i64::from((b >> at) as u16);
        u32::fit(product(0) + product(16) + i64::from(c), clamp)
    })).sources[..2].fill(Type::PairI16);
    ops.mark("v_dot2_f32_f16 v_dot2_f32_bf16 v_dot2acc_f32_f16 v_dot2acc_f32_bf16 v_dot4_u32_u8 v_dot8_u32_u4", DotProduct);
    ops.mark("v_dot4_i32_i8 v_dot8_i32_i4 v_dot2_i32_i16 v_dot2_u32_u16", DotProduct);
    for (name, original) in [("v_dot2c_i32_i16", "v_dot2_i32_i16"), ("v_dot4c_i32_i8", "v_dot4_i32_i8"), ("v_dot8c_i32_i4", "v_dot8_i32_i4")] {
        ops.copy(name, original).with(Accumulates).with(NoVop3);
    }
}

/// The signs of [`integer_dot`] for two signed factors.
pub const BOTH_SIGNED: u32 = 0b11;

/// Rounds to nearest whatever the mode. The manual leaves the width of the partial sums open; here
/// they are `f64`.
#[inline(always)]
fn dot2<Factor: Float, Sum: Float>(a: [Factor; 2], b: [Factor; 2], c: Sum) -> Sum {
    round_sum(a[0].widen() * b[0].widen() + a[1].widen() * b[1].widen() + c.widen())
}

/// Gives the dot product of `f16` pairs a quick path.
fn halfwise(general: Lanewise) -> Lanewise {
    rowwise::<f32>(
        general,
        #[inline(always)]
        |x: Operands| {
            if x.mode.has(Mode::FLUSHES_SHORT_FACTORS) {
                return None;
            }
            let (a, b, c) = (x.words(0), x.words(1), x.floats(2));
            let (a_low, b_low) = (x.cpu.widen_half(a, false), x.cpu.widen_half(b, false));
            let (a_high, b_high) = (x.cpu.widen_half(a, true), x.cpu.widen_half(b, true));
            // Each product is exact in `f32`.
            let (low, high) =
                (for_lanes(|lane| a_low[lane] * b_low[lane]), for_lanes(|lane| a_high[lane] * b_high[lane]));
            let sums = for_lanes(|lane| (low[lane].widen() + high[lane].widen() + c[lane].widen()) as f32);
            Some(Row(for_lanes(|lane| flushed(sums[lane].to_bits(), x.call.flushes[1]))))
        },
    )
}

/// Gives a dot product of bytes a quick path. Without `signs`, the parameter has them.
fn bytewise<R: Output + Integer + 'static>(general: Lanewise, signs: Option<u32>) -> Lanewise {
    rowwise::<R>(
        general,
        #[inline(always)]
        move |x: Operands| {
            let signs = signs.unwrap_or(x.call.parameter[0]);
            let mut sums = if x.call.clamp { Row::splat(0) } else { *x.words(2) };
            for position in [0, 8] {
                let a = x.cpu.spread_fields(x.words(0), position, 8, signs & 1 != 0);
                let b = x.cpu.spread_fields(x.words(1), position, 8, signs & 2 != 0);
                x.cpu.add_pair_products(&mut sums, &a, &b);
            }
            if x.call.clamp {
                let (addends, of) = (x.words(2), |word: u32| R::fit(word.into(), Clamp(false)));
                sums = Row(for_lanes(|lane| of(addends[lane]).plus(of(sums[lane]), Clamp(true)).split().0));
            }
            Some(sums)
        },
    )
}

/// The parameter is the `neg` bits, which here say which of the two sources are signed.
#[inline(always)]
fn signed_dot<const BITS: u32>(a: u32, b: u32, c: i32, Parameter([signs, _]): Parameter, clamp: Clamp) -> i32 {
    c.plus(integer_dot(a, b, BITS, signs), clamp)
}

#[inline(always)]
fn unsigned_dot<const BITS: u32>(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
    c.plus(integer_dot(a, b, BITS, 0) as u32, clamp)
}

/// The dot product of the `bits`-wide fields of two words. Bits 0 and 1 of `signs` make the
/// fields of `a` and of `b` signed.
#[inline(always)]
pub fn integer_dot(a: u32, b: u32, bits: u32, signs: u32) -> i32 {
    let field = |word: u32, index: u32, is_signed: u32| {
        let sign = (is_signed & 1) << (bits - 1);
        (word >> (bits * index) & ((1 << bits) - 1) ^ sign) as i32 - sign as i32
    };
    let mut sum = 0;
    for index in 0..32 / bits {
        sum += field(a, index, signs) * field(b, index, signs >> 1);
    }
    sum
}
