//! Fills of ranges and rectangles.

use hip::{Pattern, Rows};

use super::{contiguous, span};
use crate::graph::Work;
use crate::memory;
use crate::prelude::*;
use crate::stream::{self, Lane};

/// A checked fill.
#[derive(Clone, Copy)]
pub struct Fill {
    target: Rows,
    pattern: Pattern,
    /// In elements.
    width: usize,
    height: usize,
    spans_mappings: bool,
    /// Where the host finds the target, if that is page-locked host memory.
    pinned: Option<u64>,
    /// Whether a call without a stream waits for it.
    is_seen_by_host: bool,
}

impl Fill {
    /// `None` if there is nothing to fill, which is valid whatever the address.
    fn new(address: CUdeviceptr, pitch: usize, pattern: Pattern, width: usize, height: usize) -> Result<Option<Self>> {
        if width == 0 || height == 0 {
            return Ok(None);
        }
        let row = width.saturating_mul(pattern.size());
        require(address.is_multiple_of(pattern.size() as u64))?;
        require(height == 1 || pitch >= row && pitch.is_multiple_of(pattern.size()))?;
        let size = span([row, height, 1], [pitch, 0])?;
        let allocation = memory::find_range(address, size)?;
        Ok(Some(Self {
            target: Rows { address, pitch },
            pattern,
            width,
            height,
            spans_mappings: address + size as u64 > allocation.end(),
            pinned: allocation.host_flags().and(allocation.on_host(address)),
            is_seen_by_host: allocation.is_host_visible() || allocation.syncs_copies(),
        }))
    }

    pub fn from_node(node: CUDA_MEMSET_NODE_PARAMS) -> Result<Self> {
        let pattern = match node.elementSize {
            1 => Pattern::U8(node.value as u8),
            2 => Pattern::U16(node.value as u16),
            4 => Pattern::U32(node.value),
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        };
        Self::new(node.dst, node.pitch, pattern, node.width, node.height)?.ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    pub fn to_node(self) -> CUDA_MEMSET_NODE_PARAMS {
        let Self { target, pattern, width, height, .. } = self;
        let (value, elementSize) = (pattern.value(), pattern.size() as u32);
        CUDA_MEMSET_NODE_PARAMS { dst: target.address, pitch: target.pitch, value, elementSize, width, height }
    }

    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        let Self { target, pattern, width, height, .. } = *self;
        if let Some(start) = self.pinned {
            // HIP would fill on the calling thread, after a wait for the stream.
            return lane.run_on_host(move |_| {
                let element = &pattern.value().to_le_bytes()[..pattern.size()];
                for row in (0..height).map(|row| start as usize + row * target.pitch) {
                    // SAFETY: the rectangle is checked, and freeing it waits for the stream.
                    let row = unsafe { std::slice::from_raw_parts_mut(row as *mut u8, width * element.len()) };
                    match element {
                        [byte] => row.fill(*byte),
                        _ => row.chunks_exact_mut(element.len()).for_each(|it| it.copy_from_slice(element)),
                    }
                }
            });
        }
        if !self.spans_mappings {
            // SAFETY: the rectangle lies in one allocation.
            return Ok(unsafe { lane.hip.fill_2d(target, pattern, width, height) }?);
        }
        for row in 0..height {
            let (mut address, mut size) = (target.address + (row * target.pitch) as u64, width * pattern.size());
            while size > 0 {
                let piece = contiguous(address, size);
                // SAFETY: the whole range is checked, and the piece lies in one allocation.
                unsafe { lane.hip.fill(address, pattern, piece / pattern.size()) }?;
                (address, size) = (address + piece as u64, size - piece);
            }
        }
        Ok(())
    }
}

fn run(address: CUdeviceptr, pitch: usize, pattern: Pattern, width: usize, height: usize) -> Result {
    let stream = stream::default()?;
    let Some(fill) = Fill::new(address, pitch, pattern, width, height)? else { return Ok(()) };
    stream.submit(Work::Fill(fill))?;
    if fill.is_seen_by_host { stream.synchronize() } else { Ok(()) }
}

fn submit(
    address: CUdeviceptr,
    pitch: usize,
    pattern: Pattern,
    width: usize,
    height: usize,
    stream: CUstream,
) -> Result {
    let stream = stream::get(stream)?;
    Fill::new(address, pitch, pattern, width, height)?.map_or(Ok(()), |fill| stream.submit(Work::Fill(fill)))
}

/// The four calls for one size of element.
macro_rules! fills {
    ($element:ty, $pattern:path: $range:ident, $range_async:ident, $rectangle:ident, $rectangle_async:ident) => {
        pub fn $range(address: CUdeviceptr, value: $element, count: usize) -> Result {
            run(address, 0, $pattern(value), count, 1)
        }

        pub fn $range_async(address: CUdeviceptr, value: $element, count: usize, stream: CUstream) -> Result {
            submit(address, 0, $pattern(value), count, 1, stream)
        }

        pub fn $rectangle(address: CUdeviceptr, pitch: usize, value: $element, width: usize, height: usize) -> Result {
            run(address, pitch, $pattern(value), width, height)
        }

        pub fn $rectangle_async(
            address: CUdeviceptr,
            pitch: usize,
            value: $element,
            width: usize,
            height: usize,
            stream: CUstream,
        ) -> Result {
            submit(address, pitch, $pattern(value), width, height, stream)
        }
    };
}

fills!(u8, Pattern::U8: cuMemsetD8_v2, cuMemsetD8Async, cuMemsetD2D8_v2, cuMemsetD2D8Async);
fills!(u16, Pattern::U16: cuMemsetD16_v2, cuMemsetD16Async, cuMemsetD2D16_v2, cuMemsetD2D16Async);
fills!(u32, Pattern::U32: cuMemsetD32_v2, cuMemsetD32Async, cuMemsetD2D32_v2, cuMemsetD2D32Async);
