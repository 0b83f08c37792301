//! The matrix instructions of CDNA, for waves of 64 that hold two warps.
//!
//! The large shapes mix all 64 lanes, so a product is made of the 4x4x4 ones. Each of those multiplies every lane's
//! piece of a column by four pieces of rows, which it takes from one quad of the same 16 lanes. So nothing passes between
//! warps. They write to inactive lanes too, and may only be used where no warp waits while the other runs.

use super::{MatrixUnit, Spread};
use crate::ir::Type;
use crate::llvm::{Builder, F16, F32, I1, I16, I32, IntoVal, Val};

pub enum Mfma {
    Cdna2,
    Cdna3,
    /// RDNA lacks the instructions. Spelled out in others, they let the software GPU test all that is built on them.
    SpelledOut,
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
                let step = Step { element, rows, quad, column, sums };
                if matches!(self, Self::SpelledOut) { step.spelled_out(b) } else { step.instruction(b) }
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

    fn spelled_out(&self, b: &Builder) -> Val {
        let add_row = |(row, sum): (u32, Val)| {
            // The swizzle keeps bit 4 of the lane's number, and sets the four below it.
            let pattern = ((4 * self.quad + row) << 5 | 16).of(I32);
            self.rows.iter().zip(self.column).fold(sum, |sum, (x, y)| {
                b.bits(self.dot(b, b.call(I32, "llvm.amdgcn.ds.swizzle", &[*x, pattern]), *y, sum))
            })
        };
        b.vector(&(0..).zip(b.split(self.sums, 32)).map(add_row).collect::<Vec<_>>())
    }

    /// `sum` plus the dot product of two words.
    fn dot(&self, b: &Builder, x: Val, y: Val, sum: Val) -> Val {
        match self.element {
            Type::F16 => {
                let [x, y] = [x, y].map(|word| b.bitcast(word, F16.times(2)));
                b.call(F32, "llvm.amdgcn.fdot2", &[x, y, b.bitcast(sum, F32), false.of(I1)])
            }
            Type::Bf16 => [16, 0].into_iter().fold(b.bitcast(sum, F32), |sum, shift| {
                let [x, y] = [x, y].map(|word| b.bitcast(b.and(b.shl(word, shift), !0xFFFF), F32));
                b.intrinsic("fma", &[x, y, sum])
            }),
            _ => b.call(I32, "llvm.amdgcn.sdot4", &[x, y, sum, false.of(I1)]),
        }
    }
}
