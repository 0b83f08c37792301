//! The formats of texels.

use ptx::abi::ChannelKind::{self, Float, Signed, SignedFraction, Unsigned, UnsignedFraction};

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    /// As the format has it. A texture may still read integers as fractions.
    pub kind: ChannelKind,
    pub channel_size: u32,
    pub channels: u32,
}

const CHANNEL_COUNTS: [u32; 3] = [1, 2, 4];

impl Format {
    pub fn new(format: CUarray_format, channels: u32) -> Result<Self> {
        require(CHANNEL_COUNTS.contains(&channels))?;
        let (kind, channel_size) = match format {
            CU_AD_FORMAT_UNSIGNED_INT8 => (Unsigned, 1),
            CU_AD_FORMAT_UNSIGNED_INT16 => (Unsigned, 2),
            CU_AD_FORMAT_UNSIGNED_INT32 => (Unsigned, 4),
            CU_AD_FORMAT_SIGNED_INT8 => (Signed, 1),
            CU_AD_FORMAT_SIGNED_INT16 => (Signed, 2),
            CU_AD_FORMAT_SIGNED_INT32 => (Signed, 4),
            CU_AD_FORMAT_HALF => (Float, 2),
            CU_AD_FORMAT_FLOAT => (Float, 4),
            _ if (CU_AD_FORMAT_UNORM_INT8X1..=CU_AD_FORMAT_SNORM_INT16X4).contains(&format) => {
                let kinds = [(UnsignedFraction, 1), (UnsignedFraction, 2), (SignedFraction, 1), (SignedFraction, 2)];
                let named = Self::numbered(&kinds, format.0 - CU_AD_FORMAT_UNORM_INT8X1.0);
                return named.filter(|named| named.channels == channels).ok_or(CUDA_ERROR_INVALID_VALUE.into());
            }
            _ if (CU_AD_FORMAT_BC1_UNORM..=CU_AD_FORMAT_YUV444_16bit_SemiPlanar).contains(&format)
                || format == CU_AD_FORMAT_UNORM_INT_101010_2 =>
            {
                return Err(Self::unsupported());
            }
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        Ok(Self { kind, channel_size, channels })
    }

    /// `None` for the view that keeps its resource's format.
    pub fn of_view(format: CUresourceViewFormat) -> Result<Option<Self>> {
        require(format <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7)?;
        let kinds = [
            (Unsigned, 1),
            (Signed, 1),
            (Unsigned, 2),
            (Signed, 2),
            (Unsigned, 4),
            (Signed, 4),
            (Float, 2),
            (Float, 4),
        ];
        format.0.checked_sub(1).map(|number| Self::numbered(&kinds, number).ok_or_else(Self::unsupported)).transpose()
    }

    pub fn texel_size(self) -> usize {
        (self.channel_size * self.channels) as usize
    }

    /// CUDA numbers some formats through each kind and size, with one, two and four channels for each.
    fn numbered(kinds: &[(ChannelKind, u32)], number: u32) -> Option<Self> {
        let &(kind, channel_size) = kinds.get(number as usize / CHANNEL_COUNTS.len())?;
        Some(Self { kind, channel_size, channels: CHANNEL_COUNTS[number as usize % CHANNEL_COUNTS.len()] })
    }

    fn unsupported() -> Error {
        Error::new(
            CUDA_ERROR_NOT_SUPPORTED,
            "block-compressed, packed and video formats are not supported; unpack the texels first",
        )
    }
}
