//! The container: a header, then entries up to the size that it gives.

use crate::{Entry, Error, bytes_at};

const WHAT: &str = "fatbin";

/// One translation unit's device code, in all the forms that it was built for.
#[derive(Clone, Debug)]
pub struct Container<'a> {
    bytes: &'a [u8],
    entries: Vec<Entry<'a>>,
}

impl<'a> Container<'a> {
    /// The bytes that [`Container::size`] needs.
    pub const HEADER_SIZE: usize = 16;
    pub(crate) const MAGIC: u32 = 0xba55_ed50;

    /// The size of the whole container that starts with `header`, for callers who have a pointer and no length.
    pub fn size(header: &[u8]) -> Result<usize, Error> {
        Ok(Self::entry_range(header)?.end)
    }

    /// Reads the container at the start of `bytes`. Nothing is unpacked.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let range = Self::entry_range(bytes)?;
        let bytes = bytes.get(..range.end).ok_or(Error::Truncated { what: WHAT })?;
        let mut rest = &bytes[range];
        let mut entries = Vec::new();
        while !rest.is_empty() {
            let (entry, after) = Entry::split_first(rest)?;
            entries.push(entry);
            rest = after;
        }
        Ok(Container { bytes, entries })
    }

    /// The entries in file order, which is not sorted.
    pub fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }

    /// The container as it is stored.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    fn entry_range(header: &[u8]) -> Result<std::ops::Range<usize>, Error> {
        let cut = || Error::Truncated { what: WHAT };
        let magic = u32::from_le_bytes(bytes_at(header, 0).ok_or_else(cut)?);
        if magic != Self::MAGIC {
            return Err(Error::BadMagic { what: WHAT, found: magic });
        }
        let version = u16::from_le_bytes(bytes_at(header, 4).ok_or_else(cut)?);
        if version != 1 {
            return Err(Error::UnknownVersion { what: WHAT, version: version.into() });
        }
        let start = usize::from(u16::from_le_bytes(bytes_at(header, 6).ok_or_else(cut)?));
        let size = u64::from_le_bytes(bytes_at(header, 8).ok_or_else(cut)?);
        let end = usize::try_from(size).ok().and_then(|size| size.checked_add(start));
        match end {
            Some(end) if start >= Self::HEADER_SIZE && isize::try_from(end).is_ok() => Ok(start..end),
            _ => Err(Error::BadHeader { what: WHAT }),
        }
    }
}
