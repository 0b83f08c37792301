//! A buffer's descriptor, the manuals' V#.

use super::format::{DataFormat, Swizzle};
use crate::apertures::SCRATCH_BUFFER;
use crate::bits::{Word, join};
use crate::encoding::Family;
use crate::registers::WaveSize;

pub struct Buffer {
    pub base: u64,
    pub stride: u64,
    /// The bytes of a record that stay together if records are interleaved, or else 0.
    pub swizzle_size: u64,
    /// How many records are interleaved.
    pub swizzle_count: u64,
    pub records: u64,
    /// Whether a lane's number is added to its index.
    pub adds_lane: bool,
    pub is_bound: bool,
    pub channels: Swizzle,
    family: Family,
    flags: Word,
}

/// What is checked of an access.
#[derive(Clone, Copy)]
pub enum Bounds {
    /// The index against the records, and the offset against the stride.
    IndexAndOffset,
    Index,
    /// Only that there is a record.
    NotEmpty,
    /// The offset, with its scalar part, against the size in bytes.
    Offset,
}

impl Buffer {
    pub fn read(family: Family, [low, high, records, flags]: [Word; 4]) -> Self {
        let swizzle_size = match family {
            Family::Gfx9 | Family::Gfx10 => 4 * high.field(31, 1),
            _ => [0, 4, 4, 16][high.field(30, 2) as usize],
        };
        let scale = if family == Family::Gfx12 { [1, 4, 8, 32][flags.field(18, 2) as usize] } else { 1 };
        let mut buffer = Self {
            base: join(low.0, high.field(0, 16)),
            stride: (scale * high.field(16, 14)).into(),
            swizzle_size: swizzle_size.into(),
            swizzle_count: 8 << flags.field(21, 2),
            records: records.0.into(),
            adds_lane: flags.bit(23),
            is_bound: false,
            channels: Swizzle(flags.field(0, 12)),
            family,
            flags,
        };
        buffer.is_bound = flags.field(30, 2) == 0 && (buffer.format_code() != 0 || buffer.adds_lane);
        buffer
    }

    /// The descriptor of scratch that a kernel is given, in which the lanes' words are interleaved.
    pub fn of_scratch(wave: WaveSize) -> [u32; 4] {
        let swizzle_count = if wave == WaveSize::Wave32 { 2 } else { 3 };
        let (is_swizzled, adds_lane, is_unchecked) = (1 << 31, 1 << 23, 2 << 28);
        [0, (SCRATCH_BUFFER >> 32) as u32 | is_swizzled, u32::MAX, swizzle_count << 21 | adds_lane | is_unchecked]
    }

    /// A descriptor for `count` elements of a format.
    pub(super) fn of_elements(
        family: Family,
        address: u64,
        count: u32,
        format: DataFormat,
        channels: Swizzle,
    ) -> Option<[u32; 4]> {
        let code = format.code(family)?;
        // CDNA's descriptors have the two parts of the code in the other order.
        let code = if family == Family::Gfx9 { code >> 4 | (code & 15) << 3 } else { code };
        Some([address as u32, (address >> 32) as u32 | format.bytes() << 16, count, channels.0 | code << 12])
    }

    pub fn format(&self) -> Option<DataFormat> {
        DataFormat::from_code(self.family, self.format_code())
    }

    /// The bytes that scalar loads can reach.
    pub fn scalar_size(&self) -> u64 {
        self.stride.max(1) * self.records
    }

    /// RDNA's descriptors say what to check, and on CDNA the instruction decides.
    pub fn bounds(&self, has_index: bool) -> Bounds {
        match (self.family, self.flags.field(28, 2)) {
            (Family::Gfx9, _) if has_index && self.stride != 0 => Bounds::Index,
            (Family::Gfx9, _) if self.adds_lane => Bounds::NotEmpty,
            (Family::Gfx9, _) => Bounds::Offset,
            (_, 1) => Bounds::Index,
            (_, 2) => Bounds::NotEmpty,
            (_, 3) if self.swizzle_size == 0 || self.stride == 0 => Bounds::Offset,
            _ => Bounds::IndexAndOffset,
        }
    }

    fn format_code(&self) -> u32 {
        match self.family {
            Family::Gfx9 => self.flags.field(15, 4) | self.flags.field(12, 3) << 4,
            Family::Gfx10 => self.flags.field(12, 7),
            _ => self.flags.field(12, 6),
        }
    }
}
