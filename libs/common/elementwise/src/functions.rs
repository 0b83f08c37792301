//! Elementary functions. PTX has approximations of a few in single precision, and none in double.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_2_SQRT_PI, LN_2, LOG2_E};

use crate::{Precision, Real};

/// The weight of the cube in GELU's approximation by tanh.
const GELU_CUBIC: f64 = 0.044715;

impl<'t> Real<'t> {
    fn number(self, value: f64) -> Self {
        self.0.literal(value)
    }

    /// The constant term comes first.
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let terms = coefficients.iter().rev().map(|&coefficient| self.number(coefficient));
        terms.reduce(|sum, term| sum * self + term).unwrap_or(self)
    }

    /// One of PTX's approximations.
    fn in_single(self, operation: &str) -> Self {
        let single = self.0.convert("f32", self.kind(), self.1);
        Self(self.0, self.0.convert(self.kind(), "f32", self.0.operate("f32", operation, format_args!("{single}"))))
    }

    /// Two to the power of a whole number that is a double's exponent.
    fn power_of_two(self) -> Self {
        let bits = (self + self.number(1023.0)).to_int();
        Self(self.0, self.0.compute("f64", "shl.b64", format_args!("{}, 52", bits.1)))
    }

    pub fn exp(self) -> Self {
        if self.0.precision == Precision::Single {
            return (self * self.number(LOG2_E)).in_single("ex2.approx");
        }
        // The first part of the logarithm is short, so its product is exact.
        const LN_2_PARTS: [f64; 2] = [0.693359375, -2.121_944_400_546_905_8e-4];
        let x = self.max_or_nan(self.number(-800.0)).min_or_nan(self.number(800.0));
        let whole = (x * self.number(LOG2_E) + self.number(0.5)).floor();
        let rest = LN_2_PARTS.iter().fold(x, |rest, &part| rest - whole * self.number(part));
        let series: Vec<f64> = (0..14).map(|n| 1.0 / (1..=n).map(f64::from).product::<f64>()).collect();
        let half = (whole * self.number(0.5)).floor();
        rest.polynomial(&series) * half.power_of_two() * (whole - half).power_of_two()
    }

    pub fn ln(self) -> Self {
        if self.0.precision == Precision::Single {
            return self.in_single("lg2.approx") * self.number(LN_2);
        }
        // The sixteenth root of a double fits a float. A step of third order then completes the guess.
        let guess = self.sqrt().sqrt().sqrt().sqrt().in_single("lg2.approx") * self.number(16.0 * LN_2);
        let root = (guess * self.number(-0.5)).exp();
        let error = self * root * root - self.number(1.0);
        (guess + error.polynomial(&[0.0, 1.0, -0.5, 1.0 / 3.0])).if_else(guess.abs().lt(self.number(1e3)), guess)
    }

    pub fn sigmoid(self) -> Self {
        ((-self).exp() + self.number(1.0)).reciprocal()
    }

    /// Of `x * sigmoid(x)`.
    pub fn slope_of_swish(self) -> Self {
        let gate = self.sigmoid();
        gate + self * (gate - gate * gate)
    }

    pub fn tanh(self) -> Self {
        let is_small = self.abs().lt(self.number(if self.0.precision == Precision::Single { 0.25 } else { 0.03 }));
        let series = self * (self * self).polynomial(&[1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0, 62.0 / 2835.0]);
        series.if_else(is_small, self.number(1.0) - self.number(2.0) / ((self + self).exp() + self.number(1.0)))
    }

    /// Within 2e-7, by formula 7.1.26 of Abramowitz and Stegun.
    pub fn erf(self) -> Self {
        let t = self.abs().polynomial(&[1.0, 0.3275911]).reciprocal();
        let tail = t.polynomial(&[0.0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429]);
        (self.number(1.0) - tail * (-(self * self)).exp()).with_sign_of(self)
    }

    /// In single precision, within 1e-6 for small arguments.
    pub fn sin(self) -> Self {
        self.in_single("sin.approx")
    }

    /// As [`Self::sin`].
    pub fn cos(self) -> Self {
        self.in_single("cos.approx")
    }

    pub fn gelu(self) -> Self {
        self * self.normal_distribution()
    }

    pub fn slope_of_gelu(self) -> Self {
        let density = (self * self * self.number(-0.5)).exp() * self.number(FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0);
        self.normal_distribution() + self * density
    }

    fn normal_distribution(self) -> Self {
        (self * self.number(FRAC_1_SQRT_2)).erf().polynomial(&[0.5, 0.5])
    }

    /// `x / 2 * (1 + tanh(u))`, where `u` is `sqrt(2 / pi) * (x + 0.044715 x^3)`.
    pub fn gelu_by_tanh(self) -> Self {
        self * self.gate_by_tanh()
    }

    pub fn slope_of_gelu_by_tanh(self) -> Self {
        let (gate, scale) = (self.gate_by_tanh(), 2.0 * FRAC_2_PI.sqrt());
        gate + self * gate * (self.number(1.0) - gate) * (self * self).polynomial(&[scale, 3.0 * GELU_CUBIC * scale])
    }

    fn gate_by_tanh(self) -> Self {
        let scale = 2.0 * FRAC_2_PI.sqrt();
        (self * (self * self).polynomial(&[scale, GELU_CUBIC * scale])).sigmoid()
    }
}
