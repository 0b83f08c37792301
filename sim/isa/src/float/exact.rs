//! Arithmetic in integers, rounded once in any mode.

use super::{Float, Mode, Rounding};

/// A finite value: `significand * 2^exponent`. After an inexact sum, the lowest bit of the
/// significand stands for all that was lost, far below where any format rounds.
#[derive(Clone, Copy)]
pub struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    /// `value` must be finite.
    pub fn new(value: f64) -> Self {
        let fraction = value.bits() & (f64::MIN_NORMAL - 1);
        let implicit = if value.biased_exponent() == 0 { 0 } else { f64::MIN_NORMAL };
        Self {
            negative: value.has_sign(),
            significand: (fraction | implicit).into(),
            exponent: value.biased_exponent().max(1) - 1075,
        }
    }

    /// Both factors must come from [`Self::new`].
    pub fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Multiplies by a power of two.
    pub fn scaled(self, power: i32) -> Self {
        Self { exponent: self.exponent + power.clamp(-10_000, 10_000), ..self }
    }

    /// `rounding` decides the sign of an exact zero.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        let (a, b) = (self.normalized(), other.normalized());
        let a_is_larger = (a.exponent, a.significand) >= (b.exponent, b.significand);
        let (large, small) = if a_is_larger { (a, b) } else { (b, a) };
        let shift = (large.exponent - small.exponent).min(127);
        let kept = small.significand >> shift;
        let aligned = kept | u128::from(kept << shift != small.significand);
        if large.negative == small.negative {
            return Self { significand: large.significand + aligned, ..large };
        }
        let significand = large.significand - aligned;
        let negative = if significand == 0 { rounding == Rounding::Down } else { large.negative };
        Self { negative, significand, ..large }
    }

    /// Moves the leading bit to bit 125. Zero gets an exponent below any other value's.
    fn normalized(self) -> Self {
        if self.significand == 0 {
            return Self { exponent: -100_000, ..self };
        }
        let shift = self.significand.leading_zeros() as i32 - 2;
        Self { significand: self.significand << shift, exponent: self.exponent - shift, ..self }
    }

    pub fn round<F: Float>(self, mode: Mode) -> F {
        let rounding = mode.rounding::<F>();
        let away_from_zero = if self.negative { Rounding::Down } else { Rounding::Up };
        let sign = if self.negative { F::SIGN } else { 0 };
        if self.significand == 0 {
            return F::with_bits(sign);
        }

        let leading = self.exponent + self.significand.ilog2() as i32;
        let biased = (leading + F::BIAS).max(1);
        let last_place = biased - F::BIAS - F::FRACTION_BITS as i32;
        let (kept, dropped) = self.split(last_place);
        let round_up = match rounding {
            Rounding::Nearest => dropped > 1 << 127 || dropped == 1 << 127 && kept & 1 == 1,
            _ => dropped != 0 && rounding == away_from_zero,
        };
        // The implicit bit of `kept` adds the last 1 to the exponent, and so does a carry.
        let magnitude = (((biased - 1) as u128) << F::FRACTION_BITS) + kept + u128::from(round_up);

        let saturates = F::BITS == 16 && mode.has(Mode::F16_OVERFLOW)
            || rounding != Rounding::Nearest && rounding != away_from_zero;
        let largest = F::INFINITY - u64::from(saturates);
        F::with_bits(sign | magnitude.min(largest.into()) as u64)
    }

    /// The value in units of `2^place`: the whole part, and the fraction scaled by 2^128.
    fn split(self, place: i32) -> (u128, u128) {
        match place - self.exponent {
            shift @ ..=0 => (self.significand << -shift, 0),
            shift @ ..128 => (self.significand >> shift, self.significand << (128 - shift)),
            _ => (0, 1),
        }
    }
}
