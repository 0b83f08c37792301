//! The matrix instructions of CDNA, for waves of 64 that hold two warps.
//!
//! The large shapes have the full rate, but mix all 64 lanes, so both warps must be there. Otherwise a product is made of the
//! 4x4x4 ones. Each of those multiplies every lane's piece of a column by four pieces of rows, which it takes from one quad of
//! the same 16 lanes. So nothing passes between warps. They write to inactive lanes too, and may only be used where no warp
//! waits while the other runs.

use super::matrix_unit::{are_zeros, elements};
use super::{MatrixUnit, Spread};
use crate::ir::Type;
use crate::llvm::{Builder, F16, F32, I16, I32, I64, IntoVal, Val};

pub enum Mfma {
    Cdna2,
    Cdna3,
}

/// The 16x16 shapes.
pub struct WideMfma(pub Mfma);

/// The operands of one instruction: four elements of each factor in each lane, and four sums.
struct Step<'s> {
    element: Type,
    rows: &'s [Val],
    /// The quad whose `rows` all of its 16 lanes use.
    quad: u32,
    column: &'s [Val],
    sums: Val,
}

impl MatrixUnit for Mfma {
    /// CDNA2 would flush subnormal factors. There is no instruction for unsigned ones.
    fn takes(&self, element: Type) -> bool {
        element == Type::S8 || element.is_float() && !matches!(self, Self::Cdna2)
    }

    fn spreads(&self) -> [Spread; 2] {
        [Spread::Grouped, Spread::Whole]
    }

    fn row_steps(&self) -> [u32; 2] {
        [1, 8]
    }

    fn multiply(&self, b: &Builder, [(x, element), (y, _)]: [(&[Val], Type); 2], sums: &[Val]) -> Vec<Val> {
        let words = element.bytes() as usize;
        let four_rows = |(upper, sums): (u32, &[Val])| {
            // Quads 0 and 1 have the first halves of the eight rows, and quads 2 and 3 the second.
            let pieces = [upper, upper + 2].into_iter().flat_map(|quad| x.chunks(words).map(move |rows| (quad, rows)));
            let sums = pieces.zip(y.chunks(words)).fold(b.vector(sums), |sums, ((quad, rows), column)| {
                Step { element, rows, quad, column, sums }.instruction(b)
            });
            b.split(sums, 32)
        };
        (0..).zip(sums.chunks(4)).flat_map(four_rows).collect()
    }
}

impl MatrixUnit for WideMfma {
    fn takes(&self, element: Type) -> bool {
        self.0.takes(element)
    }

    fn warps(&self) -> u32 {
        2
    }

    fn spreads(&self) -> [Spread; 2] {
        [Spread::Quartered; 2]
    }

    fn row_steps(&self) -> [u32; 2] {
        [1, 4]
    }

    fn multiply(&self, b: &Builder, [(x, element), (y, _)]: [(&[Val], Type); 2], sums: &[Val]) -> Vec<Val> {
        let (name, words, factor, sum) = match (element, &self.0) {
            (Type::F16, _) => ("f32.16x16x16f16", 2, F16, F32),
            (Type::Bf16, _) => ("f32.16x16x16bf16.1k", 2, I16, F32),
            (_, Mfma::Cdna2) => ("i32.16x16x16i8", 1, I32, I32),
            (_, Mfma::Cdna3) => ("i32.16x16x32.i8", 2, I64, I32),
        };
        let add = |sums: Val, (x, y)| {
            let operands = [elements(b, x, factor), elements(b, y, factor), sums, 0.of(I32), 0.of(I32), 0.of(I32)];
            b.call(sums.ty, &format!("llvm.amdgcn.mfma.{name}"), &operands)
        };
        let steps = x.chunks(words).zip(y.chunks(words)).filter(|(x, _)| !are_zeros(x));
        b.split(steps.fold(elements(b, sums, sum), add), 32)
    }
}

impl Step<'_> {
    fn instruction(&self, b: &Builder) -> Val {
        /// `cbsz`: each 2^2 quads share the rows of one.
        const SHARING: u32 = 2;
        let (name, factor, sums) = match self.element {
            Type::F16 => ("f32.4x4x4f16", F16.times(4), F32.times(4)),
            Type::Bf16 => ("f32.4x4x4bf16.1k", I16.times(4), F32.times(4)),
            _ => ("i32.4x4x4i8", I32, I32.times(4)),
        };
        let [rows, column] = [self.rows, self.column].map(|words| b.bitcast(b.vector(words), factor));
        let operands = [rows, column, b.bitcast(self.sums, sums), SHARING.of(I32), self.quad.of(I32), 0.of(I32)];
        b.call(sums, &format!("llvm.amdgcn.mfma.{name}"), &operands)
    }
}
