//! Floating point as the GPU does it, in any of its formats and modes.
//!
//! A function that takes an [`Env`] has two paths. The quick one uses the host's arithmetic and
//! vectorises. The exact one honours every mode and gives the GPU's NaNs. A quick result counts only
//! in round-to-nearest mode and when it is no NaN, so a quick path returns NaN to give up.

pub mod arithmetic;
pub mod directed;
pub mod division;
pub mod exact;
mod formats;
mod small;
pub mod transcendental;

pub use formats::{Bf16, F16, Float};
pub use small::SmallFloat;

/// The MODE register.
#[derive(Clone, Copy, Default)]
pub struct Mode(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    Zero,
}

impl Mode {
    const ROUNDING: u32 = 0xf;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const F16_OVERFLOW: u32 = 1 << 23;
    /// The bits from here on are not in the register. They stand for what is fixed in a processor.
    pub const WIRED: u32 = !0 << 29;
    /// Dot products and matrix products flush 16-bit denormals.
    pub const FLUSHES_SHORT_FACTORS: u32 = 1 << 29;
    /// The output modifier works whatever the denormal mode.
    pub const ALWAYS_SCALES: u32 = 1 << 30;
    /// The 8-bit floats have one zero, one NaN and no infinity.
    pub const UNSIGNED_SMALL_ZERO: u32 = 1 << 31;
    /// The number of values that [`Self::denormals`] can take.
    pub const DENORMAL_MODES: usize = 16;

    #[inline(always)]
    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// Whether the host's arithmetic rounds as this mode does.
    #[inline(always)]
    pub fn allows_quick_path(self) -> bool {
        !self.has(Self::ROUNDING | Self::F16_OVERFLOW)
    }

    pub fn rounding<F: Float>(self) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][self.field::<F>(0)]
    }

    /// The four denormal bits.
    #[inline(always)]
    pub fn denormals(self) -> usize {
        self.0 as usize >> 4 & 0xf
    }

    pub fn flushes_inputs<F: Float>(self) -> bool {
        self.field::<F>(4) & 1 == 0
    }

    pub fn flushes_results<F: Float>(self) -> bool {
        self.field::<F>(4) & 2 == 0
    }

    /// Each setting has two bits for f32, then two that f16 and f64 share.
    #[inline(always)]
    fn field<F: Float>(self, offset: u32) -> usize {
        (self.0 >> (offset + if F::BITS == 32 { 0 } else { 2 }) & 3) as usize
    }
}

/// The mode of an operation, and which of its two paths to take.
#[derive(Clone, Copy)]
pub struct Env {
    pub mode: Mode,
    pub quick: bool,
}

impl Env {
    /// For operations that round to nearest whatever the mode.
    pub const NEAREST: Self = Self { mode: Mode(Mode::IEEE), quick: false };
    /// For operations that round toward zero whatever the mode.
    pub const TOWARD_ZERO: Self = Self { mode: Mode(Mode::IEEE | Mode::ROUNDING), quick: false };
}

/// 2 to the power `exponent`, which must lie in -1022..=1023.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The low 32 bits of an integral `value` below 2^51. Unlike a cast, this vectorises.
#[inline(always)]
pub fn integer_bits(value: f64) -> u32 {
    (value + 1.5 * power_of_two(52)).to_bits() as u32
}
