//! The matrix instructions of RDNA3 and RDNA4, in waves of 32.

use super::assembly::keep_converged;
use super::{MatrixUnit, Spread};
use crate::ir::Type;
use crate::llvm::{Builder, F16, F32, I1, I16, IntoVal, Ty, Val};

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

    fn multiply(&self, b: &Builder, [(x, x_type), (y, y_type)]: [(Val, Type); 2], sums: Val) -> Val {
        let name =
            |kind: &str, sums: Ty, factor: Ty| format!("llvm.amdgcn.wmma.{kind}.{}.{}", sums.suffix(), factor.suffix());
        if x_type.is_float() {
            let ty = if x_type == Type::F16 { F16 } else { I16 }.times(2 * x.ty.lanes);
            let operands = [b.bitcast(x, ty), b.bitcast(y, ty), b.bitcast(sums, F32.times(8))];
            let name = name(&format!("f32.16x16x16.{x_type}"), F32.times(8), ty);
            return b.bitcast(keep_converged(b, b.call(F32.times(8), &name, &operands)), sums.ty);
        }
        // An instruction takes 16 elements of each line, which is half of the bytes.
        let halves = |factor: Val| {
            b.split(factor, 32).chunks(factor.ty.lanes as usize / 2).map(|half| b.vector(half)).collect::<Vec<_>>()
        };
        halves(x).into_iter().zip(halves(y)).fold(sums, |sums, (x, y)| {
            let operands = [x_type.is_signed().of(I1), x, y_type.is_signed().of(I1), y, sums, false.of(I1)];
            keep_converged(b, b.call(sums.ty, &name("i32.16x16x16.iu8", sums.ty, x.ty), &operands))
        })
    }
}
