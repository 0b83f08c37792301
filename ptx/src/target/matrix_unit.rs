//! What the emitter must know of a target's matrix instructions.

use crate::ir::Type;
use crate::llvm::{Builder, I32, IntoVal, Val};

/// Hardware that computes `D = A * B + C` on 16 by 16 matrices, whose factors have lines of 32 bytes: of `f16` or `bf16`
/// with sums of `f32`, or of 8-bit integers with sums of `s32`.
///
/// A line is a row of A or a column of B. Lane `l` has half of column `l % 16` of C and D. It needs all 32 lanes.
pub trait MatrixUnit {
    /// Whether a factor may have elements of this type.
    fn takes(&self, element: Type) -> bool;
    /// Of A and of B.
    fn spreads(&self) -> [Spread; 2];
    /// How far the row of C and D moves from one of the 8 registers to the next, and from one half of the warp to the other.
    fn row_steps(&self) -> [u32; 2];
    /// Each factor comes with the type of its elements. Factors and sums are vectors of `i32`.
    fn multiply(&self, b: &Builder, factors: [(Val, Type); 2], sums: Val) -> Val;
}

/// How the 16 lines of a matrix lie in a warp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    /// Lane `l` has all of line `l % 16`.
    Whole,
    /// Lanes 16 apart have the two halves of a line.
    Split,
    /// Each half of the warp has eight lines, and lanes 8 apart have the two halves of one.
    Grouped,
}

/// What one lane has of a matrix.
pub struct Share {
    pub line: Val,
    /// The half of the line at which it starts: 0 or 1.
    pub half: Val,
}

impl Spread {
    /// How many registers a lane's share of a factor takes.
    pub fn registers(self) -> u32 {
        if self == Self::Whole { 8 } else { 4 }
    }

    pub fn share(self, b: &Builder, lane: Val) -> Share {
        match self {
            Self::Whole => Share { line: b.and(lane, 15), half: 0.of(I32) },
            Self::Split => Share { line: b.and(lane, 15), half: b.lshr(lane, 4) },
            Self::Grouped => {
                Share { line: b.or(b.and(lane, 7), b.and(b.lshr(lane, 1), 8)), half: b.and(b.lshr(lane, 3), 1) }
            }
        }
    }
}
