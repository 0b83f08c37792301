//! The floating-point formats, behind one trait.

use super::power_of_two;

/// A binary floating-point format of at most 64 bits. Every value is exact as an `f64`.
pub trait Float: Copy + 'static {
    const BITS: u32;
    const FRACTION_BITS: u32;

    const SIGN: u64 = 1 << (Self::BITS - 1);
    const MIN_NORMAL: u64 = 1 << Self::FRACTION_BITS;
    const INFINITY: u64 = Self::SIGN - Self::MIN_NORMAL;
    const QUIET: u64 = Self::MIN_NORMAL / 2;
    const BIAS: i32 = (Self::INFINITY >> Self::FRACTION_BITS) as i32 / 2;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn widen(self) -> f64;
    /// Rounds to nearest even. A NaN stays some NaN.
    fn narrow(value: f64) -> Self;

    /// `self * b + c`, rounded once to nearest even.
    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        Self::narrow(self.widen().mul_add(b.widen(), c.widen()))
    }

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.bits() & !Self::SIGN
    }

    #[inline(always)]
    fn has_sign(self) -> bool {
        self.bits() & Self::SIGN != 0
    }

    #[inline(always)]
    fn not_a_number(self) -> bool {
        self.magnitude() > Self::INFINITY
    }

    #[inline(always)]
    fn is_signaling(self) -> bool {
        self.not_a_number() && self.bits() & Self::QUIET == 0
    }

    /// The exponent field.
    #[inline(always)]
    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::FRACTION_BITS) as i32
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::with_bits(self.bits() | Self::QUIET)
    }

    /// Turns a denormal into a zero of its sign.
    #[inline(always)]
    fn flushed(self) -> Self {
        let is_denormal = self.bits() & Self::INFINITY == 0;
        if is_denormal { Self::with_bits(self.bits() & Self::SIGN) } else { self }
    }

    /// The result of an invalid operation.
    #[inline(always)]
    fn default_nan() -> Self {
        Self::with_bits(Self::SIGN | Self::INFINITY | Self::QUIET)
    }
}

impl Float for f64 {
    const BITS: u32 = 64;
    const FRACTION_BITS: u32 = 52;

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}

impl Float for f32 {
    const BITS: u32 = 32;
    const FRACTION_BITS: u32 = 23;

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bits().into()
    }

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn fused(self, b: Self, c: Self) -> Self {
        self.mul_add(b, c)
    }

    #[inline(always)]
    fn not_a_number(self) -> bool {
        self.is_nan()
    }
}

/// A 16-bit format. Its conversions have no branches, so that they vectorise.
#[derive(Clone, Copy)]
pub struct Short<const FRACTION_BITS: u32>(pub u16);

pub type F16 = Short<10>;
pub type Bf16 = Short<7>;

impl<const FRACTION_BITS: u32> Short<FRACTION_BITS> {
    /// From the format's fraction to that of `f64`.
    const SHIFT: u32 = 52 - FRACTION_BITS;
    /// The difference between the two biases, in the format's exponent field.
    const REBIAS: u64 = ((1023 - Self::BIAS) as u64) << FRACTION_BITS;
}

impl<const FRACTION_BITS: u32> Float for Short<FRACTION_BITS> {
    const BITS: u32 = 16;
    const FRACTION_BITS: u32 = FRACTION_BITS;

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.into()
    }

    #[inline(always)]
    fn with_bits(bits: u64) -> Self {
        Self(bits as u16)
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        let magnitude = self.magnitude();
        let normal = (magnitude + Self::REBIAS) << Self::SHIFT;
        let bits = if magnitude < Self::MIN_NORMAL {
            (2.0 * f64::from_bits(normal) - power_of_two(1 - Self::BIAS)).to_bits()
        } else if magnitude >= Self::INFINITY {
            normal | <f64 as Float>::INFINITY
        } else {
            normal
        };
        f64::from_bits(bits | (self.bits() & Self::SIGN) << 48)
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        let bits = value.magnitude();
        let magnitude = if value.is_nan() {
            Self::INFINITY | Self::QUIET
        } else if value.abs() < power_of_two(1 - Self::BIAS) {
            // The sum's last place is the format's smallest denormal, so the addition rounds.
            let anchor = power_of_two(1 - Self::BIAS + Self::SHIFT as i32);
            (value.abs() + anchor).to_bits() - anchor.to_bits()
        } else {
            let is_odd = bits >> Self::SHIFT & 1;
            let rounded = (bits + (1 << (Self::SHIFT - 1)) - 1 + is_odd) >> Self::SHIFT;
            rounded.wrapping_sub(Self::REBIAS).min(Self::INFINITY)
        };
        Self::with_bits(magnitude | value.bits() >> 48 & Self::SIGN)
    }
}
