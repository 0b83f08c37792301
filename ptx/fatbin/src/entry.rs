//! One entry of a container: its header, and the unpacking of its payload.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use crate::{Error, bytes_at};

/// The most that one entry may unpack to. The largest seen in a real library is 28 MB.
pub const MAX_UNPACKED_SIZE: u64 = 1 << 30;

const WHAT: &str = "fatbin entry";
const MIN_HEADER_SIZE: usize = 64;
/// A byte of an LZ4 block adds at most this many to a match's length.
const MAX_LZ4_RATIO: u64 = 255;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
/// Set on LTO-IR from CUDA 13, whose payload is no zstd frame although `FLAG_ZSTD` says so.
const FLAG_OPAQUE: u64 = 0x1_0000;
const FLAG_SUFFIX_A: u64 = 0x10_0000;
const FLAG_SUFFIX_F: u64 = 0x20_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    /// NVIDIA's machine code.
    Cubin,
    LtoIr,
    Unknown(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Lz4,
    Zstd,
}

/// What a target admits beyond the instructions that all later GPUs have, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suffix {
    None,
    /// `f`: those of one GPU family.
    Family,
    /// `a`: those of one GPU.
    Specific,
}

/// A target such as `sm_90a`. It prints as `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    pub number: u32,
    pub suffix: Suffix,
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.suffix {
            Suffix::None => "",
            Suffix::Family => "f",
            Suffix::Specific => "a",
        };
        write!(f, "{}{suffix}", self.number)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub kind: Kind,
    pub architecture: Architecture,
    /// Major and minor; for PTX, those of `.version`.
    pub version: (u16, u16),
    pub compression: Compression,
    /// All the flags as stored, unknown ones too.
    pub flags: u64,
    payload: &'a [u8],
    unpacked_size: u64,
}

impl<'a> Entry<'a> {
    /// Reads the entry at the start of `bytes`, and gives what follows it.
    pub(crate) fn split_first(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let header = bytes.get(..MIN_HEADER_SIZE).ok_or(Error::Truncated { what: WHAT })?;
        let u16_at = |offset| u16::from_le_bytes(bytes_at(header, offset).unwrap_or_default());
        let u32_at = |offset| u32::from_le_bytes(bytes_at(header, offset).unwrap_or_default());
        let u64_at = |offset| u64::from_le_bytes(bytes_at(header, offset).unwrap_or_default());

        let (header_size, stored_size, packed_size) = (u32_at(4) as usize, u64_at(8), u32_at(16));
        if header_size < MIN_HEADER_SIZE || u64::from(packed_size) > stored_size {
            return Err(Error::BadHeader { what: WHAT });
        }
        let (stored, rest) = (bytes.get(header_size..).zip(usize::try_from(stored_size).ok()))
            .and_then(|(body, size)| body.split_at_checked(size))
            .ok_or(Error::Truncated { what: WHAT })?;

        let flags = u64_at(40);
        let has = |flag| flags & flag != 0;
        let compression = match (has(FLAG_LZ4), has(FLAG_ZSTD)) {
            (true, _) => Compression::Lz4,
            (_, true) => Compression::Zstd,
            _ => Compression::None,
        };
        let suffix = match (has(FLAG_SUFFIX_A), has(FLAG_SUFFIX_F)) {
            (true, _) => Suffix::Specific,
            (_, true) => Suffix::Family,
            _ => Suffix::None,
        };
        let entry = Entry {
            kind: match u16_at(0) {
                1 => Kind::Ptx,
                2 => Kind::Cubin,
                8 => Kind::LtoIr,
                other => Kind::Unknown(other),
            },
            architecture: Architecture { number: u32_at(28), suffix },
            version: (u16_at(26), u16_at(24)),
            compression,
            flags,
            // The stored size is padded, and the decoders refuse padding.
            payload: if compression == Compression::None { stored } else { &stored[..packed_size as usize] },
            unpacked_size: u64_at(56),
        };
        Ok((entry, rest))
    }

    /// The payload. PTX comes without its terminating NUL and padding.
    pub fn unpack(&self) -> Result<Cow<'a, [u8]>, Error> {
        let text_length = |bytes: &[u8]| match self.kind {
            Kind::Ptx => memchr::memchr(0, bytes).unwrap_or(bytes.len()),
            _ => bytes.len(),
        };
        let mut unpacked = match self.compression {
            _ if self.flags & FLAG_OPAQUE != 0 => return Err(Error::Opaque),
            Compression::None => {
                return Ok(Cow::Borrowed(&self.payload[..text_length(self.payload)]));
            }
            _ if self.unpacked_size > MAX_UNPACKED_SIZE => {
                return Err(Error::TooLarge { size: self.unpacked_size });
            }
            Compression::Lz4 => self.unpack_lz4()?,
            Compression::Zstd => self.unpack_zstd()?,
        };
        if unpacked.len() as u64 != self.unpacked_size {
            return Err(damaged("it does not unpack to the size in its header"));
        }
        unpacked.truncate(text_length(&unpacked));
        Ok(Cow::Owned(unpacked))
    }

    fn unpack_lz4(&self) -> Result<Vec<u8>, Error> {
        if self.unpacked_size > self.payload.len() as u64 * MAX_LZ4_RATIO {
            return Err(damaged("it is too short for the size in its header"));
        }
        lz4_flex::block::decompress(self.payload, self.unpacked_size as usize).map_err(damaged)
    }

    /// Memory grows with what is really decoded, not with what the header claims.
    fn unpack_zstd(&self) -> Result<Vec<u8>, Error> {
        let decoder = ruzstd::decoding::StreamingDecoder::new(self.payload).map_err(damaged)?;
        let mut unpacked = Vec::new();
        decoder.take(self.unpacked_size + 1).read_to_end(&mut unpacked).map_err(damaged)?;
        Ok(unpacked)
    }
}

fn damaged(cause: impl ToString) -> Error {
    Error::Damaged { cause: cause.to_string() }
}
