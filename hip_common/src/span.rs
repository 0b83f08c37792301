//! Ranges of memory that work may use. Making one is the unsafe step, and every use checks its bounds.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::{Condition, Error, Pattern, Result, Rows, Stream, Word};

/// Memory that the device can use. The default one is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span<'a> {
    address: u64,
    size: usize,
    memory: PhantomData<&'a [u8]>,
}

/// Memory that the host can use.
#[derive(Clone, Copy, Debug)]
pub struct HostSpan<'a>(Span<'a>);

impl Span<'_> {
    /// # Safety
    /// The range is HIP's memory or the host's, and stays so until all work that it is given to is complete.
    pub unsafe fn new(address: u64, size: usize) -> Self {
        Self { address, size, memory: PhantomData }
    }

    pub fn address(self) -> u64 {
        self.address
    }

    pub fn size(self) -> usize {
        self.size
    }

    pub fn part(self, offset: usize, size: usize) -> Result<Self> {
        let fits = offset.checked_add(size).is_some_and(|end| end <= self.size);
        fits.then(|| Self { address: self.address + offset as u64, size, ..self }).ok_or(Error::OutOfRange)
    }

    /// All from `offset` on.
    pub fn from(self, offset: usize) -> Result<Self> {
        self.part(offset, self.size.saturating_sub(offset))
    }

    /// Its start, if it holds `height` rows of `width` bytes.
    fn rows(self, pitch: usize, width: usize, height: usize) -> Result<Rows> {
        let last_row = height.checked_sub(1).and_then(|rows| rows.checked_mul(pitch)).ok_or(Error::OutOfRange)?;
        self.part(last_row, width).map(|_| Rows { address: self.address, pitch })
    }

    /// Copies all of `source` to the start. HIP refuses a range that crosses allocations.
    #[inline]
    pub fn copy_from(self, source: Span, stream: &Stream) -> Result<()> {
        self.part(0, source.size)?;
        // SAFETY: the promise of both spans.
        unsafe { stream.copy(self.address, source.address, source.size) }
    }

    /// Copies `height` rows of `width` bytes. `pitches` are the target's and the source's.
    pub fn copy_rows_from(self, source: Span, pitches: [usize; 2], size: [usize; 2], stream: &Stream) -> Result<()> {
        let [width, height] = size;
        let (target, source) = (self.rows(pitches[0], width, height)?, source.rows(pitches[1], width, height)?);
        // SAFETY: both spans hold the rows.
        unsafe { stream.copy_2d(target, source, width, height) }
    }

    pub fn fill(self, pattern: Pattern, stream: &Stream) -> Result<()> {
        // SAFETY: the span holds that many.
        unsafe { stream.fill(self.address, pattern, self.size / pattern.size()) }
    }

    /// Writes `pattern` `count` times in each of `height` rows.
    pub fn fill_rows(self, pattern: Pattern, pitch: usize, [count, height]: [usize; 2], stream: &Stream) -> Result<()> {
        let rows = self.rows(pitch, count.saturating_mul(pattern.size()), height)?;
        // SAFETY: the span holds the rows.
        unsafe { stream.fill_2d(rows, pattern, count, height) }
    }

    /// Holds the stream's later work back until the first word meets the condition.
    pub fn wait(self, condition: Condition, value: Word, stream: &Stream) -> Result<()> {
        self.part(0, value.size())?;
        // SAFETY: the span holds the word.
        unsafe { stream.wait_value(self.address, condition, value) }
    }

    /// Writes the first word.
    pub fn write(self, value: Word, stream: &Stream) -> Result<()> {
        self.part(0, value.size())?;
        // SAFETY: the span holds the word.
        unsafe { stream.write_value(self.address, value) }
    }
}

impl HostSpan<'_> {
    /// # Safety
    /// The host can access the range whenever the span is used, and no Rust reference to it exists.
    pub unsafe fn new(address: u64, size: usize) -> Self {
        Self(Span { address, size, memory: PhantomData })
    }

    pub fn part(self, offset: usize, size: usize) -> Result<Self> {
        self.0.part(offset, size).map(Self)
    }

    /// All from `offset` on.
    pub fn from(self, offset: usize) -> Result<Self> {
        self.0.from(offset).map(Self)
    }

    /// Copies as much as both have.
    pub fn copy_from(self, source: HostSpan) {
        let size = self.0.size.min(source.0.size);
        // SAFETY: the promise of both spans.
        unsafe { std::ptr::copy(source.0.address as *const u8, self.0.address as *mut u8, size) }
    }

    pub fn write(self, offset: usize, bytes: &[u8]) -> Result<()> {
        let target = self.0.part(offset, bytes.len())?.address as *mut u8;
        // SAFETY: the span holds the range.
        unsafe { target.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    /// Reads all of the span, if it is an aligned word of 32 or 64 bits, which others may be writing.
    pub fn load(self) -> Result<u64> {
        let Span { address, size, .. } = self.0;
        // SAFETY: the span's promise, and the checks of size and alignment.
        unsafe {
            match size {
                4 if address.is_multiple_of(4) => Ok(AtomicU32::from_ptr(address as _).load(Ordering::Acquire).into()),
                8 if address.is_multiple_of(8) => Ok(AtomicU64::from_ptr(address as _).load(Ordering::Acquire)),
                _ => Err(Error::OutOfRange),
            }
        }
    }

    pub fn fill(self, pattern: Pattern) {
        // SAFETY: the span's promise.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.0.address as *mut u8, self.0.size) };
        match &pattern.value().to_le_bytes()[..pattern.size()] {
            [byte] => bytes.fill(*byte),
            element => bytes.chunks_exact_mut(element.len()).for_each(|it| it.copy_from_slice(element)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_leaves_its_span() {
        let mut bytes = [0_u8; 8];
        // SAFETY: the array outlives the span.
        let span = unsafe { HostSpan::new(bytes.as_mut_ptr() as u64, bytes.len()) };
        span.part(2, 4).unwrap().fill(Pattern::U16(0x0201));
        assert!(span.part(5, 4).is_err() && span.part(usize::MAX, 2).is_err() && span.write(7, &[9, 9]).is_err());
        assert!(span.0.rows(3, 2, 3).is_ok() && span.0.rows(3, 3, 3).is_err() && span.0.rows(3, 1, 0).is_err());
        assert_eq!(bytes, [0, 0, 1, 2, 1, 2, 0, 0]);
    }
}
