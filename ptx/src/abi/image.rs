//! What a texture or surface handle points to: an [`ImageHeader`] in device memory, a summary for quick lookups,
//! then a [`Level`] for each mipmap level. Kernels sample images in plain code, from texels that are stored row by row.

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

/// All that a lookup needs in an image of the commonest kind: one level, and 32-bit offsets.
#[repr(C, align(16))]
pub(crate) struct Shortcut {
    pub address: u64,
    /// In bytes: of texels, rows and slices.
    pub pitches: [u32; 3],
    /// The highest position along each axis: in texels, or with a linear filter in [`Self::STEPS`] of them.
    pub last: [u32; 3],
    /// From coordinates to such positions.
    pub scales: [f32; 3],
    /// The [`Lookup::code`] for a kernel that uses 1, 2 or 4 channels, or 0 if it must take the long way.
    /// It is shifted by [`Self::UNCLAMPED`] unless all edges are clamped.
    pub codes: [u32; 3],
    /// A bit for each axis along which the image repeats.
    pub wraps: u32,
}

/// A way from a [`Shortcut`] to a result.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    pub channel_size: u32,
    /// Otherwise the channel's bits are the result.
    pub is_fraction: bool,
    pub is_linear: bool,
}

impl Lookup {
    /// One bit, since LLVM would make a slower `switch` of comparisons.
    pub fn code(self) -> u32 {
        1 << (4 * self.channel_size.ilog2() + 2 * u32::from(self.is_fraction) + u32::from(self.is_linear))
    }
}

impl Shortcut {
    pub const CHANNELS: [u32; 3] = [1, 2, 4];
    /// NVIDIA's filter weights have eight bits of fraction.
    pub const STEPS: u32 = 256;
    pub const UNCLAMPED: u32 = 16;
    /// A position along such an axis is exact in an `f32`, with the eight bits of a filter weight.
    const LONGEST_FILTERED: u32 = 1 << 16;

    fn new(header: &ImageHeader, level: &Level) -> Self {
        let has = |flag| header.flags & flag != 0;
        let (is_linear, texel_size) = (has(ImageHeader::LINEAR), header.channel_size * header.channels);
        let is_known = match header.kind {
            ChannelKind::UnsignedFraction => true,
            ChannelKind::Float => header.channel_size == 4,
            ChannelKind::Unsigned => !is_linear,
            ChannelKind::Signed => header.channel_size == 4 && !is_linear,
            ChannelKind::SignedFraction | ChannelKind::Srgb => false,
        };
        let clamps = |(mode, size)| mode == AddressMode::Clamp || size == 1 && mode != AddressMode::Border;
        let last = level.size.map(|size| size.saturating_sub(1));
        let pitches = [texel_size.into(), level.row_pitch.into(), level.slice_pitch];
        let farthest: u64 = (0..3).map(|axis| u64::from(last[axis]) * pitches[axis]).sum();
        let is_clamped = header.address_modes.into_iter().zip(level.size).all(clamps);
        let is_plain = is_known
            && header.last_level == 0
            && level.size.iter().all(|&size| size > 0 && (is_clamped && !is_linear || size <= Self::LONGEST_FILTERED))
            && farthest <= u32::MAX.into();
        let is_fraction = header.kind == ChannelKind::UnsignedFraction;
        let steps = if is_linear { Self::STEPS } else { 1 };
        let code = Lookup { channel_size: header.channel_size, is_fraction, is_linear }.code();
        let code = if is_clamped { code } else { code << Self::UNCLAMPED };
        Self {
            address: level.address,
            pitches: pitches.map(|pitch| pitch as u32),
            last: last.map(|index| index.wrapping_mul(steps)),
            scales: level.size.map(|size| steps as f32 * if has(ImageHeader::NORMALIZED) { size as f32 } else { 1.0 }),
            codes: Self::CHANNELS.map(|used| if is_plain && used <= header.channels { code } else { 0 }),
            wraps: (0..3).map(|axis| u32::from(header.address_modes[axis] == AddressMode::Wrap) << axis).sum(),
        }
    }
}

impl ImageHeader {
    pub(crate) const SHORTCUT_OFFSET: usize = size_of::<Self>();
    pub(crate) const LEVELS_OFFSET: usize = Self::SHORTCUT_OFFSET + size_of::<Shortcut>();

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
        let mut bytes = vec![0; Self::LEVELS_OFFSET + size_of_val(levels)];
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
        let halves = |value: u64| [value as u32, (value >> 32) as u32];
        if let Some(shortcut) = levels.first().map(|level| Shortcut::new(self, level)) {
            let start = Self::SHORTCUT_OFFSET;
            put(start + offset_of!(Shortcut, address), &halves(shortcut.address));
            put(start + offset_of!(Shortcut, pitches), &shortcut.pitches);
            put(start + offset_of!(Shortcut, last), &shortcut.last);
            put(start + offset_of!(Shortcut, scales), &shortcut.scales.map(f32::to_bits));
            put(start + offset_of!(Shortcut, codes), &shortcut.codes);
            put(start + offset_of!(Shortcut, wraps), &[shortcut.wraps]);
        }
        for (level, start) in levels.iter().zip((Self::LEVELS_OFFSET..).step_by(size_of::<Level>())) {
            put(start + offset_of!(Level, address), &halves(level.address));
            put(start + offset_of!(Level, slice_pitch), &halves(level.slice_pitch));
            put(start + offset_of!(Level, row_pitch), &[level.row_pitch]);
            put(start + offset_of!(Level, size), &level.size);
        }
        bytes
    }
}
