//! What the emitter must know of a target's matrix instructions.

use crate::ir::Type;
use crate::llvm::{Builder, I32, IntoVal, Ty, Val};

/// Hardware that computes `D = A * B + C` on 16 by 16 matrices, whose factors have lines of 32 bytes: of `f16` or `bf16`
/// with sums of `f32`, or of 8-bit integers with sums of `s32`.
///
/// A line is a row of A or a column of B. Lane `l` has a part of column `l % 16` of C and D. It needs all its lanes.
pub trait MatrixUnit {
    /// Whether a factor may have elements of this type.
    fn takes(&self, element: Type) -> bool;
    /// Over how many warps' lanes one product is spread.
    fn warps(&self) -> u32 {
        1
    }
    /// Of A and of B.
    fn spreads(&self) -> [Spread; 2];
    /// How far the row of C and D moves from one register to the next, and from 16 lanes to the next.
    fn row_steps(&self) -> [u32; 2];
    /// Each factor comes with the type of its elements. All values are words.
    fn multiply(&self, b: &Builder, factors: [(&[Val], Type); 2], sums: &[Val]) -> Vec<Val>;
    /// The same with sums of `f16`, two in each word, if there is an instruction for that.
    fn multiply_halves(&self, _: &Builder, _factors: [&[Val]; 2], _sums: &[Val]) -> Option<Vec<Val>> {
        None
    }
}

/// How the 16 lines of a matrix lie in the lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    /// Lane `l` has all of line `l % 16`.
    Whole,
    /// Lanes 16 apart have the two halves of a line.
    Split,
    /// Each half of the warp has eight lines, and lanes 8 apart have the two halves of one.
    Grouped,
    /// Lanes 16 apart in a wave of 64 have the four quarters of a line.
    Quartered,
}

/// What one lane has of a matrix.
pub struct Share {
    pub line: Val,
    /// Which half or quarter of the line.
    pub part: Val,
}

impl Spread {
    /// How many registers a lane's share of a factor takes.
    pub fn registers(self) -> u32 {
        match self {
            Self::Whole => 8,
            Self::Split | Self::Grouped => 4,
            Self::Quartered => 2,
        }
    }

    pub fn share(self, b: &Builder, lane: Val) -> Share {
        match self {
            Self::Whole => Share { line: b.and(lane, 15), part: 0.of(I32) },
            Self::Split | Self::Quartered => Share { line: b.and(lane, 15), part: b.lshr(lane, 4) },
            Self::Grouped => {
                Share { line: b.or(b.and(lane, 7), b.and(b.lshr(lane, 1), 8)), part: b.and(b.lshr(lane, 3), 1) }
            }
        }
    }
}

/// Words as a vector of narrower or wider elements.
pub(super) fn elements(b: &Builder, words: &[Val], element: Ty) -> Val {
    b.bitcast(b.vector(words), element.times(32 * words.len() as u32 / element.bits()))
}

pub(super) fn are_zeros(words: &[Val]) -> bool {
    words.iter().all(|word| word.constant() == Some(0))
}
