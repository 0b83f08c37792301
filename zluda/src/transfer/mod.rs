//! Copies and fills. All but the plainest copy are first written as the general one, which is checked and queued in
//! one place.

mod array;
mod batch;
mod copy;
mod fill;
mod linear;
mod pitched;

pub use self::batch::spread;
pub use self::copy::{ArrayMemory, Transfer};
pub use self::fill::Fill;
use crate::memory;
use crate::prelude::*;

pub mod entries {
    pub use super::array::*;
    pub use super::batch::*;
    pub use super::fill::*;
    pub use super::linear::*;
    pub use super::pitched::*;
}

/// The bytes from the first of a box to its last. `pitches` are those of its rows and its slices.
fn span([width, height, depth]: [usize; 3], [pitch, slice_pitch]: [usize; 2]) -> Result<usize> {
    let span =
        || (depth - 1).checked_mul(slice_pitch)?.checked_add((height - 1).checked_mul(pitch)?)?.checked_add(width);
    span().ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// How much of a range lies in the allocation where it starts. HIP works on one mapping at a time.
fn contiguous(address: u64, size: usize) -> usize {
    memory::find(address).map_or(size, |allocation| size.min((allocation.end() - address) as usize))
}
