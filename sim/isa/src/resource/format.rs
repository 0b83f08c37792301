//! The data formats of typed buffers and images.

use crate::bits::{low_bits, sign_extend};
use crate::encoding::Family;
use crate::float::arithmetic::{convert, to_normalized};
use crate::float::{Env, F16, Float};
use Number::{Sint, Snorm, Sscaled, Uint, Unorm, Uscaled};

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DataFormat {
    /// The bits of each channel, lowest first.
    pub channels: &'static [u32],
    pub number: Number,
}

const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ALL: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Number::Float];
const WIDE: &[Number] = &[Uint, Sint, Number::Float];

/// The layouts in the order of their codes, and the numbers that RDNA3 has for each.
const LAYOUTS: [(&[u32], &[Number]); 14] = [
    (&[8], FIXED),
    (&[16], ALL),
    (&[8; 2], FIXED),
    (&[32], WIDE),
    (&[16; 2], ALL),
    (&[11, 11, 10], &[Number::Float]),
    (&[10, 11, 11], &[Number::Float]),
    (&[2, 10, 10, 10], &[Unorm, Snorm, Uint, Sint]),
    (&[10, 10, 10, 2], FIXED),
    (&[8; 4], FIXED),
    (&[32; 2], WIDE),
    (&[16; 4], ALL),
    (&[32; 3], WIDE),
    (&[32; 4], WIDE),
];

impl DataFormat {
    /// The formats of a family with their codes. RDNA counts them from 1, and CDNA has a field for each part.
    fn all(family: Family) -> impl Iterator<Item = (u32, Self)> {
        let formats = (1..).zip(LAYOUTS).flat_map(move |(layout, (channels, numbers))| {
            let numbers = match (family < Family::Gfx11, channels.len()) {
                (true, 3) if channels[0] != 32 => ALL,
                (true, 4) if channels[0] == 2 => FIXED,
                _ => numbers,
            };
            numbers.iter().map(move |&number| (layout, Self { channels, number }))
        });
        (1..).zip(formats).map(move |(position, (layout, format))| {
            let number = if format.number == Number::Float { 7 } else { format.number as u32 };
            (if family == Family::Gfx9 { layout | number << 4 } else { position }, format)
        })
    }

    pub fn from_code(family: Family, wanted: u32) -> Option<Self> {
        Self::all(family).find_map(|(code, format)| (code == wanted).then_some(format))
    }

    pub fn code(self, family: Family) -> Option<u32> {
        Self::all(family).find_map(|(code, format)| (format == self).then_some(code))
    }

    pub fn bytes(self) -> u32 {
        self.channels.iter().sum::<u32>() / 8
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Uint | Sint)
    }

    /// Each channel's position and width.
    fn fields(self) -> impl Iterator<Item = (u32, u32)> {
        self.channels.iter().scan(0, |next, &bits| Some((std::mem::replace(next, *next + bits), bits)))
    }

    /// An element's channels as registers hold them. Missing ones are 0, but a missing alpha is 1.
    pub fn unpack(self, element: u128) -> [u32; 4] {
        let mut values = [0, 0, 0, self.one()];
        for (value, (position, bits)) in values.iter_mut().zip(self.fields()) {
            let raw = (element >> position) as u64 & low_bits(bits);
            let signed = sign_extend(raw, bits);
            *value = match self.number {
                Uint => raw as u32,
                Sint => signed as u32,
                Uscaled => (raw as f32).to_bits(),
                Sscaled => (signed as f32).to_bits(),
                Unorm => (raw as f32 / low_bits(bits) as f32).to_bits(),
                Snorm => (signed as f32 / low_bits(bits - 1) as f32).max(-1.0).to_bits(),
                Number::Float if bits == 32 => raw as u32,
                // The 10-bit and 11-bit floats are an `f16` without its sign and last bits.
                Number::Float => {
                    convert::<_, f32>(F16::with_bits(raw << 15u32.saturating_sub(bits)), Env::NEAREST).to_bits()
                }
            };
        }
        values
    }

    /// The element for these register values. What does not fit saturates.
    pub fn pack(self, values: [u32; 4]) -> u128 {
        let channel = |(value, (position, bits)): (u32, (u32, u32))| {
            let (float, max) = (f32::from_bits(value), low_bits(bits) as i64);
            let (signed_min, signed_max) = (-1 - max / 2, max / 2);
            let raw = match self.number {
                Uint => i64::from(value).min(max),
                Sint => i64::from(value as i32).clamp(signed_min, signed_max),
                Uscaled => (float as i64).clamp(0, max),
                Sscaled => (float as i64).clamp(signed_min, signed_max),
                Unorm => to_normalized(float.into(), 0.0, max as u32).into(),
                Snorm => to_normalized(float.into(), -1.0, signed_max as u32).into(),
                Number::Float if bits == 32 => value.into(),
                Number::Float if bits < 16 && float < 0.0 => 0,
                Number::Float => (convert::<_, F16>(float, Env::TOWARD_ZERO).0 >> 15u32.saturating_sub(bits)).into(),
            };
            ((raw & max) as u128) << position
        };
        values.into_iter().zip(self.fields()).map(channel).sum()
    }

    /// The value 1, as a register holds it.
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// A register value in 16 bits, for the D16 instructions.
    pub fn shorten(self, value: u32) -> u16 {
        let env = if self.number == Number::Float { Env::TOWARD_ZERO } else { Env::NEAREST };
        if self.is_integer() { value as u16 } else { convert::<_, F16>(f32::from_bits(value), env).0 }
    }

    /// The inverse of [`Self::shorten`].
    pub fn lengthen(self, value: u16) -> u32 {
        match self.number {
            Uint => value.into(),
            Sint => value as i16 as u32,
            _ => convert::<_, f32>(F16::with_bits(value.into()), Env::NEAREST).to_bits(),
        }
    }
}

/// A descriptor's choice, for each of four components, of a channel or a constant.
#[derive(Clone, Copy)]
pub struct Swizzle(pub u32);

impl Swizzle {
    pub const ZERO: u32 = 0;
    pub const ONE: u32 = 1;
    pub const FIRST_CHANNEL: u32 = 4;

    pub const fn new([x, y, z, w]: [u32; 4]) -> Self {
        Self(x | y << 3 | z << 6 | w << 9)
    }

    /// Each channel to its own component, and 0 for the missing ones.
    pub fn identity(format: DataFormat) -> Self {
        let selector = |at| {
            if at < format.channels.len() { Self::FIRST_CHANNEL + at as u32 } else { Self::ZERO }
        };
        Self::new(std::array::from_fn(selector))
    }

    fn selector(self, component: usize) -> u32 {
        self.0 >> (3 * component) & 7
    }

    /// The components that a load returns.
    pub fn select(self, channels: [u32; 4], format: DataFormat) -> [u32; 4] {
        std::array::from_fn(|component| match self.selector(component) {
            Self::ONE => format.one(),
            selector @ Self::FIRST_CHANNEL.. => channels[(selector - Self::FIRST_CHANNEL) as usize],
            _ => 0,
        })
    }

    /// The channels that a store writes: each from the first component that selects it.
    pub fn place(self, components: [u32; 4]) -> [u32; 4] {
        std::array::from_fn(|channel| {
            let selects = |&component: &usize| self.selector(component) == Self::FIRST_CHANNEL + channel as u32;
            (0..4).find(selects).map_or(0, |component| components[component])
        })
    }
}
