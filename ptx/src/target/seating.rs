//! Which thread of a wave runs in which of the hardware's lanes.
//!
//! A kernel cannot tell, as long as its thread numbers, shuffles and votes all follow one seating. With the right one, a
//! matrix unit leaves each sum with the thread that NVIDIA's layout gives it to, or with its neighbour.

use crate::llvm::{Builder, Val};

/// Pairs of bits that trade places between a thread's number and its lane's. So each number gives the other in the same way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seating(&'static [(u32, u32)]);

impl Seating {
    pub const IN_ORDER: Self = Self(&[]);
    /// The upper two threads of each quad sit in the upper half of the warp.
    pub const SPLIT_QUADS: Self = Self(&[(1, 4)]);
    /// The threads of a quad sit 16 lanes apart in a wave of 64, whose two warps alternate.
    pub const MIXED_WARPS: Self = Self(&[(0, 5), (1, 4)]);

    /// The lane of a thread, or the thread in a lane.
    pub fn map(self, b: &Builder, number: Val) -> Val {
        self.0.iter().fold(number, |number, &(low, high)| swap_bits(b, number, 1 << low, high - low))
    }

    pub fn map_constant(self, number: u32) -> u32 {
        let swap = |number: u32, &(low, high): &(u32, u32)| {
            let differs = (number >> low ^ number >> high) & 1;
            number ^ (differs << low | differs << high)
        };
        self.0.iter().fold(number, swap)
    }

    /// The same for a set, with one bit for each.
    pub fn map_set(self, b: &Builder, set: Val) -> Val {
        self.0.iter().fold(set, |set, &(low, high)| {
            let moves_up = |number: &u32| number >> low & 1 > number >> high & 1;
            let lower = (0..set.ty.bits()).filter(moves_up).map(|number| 1 << number).sum();
            swap_bits(b, set, lower, (1 << high) - (1 << low))
        })
    }
}

/// Swaps the `lower` bits with those that are `distance` above them.
fn swap_bits(b: &Builder, value: Val, lower: u64, distance: u32) -> Val {
    let differences = b.and(b.xor(value, b.lshr(value, distance)), lower);
    b.xor(value, b.or(differences, b.shl(differences, distance)))
}
