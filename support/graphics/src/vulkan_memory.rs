//! The file that a Vulkan driver exports for its memory.
//!
//! A card's is a DMA buffer, which cannot be read as a file. That of lavapipe, which renders on the CPU, is plain memory
//! behind a header.

use std::fs::File;
use std::io::{Read, Seek};

/// Where the memory starts in the file, if that is lavapipe's. The header has the file's size, and then that offset.
pub fn software_offset(mut file: &File) -> Option<u64> {
    let mut header = [[0; 8]; 2];
    file.rewind().and_then(|()| file.read_exact(header.as_flattened_mut())).ok()?;
    let [size, offset] = header.map(u64::from_ne_bytes);
    (size == file.metadata().ok()?.len() && offset < size).then_some(offset)
}

/// The bytes of a row and of a slice in one level of an image of lavapipe's. It draws blocks of four by four texels, and
/// starts rows on lines of the cache.
pub fn software_pitches([width, height]: [usize; 2], texel_size: usize) -> [usize; 2] {
    let row = (width.next_multiple_of(4) * texel_size).next_multiple_of(64);
    [row, row * height.next_multiple_of(4).max(1)]
}
