//! What a texture or surface handle points to: an [`ImageHeader`] in device memory, then a [`Level`] for each mipmap
//! level. Kernels sample images in plain code, from texels that are stored row by row.

use std::mem::offset_of;

/// How the bits of a channel become a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ChannelKind {
    Unsigned,
    Signed,
    /// A fraction from 0 to 1.
    UnsignedFraction,
    /// A fraction from -1 to 1.
    SignedFraction,
    /// An unsigned fraction whose colour channels are then decoded from sRGB.
    Srgb,
    Float,
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum AddressMode {
    Clamp,
    Border,
    Wrap,
    Mirror,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct ImageHeader {
    /// The result for a border texel, as bits.
    pub border: [u32; 4],
    pub kind: ChannelKind,
    /// In bytes: 1, 2 or 4.
    pub channel_size: u32,
    /// 1, 2 or 4.
    pub channels: u32,
    /// The constants of this type.
    pub flags: u32,
    pub address_modes: [AddressMode; 3],
    pub last_level: u32,
    pub level_bias: f32,
    /// The lowest and highest level to sample. Both lie between 0 and `last_level`.
    pub level_range: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Level {
    pub address: u64,
    pub slice_pitch: u64,
    pub row_pitch: u32,
    /// In texels. Layers and the faces of cubes are slices, and an axis that the image lacks has size 1.
    pub size: [u32; 3],
}

impl ImageHeader {
    /// Coordinates run from 0 to 1, rather than count texels.
    pub const NORMALIZED: u32 = 1;
    /// Texels are blended.
    pub const LINEAR: u32 = 2;
    /// Levels are blended.
    pub const LINEAR_LEVELS: u32 = 4;
    /// The faces of a cube continue each other.
    pub const SEAMLESS: u32 = 8;

    /// The bytes that the handle points to.
    pub fn encode(&self, levels: &[Level]) -> Vec<u8> {
        let mut bytes = vec![0; size_of::<Self>() + size_of_val(levels)];
        let mut put = |offset: usize, words: &[u32]| {
            let places = bytes[offset..].chunks_mut(4);
            places.zip(words).for_each(|(place, word)| place.copy_from_slice(&word.to_le_bytes()));
        };
        put(offset_of!(Self, border), &self.border);
        put(offset_of!(Self, kind), &[self.kind as u32]);
        put(offset_of!(Self, channel_size), &[self.channel_size]);
        put(offset_of!(Self, channels), &[self.channels]);
        put(offset_of!(Self, flags), &[self.flags]);
        put(offset_of!(Self, address_modes), &self.address_modes.map(|mode| mode as u32));
        put(offset_of!(Self, last_level), &[self.last_level]);
        put(offset_of!(Self, level_bias), &[self.level_bias.to_bits()]);
        put(offset_of!(Self, level_range), &self.level_range.map(f32::to_bits));
        for (level, start) in levels.iter().zip((size_of::<Self>()..).step_by(size_of::<Level>())) {
            let halves = |value: u64| [value as u32, (value >> 32) as u32];
            put(start + offset_of!(Level, address), &halves(level.address));
            put(start + offset_of!(Level, slice_pitch), &halves(level.slice_pitch));
            put(start + offset_of!(Level, row_pitch), &[level.row_pitch]);
            put(start + offset_of!(Level, size), &level.size);
        }
        bytes
    }
}
