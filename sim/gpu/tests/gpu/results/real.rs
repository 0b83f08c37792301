//! Floats for the models: APFloat's arithmetic, with the manual's rules for NaNs and denormals.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::random::Random;

#[derive(Clone, Copy)]
pub struct Real {
    pub bits: u32,
    pub raw: u128,
}

/// Evaluates `$body` with `$format` as the APFloat type of this width.
macro_rules! in_format {
    ($bits:expr, $format:ident, $body:expr) => {
        match $bits {
            16 => {
                type $format = Half;
                $body
            }
            32 => {
                type $format = Single;
                $body
            }
            _ => {
                type $format = Double;
                $body
            }
        }
    };
}

/// The two bits of MODE, from `low` on, that apply to this width.
fn mode_field(mode: u32, low: u32, bits: u32) -> usize {
    (mode >> if bits == 32 { low } else { low + 2 }) as usize % 4
}

pub fn rounding(mode: u32, bits: u32) -> Round {
    [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
        [mode_field(mode, 0, bits)]
}

fn fraction_bits(bits: u32) -> u32 {
    in_format!(bits, F, F::PRECISION as u32 - 1)
}

impl Real {
    pub fn new(bits: u32, raw: i128) -> Self {
        Self { bits, raw: raw.rem_euclid(1 << bits) as u128 }
    }

    /// An invalid operation gives a negative quiet NaN.
    pub fn rounded(bits: u32, value: f64, round: Round) -> Self {
        let wide = Double::from_bits(if value.is_nan() { 0xfff8 << 48 } else { value.to_bits().into() });
        Self { bits, raw: in_format!(bits, F, FloatConvert::<F>::convert_r(wide, round, &mut false).value.to_bits()) }
    }

    pub fn nearest(bits: u32, value: f64) -> Self {
        Self::rounded(bits, value, Round::NearestTiesToEven)
    }

    pub fn value(self) -> f64 {
        let wide: Double = in_format!(self.bits, F, F::from_bits(self.raw).convert(&mut false).value);
        f64::from_bits(wide.to_bits() as u64)
    }

    /// A NaN keeps its payload.
    pub fn converted(self, bits: u32, round: Round) -> Self {
        let wide: Quad = in_format!(self.bits, F, F::from_bits(self.raw).convert(&mut false).value);
        Self { bits, raw: in_format!(bits, F, FloatConvert::<F>::convert_r(wide, round, &mut false).value.to_bits()) }
    }

    pub fn is_nan(self) -> bool {
        self.value().is_nan()
    }

    pub fn is_signaling(self) -> bool {
        in_format!(self.bits, F, F::from_bits(self.raw).is_signaling())
    }

    pub fn is_denormal(self) -> bool {
        in_format!(self.bits, F, F::from_bits(self.raw).is_denormal())
    }

    pub fn exponent(self) -> i128 {
        ((self.raw % self.sign_bit()) >> fraction_bits(self.bits)) as i128
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.bits - 1)
    }

    pub fn quieted(self) -> Self {
        Self { raw: self.raw | 1 << (fraction_bits(self.bits) - 1), ..self }
    }

    pub fn flushed(self) -> Self {
        if self.is_denormal() { Self { raw: self.raw & self.sign_bit(), ..self } } else { self }
    }

    pub fn as_input(self, mode: u32) -> Self {
        if mode_field(mode, 4, self.bits).is_multiple_of(2) { self.flushed() } else { self }
    }

    pub fn as_result(self, mode: u32) -> Self {
        if mode_field(mode, 4, self.bits) < 2 { self.flushed() } else { self }
    }

    /// `self`, unless it is a NaN: then the first NaN among `operands`, or else the invalid one.
    pub fn or_nan_of(self, operands: &[Self]) -> Self {
        let nan = operands.iter().find(|operand| operand.is_nan());
        if self.is_nan() { nan.map_or(Self::nearest(self.bits, f64::NAN), |nan| nan.quieted()) } else { self }
    }

    pub fn plus(self, other: Self, round: Round) -> Self {
        let raw =
            in_format!(self.bits, F, F::from_bits(self.raw).add_r(F::from_bits(other.raw), round).value.to_bits());
        Self { raw, ..self }.or_nan_of(&[self, other])
    }

    pub fn minus(self, other: Self, round: Round) -> Self {
        self.plus(Self { raw: other.raw ^ other.sign_bit(), ..other }, round).or_nan_of(&[self, other])
    }

    pub fn times(self, other: Self, round: Round) -> Self {
        let raw =
            in_format!(self.bits, F, F::from_bits(self.raw).mul_r(F::from_bits(other.raw), round).value.to_bits());
        Self { raw, ..self }.or_nan_of(&[self, other])
    }

    /// `(self * b + c) * 2^power`. The sum is rounded to odd in 113 bits, so it is rounded only once.
    pub fn fused(self, b: Self, c: Self, power: i32, round: Round) -> Self {
        let [x, y, z] = [self, b, c]
            .map(|real| -> Quad { Double::from_bits(real.value().to_bits().into()).convert(&mut false).value });
        let product = (x * y).value;
        let cut = product.add_r(z, Round::TowardZero);
        let is_exact = cut.status == rustc_apfloat::Status::OK || !cut.value.is_finite();
        let sum = if is_exact { product.add_r(z, round).value } else { Quad::from_bits(cut.value.to_bits() | 1) };
        let raw = in_format!(
            self.bits,
            F,
            FloatConvert::<F>::convert_r(sum.scalbn(power), round, &mut false).value.to_bits()
        );
        Self { raw, ..self }.or_nan_of(&[self, b, c])
    }

    pub fn scaled(self, power: i128, round: Round) -> Self {
        let wide: Quad = Double::from_bits(self.value().to_bits().into()).convert(&mut false).value;
        let scaled = wide.scalbn(power.clamp(-5000, 5000) as i32);
        let raw = in_format!(self.bits, F, FloatConvert::<F>::convert_r(scaled, round, &mut false).value.to_bits());
        Self { raw, ..self }.or_nan_of(&[self])
    }

    /// The manual's `v_min` (or `v_max`).
    pub fn extreme(self, other: Self, is_min: bool, is_ieee: bool) -> Self {
        match [self, other].into_iter().find(|operand| is_ieee && operand.is_signaling()) {
            Some(signaling) => signaling.quieted(),
            None if other.is_nan() => self,
            None if self.is_nan() => other,
            None if self.value().total_cmp(&other.value()).is_lt() == is_min => self,
            None => other,
        }
    }
}

pub fn bf16_value(raw: i128) -> f64 {
    f32::from_bits((raw as u32) << 16).into()
}

pub fn bf16_nearest(value: f64) -> i128 {
    let wide = Double::from_bits(if value.is_nan() { 0xfff8 << 48 } else { value.to_bits().into() });
    FloatConvert::<BFloat>::convert(wide, &mut false).value.to_bits() as i128
}

/// A float that is often special, near a boundary, or a small number with few bits.
pub fn draw(bits: u32, random: &mut Random) -> u128 {
    let any = u128::from(random.word()) << 32 | u128::from(random.word());
    let (unit, sign) = (1u128 << fraction_bits(bits), 1u128 << (bits - 1));
    let (infinity, one) = (sign - unit, Real::nearest(bits, 1.0).raw);
    let simple = Real::nearest(bits, (any % 64) as f64 / 4.0).raw;
    let special = random.pick(&[
        0,
        0,
        1,
        unit - 1,
        unit,
        one,
        one - 1,
        infinity - 1,
        infinity,
        infinity + 1,
        infinity + unit / 2 + 2,
    ]);
    let moderate = one - 12 * unit + any % (26 * unit);
    let large = (one + any % (70 * unit)).min(infinity - 1);
    random.pick(&[special, simple, any % (4 * unit), moderate, moderate, large, any % sign]) | random.pick(&[0, sign])
}
