//! Image descriptors. Images are always stored row by row, never tiled.

use super::buffer::Buffer;
use super::format::{DataFormat, Number, Swizzle};
use crate::bits::{Bits, Word};
use crate::encoding::Family;

/// An image, in the terms of HSA's `hsa_ext_image_descriptor_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub geometry: Geometry,
    /// A value of `hsa_ext_image_channel_type_t`.
    pub channel_type: u32,
    /// A value of `hsa_ext_image_channel_order_t`.
    pub channel_order: u32,
    pub width: u32,
    /// 0 counts as 1.
    pub height: u32,
    /// The depth of a 3D image, or the layers of an array. 0 counts as 1.
    pub depth: u32,
    /// Bytes from row to row, for a 2D image over existing memory. `None` takes the natural pitch.
    pub row_pitch: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    D1,
    D2,
    D3,
    D1Array,
    D2Array,
    /// HSA's 1DB: a 1D image over a buffer.
    Buffer,
}

/// Why an image cannot be described.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ImageError {
    #[error("the channel type and order are not supported")]
    Format,
    #[error("the image is too large")]
    Size,
    #[error("the row pitch does not suit the image")]
    Pitch,
    #[error("the image's address is not a multiple of 256")]
    Alignment,
}

impl Image {
    /// The alignment of an image's data, in bytes.
    pub const ALIGNMENT: u64 = 256;

    /// The bytes that the image's data take.
    pub fn data_size(&self) -> Result<u64, ImageError> {
        let layout = self.layout(0)?;
        Ok(layout.offset([0, 0, layout.extent[2]]))
    }

    /// The 48 bytes that an HSA image handle points to, for data at `address`.
    pub fn descriptor(&self, family: Family, address: u64) -> Result<[u32; 12], ImageError> {
        let Layout { format, swizzle, extent: [width, height, depth], pitch, .. } = self.layout(address)?;
        let mut words = [0; 12];
        words[8..11].copy_from_slice(&[self.channel_type, self.channel_order, width]);
        if self.geometry == Geometry::Buffer {
            words[..4].copy_from_slice(
                &Buffer::of_elements(family, address, width, format, swizzle).ok_or(ImageError::Format)?,
            );
            return Ok(words);
        }
        if !address.is_multiple_of(Self::ALIGNMENT) {
            return Err(ImageError::Alignment);
        }
        let kind = KINDS.iter().find(|(geometry, _)| *geometry == self.geometry).map_or(0, |found| found.1);
        let code = format.code(family).ok_or(ImageError::Format)?;
        // CDNA's images have two more bits for the layout than its buffers.
        let code = if family == Family::Gfx9 { code & 15 | code >> 4 << 6 } else { code };
        let values = fields(family).into_iter().zip([code, width - 1, height - 1]);
        let bits = values.fold(u128::from(address >> 8), |bits, (field, value)| bits | field.with(value));
        words[..3].copy_from_slice(&[0, 32, 64].map(|at| (bits >> at) as u32));
        words[3] = swizzle.0 | kind << 28;
        words[4] = if self.geometry.has_depth() { depth - 1 } else { pitch_field(family).with(pitch - 1) as u32 };
        Ok(words)
    }

    fn layout(&self, address: u64) -> Result<Layout, ImageError> {
        let (format, swizzle) = self.format().ok_or(ImageError::Format)?;
        let geometry = self.geometry;
        let has_height = matches!(geometry, Geometry::D2 | Geometry::D3 | Geometry::D2Array);
        let size_if = |applies, size: u32| if applies { size.max(1) } else { 1 };
        let extent = [self.width, size_if(has_height, self.height), size_if(geometry.has_depth(), self.depth)];
        let max_width = if geometry == Geometry::Buffer { u32::MAX } else { MAX_SIDE };
        if !(1..=max_width).contains(&extent[0]) || extent[1] > MAX_SIDE || extent[2] > MAX_SIDE / 2 {
            return Err(ImageError::Size);
        }
        let natural = if geometry == Geometry::Buffer { self.width } else { natural_pitch(self.width, format) };
        let pitch = match self.row_pitch.filter(|_| has_height) {
            None => natural,
            Some(bytes) => {
                let pitch = bytes / format.bytes();
                let fits =
                    if geometry.has_depth() { pitch == natural } else { (self.width..=MAX_SIDE).contains(&pitch) };
                if !fits || bytes % format.bytes() != 0 {
                    return Err(ImageError::Pitch);
                }
                pitch
            }
        };
        Ok(Layout { address, geometry, format, swizzle, extent, pitch })
    }

    fn format(&self) -> Option<(DataFormat, Swizzle)> {
        const X: u32 = Swizzle::FIRST_CHANNEL;
        let (zero, one, [y, z, w]) = (Swizzle::ZERO, Swizzle::ONE, [X + 1, X + 2, X + 3]);
        let (count, selectors) = match self.channel_order {
            0 => (1, [zero, zero, zero, X]), // A
            1 => (1, [X, zero, zero, one]),  // R
            3 => (2, [X, y, zero, one]),     // RG
            5 => (2, [X, zero, zero, y]),    // RA
            8 => (4, [X, y, z, w]),          // RGBA
            9 => (4, [z, y, X, w]),          // BGRA
            10 => (4, [y, z, w, X]),         // ARGB
            11 => (4, [w, z, y, X]),         // ABGR
            16 => (1, [X, X, X, X]),         // intensity
            17 => (1, [X, X, X, one]),       // luminance
            _ => return None,
        };
        let (channels, number): (&'static [u32; 4], _) = match self.channel_type {
            0 => (&[8; 4], Number::Snorm),
            1 => (&[16; 4], Number::Snorm),
            2 => (&[8; 4], Number::Unorm),
            3 => (&[16; 4], Number::Unorm),
            8 => (&[8; 4], Number::Sint),
            9 => (&[16; 4], Number::Sint),
            10 => (&[32; 4], Number::Sint),
            11 => (&[8; 4], Number::Uint),
            12 => (&[16; 4], Number::Uint),
            13 => (&[32; 4], Number::Uint),
            14 => (&[16; 4], Number::Float),
            15 => (&[32; 4], Number::Float),
            _ => return None,
        };
        Some((DataFormat { channels: &channels[..count], number }, Swizzle::new(selectors)))
    }
}

impl Geometry {
    /// The coordinates that a sampler filters along. A layer is not one of them.
    pub fn filtered_axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array | Self::Buffer => 1,
            Self::D2 | Self::D2Array => 2,
            Self::D3 => 3,
        }
    }

    pub fn coordinates(self) -> usize {
        self.filtered_axes() + usize::from(matches!(self, Self::D1Array | Self::D2Array))
    }

    /// Whether it has slices or layers. Otherwise the descriptor's depth field holds the pitch.
    fn has_depth(self) -> bool {
        matches!(self, Self::D3 | Self::D1Array | Self::D2Array)
    }
}

/// Where a family's descriptors have their format, width and height. Each size is stored less one.
fn fields(family: Family) -> [Bits; 3] {
    match family {
        Family::Gfx9 => [Bits(52, 10), Bits(64, 14), Bits(78, 14)],
        Family::Gfx10 | Family::Gfx11 => [Bits(52, 8), Bits(62, 14), Bits(78, 14)],
        Family::Gfx12 => [Bits(49, 8), Bits(62, 16), Bits(78, 16)],
    }
}

/// The field in the fifth word for the pitch of an image without depth.
fn pitch_field(family: Family) -> Bits {
    if family == Family::Gfx9 { Bits(13, 16) } else { Bits(0, 14) }
}

const MAX_SIDE: u32 = 16384;

/// The values of a descriptor's type field.
const KINDS: [(Geometry, u32); 5] =
    [(Geometry::D1, 8), (Geometry::D2, 9), (Geometry::D3, 10), (Geometry::D1Array, 12), (Geometry::D2Array, 13)];

/// Hardware starts each row of a linear image at a multiple of 256 bytes.
fn natural_pitch(width: u32, format: DataFormat) -> u32 {
    width.next_multiple_of(256 / format.bytes())
}

/// Where an image's elements are.
pub struct Layout {
    pub address: u64,
    pub geometry: Geometry,
    pub format: DataFormat,
    pub swizzle: Swizzle,
    pub extent: [u32; 3],
    /// In elements.
    pitch: u32,
}

impl Layout {
    /// Reads a descriptor. `None` if it is tiled, or of a type or format that is not modelled.
    pub fn from_descriptor(family: Family, words: [Word; 8]) -> Option<Self> {
        let geometry = KINDS.iter().find(|(_, kind)| *kind == words[3].field(28, 4))?.0;
        let is_linear = words[3].field(20, 5) == 0;
        let bits = words[..3].iter().rev().fold(0, |bits, word| bits << 32 | u128::from(word.0));
        let [code, width, height] = fields(family).map(|field| field.of(bits));
        let code = if family == Family::Gfx9 { code & 15 | code >> 6 << 4 } else { code };
        let (format, width) = (DataFormat::from_code(family, code).filter(|_| is_linear)?, width + 1);
        let (depth, pitch) = match pitch_field(family).of(words[4].0.into()) + 1 {
            _ if geometry.has_depth() => (words[4].field(0, 13) + 1, natural_pitch(width, format)),
            pitch if pitch >= width => (1, pitch),
            _ => (1, natural_pitch(width, format)),
        };
        Some(Self {
            address: u64::from(words[0].0) << 8 | u64::from(words[1].field(0, 8)) << 40,
            geometry,
            format,
            swizzle: Swizzle(words[3].field(0, 12)),
            extent: [width, height + 1, depth],
            pitch,
        })
    }

    /// The address of an element, if it is in the image. Coordinates that the geometry lacks are ignored.
    pub fn address_of(&self, [x, y, z]: [u32; 3]) -> Option<u64> {
        let position = match self.geometry {
            Geometry::D1 | Geometry::Buffer => [x, 0, 0],
            Geometry::D2 => [x, y, 0],
            Geometry::D1Array => [x, 0, y],
            Geometry::D3 | Geometry::D2Array => [x, y, z],
        };
        let is_inside = position.iter().zip(self.extent).all(|(&at, size)| at < size);
        is_inside.then(|| self.address + self.offset(position))
    }

    fn offset(&self, position: [u32; 3]) -> u64 {
        let [x, y, z] = position.map(u64::from);
        ((z * u64::from(self.extent[1]) + y) * u64::from(self.pitch) + x) * u64::from(self.format.bytes())
    }
}
