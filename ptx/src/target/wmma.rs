//! The matrix instructions of RDNA3 and RDNA4, in waves of 32.

use super::assembly::keep_converged;
use super::matrix_unit::{are_zeros, elements};
use super::{MatrixUnit, Spread};
use crate::ir::Type;
use crate::llvm::{Builder, F16, F32, I1, I16, I32, IntoVal, Ty, Val, list};

#[derive(Clone, Copy, PartialEq)]
pub enum Wmma {
    Rdna3,
    Rdna4,
}

impl MatrixUnit for Wmma {
    fn takes(&self, _: Type) -> bool {
        true
    }

    fn spreads(&self) -> [Spread; 2] {
        [if *self == Self::Rdna3 { Spread::Whole } else { Spread::Split }; 2]
    }

    fn row_steps(&self) -> [u32; 2] {
        if *self == Self::Rdna3 { [2, 1] } else { [1, 8] }
    }

    fn multiply(&self, b: &Builder, [(x, x_type), (y, y_type)]: [(&[Val], Type); 2], sums: &[Val]) -> Vec<Val> {
        let sums = b.vector(sums);
        if x_type.is_float() {
            let [x, y] = [x, y].map(|words| elements(b, words, if x_type == Type::F16 { F16 } else { I16 }));
            let name = name(&format!("f32.16x16x16.{x_type}"), F32.times(8), x.ty);
            return b.split(keep_converged(b, b.call(F32.times(8), &name, &[x, y, b.bitcast(sums, F32.times(8))])), 32);
        }
        // An instruction takes 16 elements of each line, which is half of the bytes.
        let halves = x.chunks(x.len() / 2).zip(y.chunks(y.len() / 2));
        let add = |sums: Val, (x, y)| {
            let (x, y) = (b.vector(x), b.vector(y));
            let operands = [x_type.is_signed().of(I1), x, y_type.is_signed().of(I1), y, sums, false.of(I1)];
            keep_converged(b, b.call(sums.ty, &name("i32.16x16x16.iu8", sums.ty, x.ty), &operands))
        };
        b.split(halves.filter(|(x, _)| !are_zeros(x)).fold(sums, add), 32)
    }

    /// RDNA3 has each sum in the lower half of a register of its own.
    fn multiply_halves(&self, b: &Builder, factors: [&[Val]; 2], sums: &[Val]) -> Option<Vec<Val>> {
        let [x, y] = factors.map(|words| elements(b, words, F16));
        let (mut sums, is_spread) = (elements(b, sums, F16), *self == Self::Rdna3);
        if is_spread {
            sums = rearranged(b, sums, (0..8).flat_map(|index| [index.of(I32), I32.undefined()]).collect());
        }
        let name = name("f16.16x16x16.f16", sums.ty, x.ty);
        sums = keep_converged(b, b.call(sums.ty, &name, &[x, y, sums, false.of(I1)]));
        if is_spread {
            sums = rearranged(b, sums, (0..8).map(|index| (2 * index).of(I32)).collect());
        }
        Some(b.split(sums, 32))
    }
}

fn name(kind: &str, sums: Ty, factor: Ty) -> String {
    format!("llvm.amdgcn.wmma.{kind}.{}.{}", sums.suffix(), factor.suffix())
}

fn rearranged(b: &Builder, vector: Val, indices: Vec<Val>) -> Val {
    let (count, unused) = (indices.len() as u32, vector.ty.undefined());
    b.value(F16.times(count), format_args!("shufflevector {vector}, {unused}, <{count} x i32> <{}>", list(indices)))
}
