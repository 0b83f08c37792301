//! Vector instructions on several small values in a word: packed and mixed math, and dot products.

use super::Format::{Vop2, Vop3, Vop3p};
use super::integer::Integer;
use super::vector::Trait::{
    Accumulates, KeepsDenormalInputs, KeepsDenormalResult, NoDpp, NoOutputModifiers, NoVop3, TakesClamp, WritesHighHalf,
};
use super::vector::{Behavior, Rows, VectorOpcode};
use crate::float::arithmetic::{convert, fma, round_sum};
use crate::float::{Bf16, F16, Float};
use crate::lanes::{Clamp, Parameter, Type, serial, vectorized};

pub(super) fn declare(rows: &mut Rows) {
    packed(rows);
    mixed(rows);
    dot_products(rows);
}

fn packed(rows: &mut Rows) {
    let integers = "mad_i16 mul_lo_u16 add_nc_i16 sub_nc_i16 lshlrev_b16 lshrrev_b16 ashrrev_i16 \
        max_i16 min_i16 mad_u16 add_nc_u16 sub_nc_u16 max_u16 min_u16";
    for (number, name) in (0..).zip(integers.split(' ')) {
        let packed_name = format!("v_pk_{}", name.replace("_nc", ""));
        let opcode = rows.copy(Vop3p, number, &packed_name, &format!("v_{name}"));
        on_both_halves(opcode, Type::PairI16).with(NoDpp).with(TakesClamp);
    }
    for (number, name) in (14..).zip(["fma", "add", "mul", "min", "max"]) {
        let opcode = rows.copy(Vop3p, number, &format!("v_pk_{name}_f16"), &format!("v_{name}_f16"));
        on_both_halves(opcode, Type::PairF16).with(NoDpp);
    }
    on_both_halves(rows.copy(Vop2, 60, "v_pk_fmac_f16", "v_fmac_f16"), Type::PairF16).with(NoVop3).with(NoDpp);
}

fn on_both_halves(opcode: &mut VectorOpcode, pair: Type) -> &mut VectorOpcode {
    if let Behavior::Lanes(kernel) = opcode.behavior {
        opcode.behavior = Behavior::Packed(kernel);
    }
    opcode.result = Some(pair);
    opcode.sources.fill(pair);
    opcode
}

fn mixed(rows: &mut Rows) {
    let with_mixed_sources = |opcode: &mut VectorOpcode| {
        if let Behavior::Lanes(kernel) = opcode.behavior {
            opcode.behavior = Behavior::Mixed(kernel);
        }
    };
    with_mixed_sources(rows.copy(Vop3p, 32, "v_fma_mix_f32", "v_fma_f32"));
    let to_f16 = vectorized(|a: f32, b, c, env| convert::<_, F16>(fma(a, b, c, env), env));
    with_mixed_sources(rows.add(Vop3p, 33, "v_fma_mixlo_f16", to_f16));
    rows.copy(Vop3p, 34, "v_fma_mixhi_f16", "v_fma_mixlo_f16").with(WritesHighHalf);
}

#[rustfmt::skip]
fn dot_products(rows: &mut Rows) {
    rows.add(Vop3p, 19, "v_dot2_f32_f16", vectorized(dot2::<F16, f32>));
    rows.add(Vop3p, 26, "v_dot2_f32_bf16", serial(dot2::<Bf16, f32>));
    rows.copy(Vop2, 2, "v_dot2acc_f32_f16", "v_dot2_f32_f16").with(Accumulates).with(NoVop3);
    rows.add(Vop3, 614, "v_dot2_f16_f16", serial(dot2::<F16, F16>))
        .with(KeepsDenormalInputs).with(KeepsDenormalResult).with(NoOutputModifiers);
    rows.add(Vop3, 615, "v_dot2_bf16_bf16", serial(|a: [Bf16; 2], b: [Bf16; 2], c: Bf16| {
        dot2(a.map(Float::flushed), b.map(Float::flushed), c.flushed()).flushed()
    })).with(NoOutputModifiers);
    rows.add(Vop3p, 22, "v_dot4_i32_iu8", vectorized(signed_dot::<8>)).with(NoDpp);
    rows.add(Vop3p, 23, "v_dot4_u32_u8", vectorized(unsigned_dot::<8>)).with(NoDpp);
    rows.add(Vop3p, 24, "v_dot8_i32_iu4", serial(signed_dot::<4>)).with(NoDpp);
    rows.add(Vop3p, 25, "v_dot8_u32_u4", serial(unsigned_dot::<4>)).with(NoDpp);
}

/// Rounds to nearest whatever the mode. The manual leaves the width of the partial sums open; here
/// they are `f64`.
#[inline(always)]
fn dot2<Factor: Float, Sum: Float>(a: [Factor; 2], b: [Factor; 2], c: Sum) -> Sum {
    round_sum(a[0].widen() * b[0].widen() + a[1].widen() * b[1].widen() + c.widen())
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
