//! The matrix instructions of RDNA3 and RDNA4, in waves of 32.

use super::MatrixUnit;
use crate::ir::Type;
use crate::llvm::{Builder, F16, I16, Val};

#[derive(Clone, Copy, PartialEq)]
pub enum Wmma {
    Rdna3,
    Rdna4,
}

impl MatrixUnit for Wmma {
    fn factor_registers(&self) -> u32 {
        if *self == Self::Rdna3 { 8 } else { 4 }
    }

    fn row_steps(&self) -> [u32; 2] {
        if *self == Self::Rdna3 { [2, 1] } else { [1, 8] }
    }

    fn multiply(&self, b: &Builder, element: Type, factors: [Val; 2], sums: Val) -> Val {
        let ty = if element == Type::F16 { F16 } else { I16 }.times(2 * self.factor_registers());
        let name = format!("llvm.amdgcn.wmma.f32.16x16x16.{element}.{}.{}", sums.ty.suffix(), ty.suffix());
        b.call(sums.ty, &name, &[b.bitcast(factors[0], ty), b.bitcast(factors[1], ty), sums])
    }
}
