//! Quick paths for `f32` in the modes that do not round to nearest: the nearest value, or else its neighbour.

use std::ops::{Add, Sub};

use super::{Mode, Rounding};

/// Rounds an exact value.
#[inline(always)]
pub fn round(value: f64, mode: Mode) -> f32 {
    round_with_error(value, 0.0, mode)
}

/// It gives up on a zero whose sign depends on the mode.
#[inline(always)]
pub fn sum(a: f64, b: f64, mode: Mode) -> f32 {
    let (sum, error) = two_sum(a, b);
    let gives_up = all_if(sum == 0.0) & rounds(mode, Rounding::Down);
    f32::from_bits(round_with_error(sum, error, mode).to_bits() | gives_up)
}

/// A sum and its error, by Knuth's method. The error is a NaN beside an infinity.
#[inline(always)]
pub fn two_sum<T: Copy + Add<Output = T> + Sub<Output = T>>(a: T, b: T) -> (T, T) {
    let sum = a + b;
    let share = sum - a;
    (sum, (a - (sum - share)) + (b - share))
}

/// `error` is less than the last place of `value`.
#[inline(always)]
fn round_with_error(value: f64, error: f64, mode: Mode) -> f32 {
    let nearest = value as f32;
    let missing = (value - f64::from(nearest)) + error;
    let negative = (nearest.to_bits() as i32 >> 31) as u32;
    let [up, down, zero] = [rounds(mode, Rounding::Up), rounds(mode, Rounding::Down), rounds(mode, Rounding::Zero)];
    let rises = all_if(missing > 0.0) & (up | zero & negative);
    let falls = all_if(missing < 0.0) & (down | zero & !negative);
    let step = falls.wrapping_sub(rises);
    f32::from_bits(nearest.to_bits().wrapping_add((step ^ negative).wrapping_sub(negative)))
}

/// Masks in place of branches let the loops over lanes vectorise.
#[inline(always)]
fn all_if(condition: bool) -> u32 {
    u32::from(condition).wrapping_neg()
}

#[inline(always)]
fn rounds(mode: Mode, rounding: Rounding) -> u32 {
    all_if(mode.field::<f32>(0) == rounding as usize)
}
