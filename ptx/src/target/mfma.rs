//! The matrix instructions of CDNA, for waves of 64 that hold two warps.
//!
//! The large shapes mix all 64 lanes, so a product is made of the 4x4x4 ones. Each of those multiplies every lane's
//! piece of a column by four pieces of rows, which it takes from one quad of the same 16 lanes. So nothing passes between
//! warps. They write to inactive lanes too, and may only be used where no warp waits while the other runs.

use super::{MatrixUnit, Spread};
use crate::ir::Type;
use crate::llvm::{Builder, F16, F32, I16, I32, IntoVal, Val};

pub enum Mfma {
    Cdna2,
    Cdna3,
}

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

    fn multiply(&self, b: &Builder, [(x, element), (y, _)]: [(Val, Type); 2], sums: Val) -> Val {
        let (x, y, words) = (b.split(x, 32), b.split(y, 32), element.bytes() as usize);
        let four_rows = |(upper, sums): (u32, &[Val])| {
            // Quads 0 and 1 have the first halves of the eight rows, and quads 2 and 3 the second.
            let pieces = [upper, upper + 2].into_iter().flat_map(|quad| x.chunks(words).map(move |rows| (quad, rows)));
            let sums = pieces.zip(y.chunks(words)).fold(b.vector(sums), |sums, ((quad, rows), column)| {
                Step { element, rows, quad, column, sums }.instruction(b)
            });
            b.split(sums, 32)
        };
        b.vector(&(0..).zip(b.split(sums, 32).chunks(4)).flat_map(four_rows).collect::<Vec<_>>())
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
