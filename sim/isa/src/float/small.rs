//! The floats of 8 bits. CDNA3 has formats of its own; later processors have those of the Open Compute Project.

use std::sync::LazyLock;

use super::{Mode, power_of_two};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SmallFloat {
    /// Four bits of exponent and three of fraction.
    Fp8,
    /// Five and two.
    Bf8,
}

const SIGN: u8 = 0x80;

impl SmallFloat {
    pub fn widen(self, bits: u8, mode: Mode) -> f64 {
        let (magnitude, largest) = (bits & !SIGN, self.largest(mode));
        let value = match magnitude {
            0 if bits == SIGN && mode.has(Mode::UNSIGNED_SMALL_ZERO) => f64::NAN,
            _ if magnitude <= largest => {
                let exponent = i32::from(magnitude >> self.fraction_bits()).max(1);
                let significand = i32::from(magnitude) - ((exponent - 1) << self.fraction_bits());
                f64::from(significand) * power_of_two(exponent - self.bias(mode) - self.fraction_bits())
            }
            _ if self == Self::Bf8 && magnitude == largest + 1 => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & SIGN == 0 { value } else { -value }
    }

    /// What [`Self::widen`] gives for each byte.
    pub fn values(self, mode: Mode) -> &'static [f64; 256] {
        static TABLES: LazyLock<[[[f64; 256]; 2]; 2]> = LazyLock::new(|| {
            let table = |format: SmallFloat, mode| std::array::from_fn(|bits| format.widen(bits as u8, Mode(mode)));
            [SmallFloat::Fp8, SmallFloat::Bf8]
                .map(|format| [0, Mode::UNSIGNED_SMALL_ZERO].map(|mode| table(format, mode)))
        });
        &TABLES[self as usize][usize::from(mode.has(Mode::UNSIGNED_SMALL_ZERO))]
    }

    /// Rounds to nearest even.
    pub fn narrow(self, value: f64, mode: Mode) -> u8 {
        self.encode(value, mode, f64::round_ties_even)
    }

    /// Adds the leading bits of `random` below the last place, and then truncates.
    pub fn narrow_at_random(self, value: f64, random: u32, mode: Mode) -> u8 {
        let dropped_bits = 23 - self.fraction_bits();
        let added = f64::from(random >> (32 - dropped_bits)) * power_of_two(-dropped_bits);
        self.encode(value, mode, |places| (places + added).floor())
    }

    fn encode(self, value: f64, mode: Mode, round: impl Fn(f64) -> f64) -> u8 {
        let (largest, sign) = (self.largest(mode), if value.is_sign_negative() { SIGN } else { 0 });
        let has_one_zero = mode.has(Mode::UNSIGNED_SMALL_ZERO);
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023 + self.bias(mode)).clamp(1, 32);
        let places = round(value.abs() / power_of_two(exponent - self.bias(mode) - self.fraction_bits()));
        let magnitude = places + f64::from((exponent - 1) << self.fraction_bits());
        match magnitude {
            0.0 if has_one_zero => 0,
            _ if magnitude <= f64::from(largest) => sign | magnitude as u8,
            _ if !value.is_nan() && mode.has(Mode::F16_OVERFLOW) => sign | largest,
            _ if has_one_zero => SIGN,
            _ if value.is_nan() => sign | 0x7f,
            _ => sign | (largest + 1),
        }
    }

    fn fraction_bits(self) -> i32 {
        if self == Self::Fp8 { 3 } else { 2 }
    }

    fn bias(self, mode: Mode) -> i32 {
        (if self == Self::Fp8 { 7 } else { 15 }) + i32::from(mode.has(Mode::UNSIGNED_SMALL_ZERO))
    }

    /// The bits of the largest finite value.
    fn largest(self, mode: Mode) -> u8 {
        match self {
            _ if mode.has(Mode::UNSIGNED_SMALL_ZERO) => 0x7f,
            Self::Fp8 => 0x7e,
            Self::Bf8 => 0x7b,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::SmallFloat::{Bf8, Fp8};
    use super::*;

    const OPEN: Mode = Mode(0);
    const CDNA3: Mode = Mode(Mode::UNSIGNED_SMALL_ZERO);

    #[test]
    fn the_ranges_are_those_of_the_manuals() {
        for (format, mode, least, largest) in
            [(Fp8, OPEN, -9, 448.0), (Bf8, OPEN, -16, 57344.0), (Fp8, CDNA3, -10, 240.0), (Bf8, CDNA3, -17, 57344.0)]
        {
            let finite: Vec<u8> = (0..=255).filter(|&bits| format.widen(bits, mode).is_finite()).collect();
            assert_eq!(format.widen(1, mode), power_of_two(least));
            assert_eq!(finite.iter().map(|&bits| format.widen(bits, mode)).fold(0.0, f64::max), largest);
            assert!(finite.iter().all(|&bits| format.narrow(format.widen(bits, mode), mode) == bits));
            assert!(!format.widen(format.narrow(1e6, mode), mode).is_finite());
            assert_eq!(format.widen(format.narrow(1e6, Mode(mode.0 | Mode::F16_OVERFLOW)), mode), largest);
        }
        assert_eq!([17.0, 19.0].map(|tie| Fp8.widen(Fp8.narrow(tie, OPEN), OPEN)), [16.0, 20.0]);
    }
}
