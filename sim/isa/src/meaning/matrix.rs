//! The shapes and types of the matrix products: WMMA on RDNA, and MFMA on CDNA.

use super::vector::Element::{self, Bf16, F16, F32, F64, Small, Xf32};
use super::vector::{Layout, Matrix, Operations, Special, Trait};
use crate::float::SmallFloat::{Bf8, Fp8};
use crate::lanes::Type::{Registers, Spread};

const I4: Element = Element::Integer { bits: 4 };
const I8: Element = Element::Integer { bits: 8 };
const I32: Element = Element::Integer { bits: 32 };

const SMALL_PAIRS: [(&str, [Element; 2]); 4] = [
    ("fp8_fp8", [Small(Fp8), Small(Fp8)]),
    ("fp8_bf8", [Small(Fp8), Small(Bf8)]),
    ("bf8_fp8", [Small(Bf8), Small(Fp8)]),
    ("bf8_bf8", [Small(Bf8), Small(Bf8)]),
];

pub(super) fn declare(ops: &mut Operations) {
    for (name, factor, sum) in [
        ("v_wmma_f32_16x16x16_f16", F16, F32),
        ("v_wmma_f32_16x16x16_bf16", Bf16, F32),
        ("v_wmma_f16_16x16x16_f16", F16, F16),
        ("v_wmma_bf16_16x16x16_bf16", Bf16, Bf16),
        ("v_wmma_i32_16x16x16_iu8", I8, I32),
        ("v_wmma_i32_16x16x16_iu4", I4, I32),
    ] {
        wmma(ops, name, Layout::Rdna3, 16, [factor; 2], sum);
        wmma(ops, &format!("{name}/rdna4"), Layout::Rdna4, 16, [factor; 2], sum);
    }
    wmma(ops, "v_wmma_i32_16x16x32_iu4", Layout::Rdna4, 32, [I4; 2], I32);
    for (types, factors) in SMALL_PAIRS {
        wmma(ops, &format!("v_wmma_f32_16x16x16_{types}"), Layout::Rdna4, 16, factors, F32);
        mfma(ops, ("f32", F32), (types, factors), &[(16, 32, 1), (32, 16, 1)]);
    }

    // Each shape is the side, the depth and the number of blocks.
    let quadruples = [(32, 4, 2), (16, 4, 4), (4, 4, 16), (32, 8, 1), (16, 16, 1), (32, 16, 1), (16, 32, 1)];
    mfma(ops, ("f32", F32), ("f32", [F32; 2]), &[(32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1)]);
    mfma(ops, ("f32", F32), ("xf32", [Xf32; 2]), &[(16, 8, 1), (32, 4, 1)]);
    mfma(ops, ("f32", F32), ("f16", [F16; 2]), &quadruples);
    mfma(ops, ("f32", F32), ("bf16", [Bf16; 2]), &quadruples);
    mfma(ops, ("f32", F32), ("bf16", [Bf16; 2]), &[(32, 2, 2), (16, 2, 4), (4, 2, 16), (32, 4, 1), (16, 8, 1)]);
    mfma(ops, ("i32", I32), ("i8", [I8; 2]), &quadruples);
    mfma(ops, ("i32", I32), ("i8", [I8; 2]), &[(32, 32, 1), (16, 64, 1)]);
    mfma(ops, ("f64", F64), ("f64", [F64; 2]), &[(16, 4, 1), (4, 4, 4)]);
}

fn wmma(ops: &mut Operations, name: &str, layout: Layout, depth: u8, factors: [Element; 2], sum: Element) {
    let row_words = (u32::from(depth) * factors[0].bits() / 32) as u8;
    let (factor, sums) = match layout {
        Layout::Rdna3 => (Registers(row_words), Spread(8)),
        _ => (Spread(row_words / 2), Spread(sum.bits() as u8 / 4)),
    };
    let matrix = Matrix { layout, side: 16, depth, blocks: 1, factors, sum };
    let opcode = ops.special(name, &[sums, factor, factor, sums], Special::Matrix(matrix));
    if sum == I32 {
        opcode.with(Trait::TakesClamp);
    }
}

/// The sum and the factors each come with the word for them in the name.
fn mfma(ops: &mut Operations, sum: (&str, Element), factors: (&str, [Element; 2]), shapes: &[(u8, u8, u8)]) {
    for &(side, depth, blocks) in shapes {
        let registers = |columns: u8, element: Element| {
            Registers((u32::from(side) * u32::from(columns) * u32::from(blocks) * element.bits() / (64 * 32)) as u8)
        };
        let (factor, sums) = (registers(depth, factors.1[0]), registers(side, sum.1));
        let count = if blocks > 1 { format!("_{blocks}b") } else { String::new() };
        let name = format!("v_mfma_{}_{side}x{side}x{depth}{count}_{}", sum.0, factors.0);
        let matrix = Matrix { layout: Layout::Cdna, side, depth, blocks, factors: factors.1, sum: sum.1 };
        ops.special(&name, &[sums, factor, factor, sums], Special::Matrix(matrix));
    }
}
