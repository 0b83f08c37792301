//! Fills of ranges and rectangles.

use hip::{HostSpan, Pattern, Span};

use crate::api::current;
use crate::graph::{Submit, Work};
use crate::objects::memory;
use crate::ops::copy::span;
use crate::ops::fill::Fill;
use crate::prelude::*;

/// `None` if there is nothing to fill, which is valid whatever the address.
fn check(address: CUdeviceptr, pitch: usize, pattern: Pattern, width: usize, height: usize) -> Result<Option<Fill>> {
    if width == 0 || height == 0 {
        return Ok(None);
    }
    let row = width.saturating_mul(pattern.size());
    require(address.is_multiple_of(pattern.size() as u64))?;
    require(height == 1 || pitch >= row && pitch.is_multiple_of(pattern.size()))?;
    let size = span([row, height, 1], [pitch, 0])?;
    let allocation = memory::find_range(address, size)?;
    let on_host = allocation.host_flags().and(allocation.on_host(address));
    // SAFETY: allocations hold the range, and freeing those waits for the work.
    let (target, pinned) = unsafe { (Span::new(address, size), on_host.map(|start| HostSpan::new(start, size))) };
    Ok(Some(Fill {
        target,
        pitch,
        pattern,
        width,
        height,
        spans_mappings: address + size as u64 > allocation.end(),
        pinned,
        is_seen_by_host: allocation.is_host_visible() || allocation.syncs_copies(),
    }))
}

pub fn from_node(node: CUDA_MEMSET_NODE_PARAMS) -> Result<Fill> {
    let pattern = match node.elementSize {
        1 => Pattern::U8(node.value as u8),
        2 => Pattern::U16(node.value as u16),
        4 => Pattern::U32(node.value),
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    };
    check(node.dst, node.pitch, pattern, node.width, node.height)?.ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

fn run(address: CUdeviceptr, pitch: usize, pattern: Pattern, width: usize, height: usize) -> Result {
    let stream = current::default_stream()?;
    let Some(fill) = check(address, pitch, pattern, width, height)? else { return Ok(()) };
    stream.submit(Work::Fill(fill))?;
    if fill.is_seen_by_host || stream.context.syncs_copies() { stream.synchronize() } else { Ok(()) }
}

fn submit(
    address: CUdeviceptr,
    pitch: usize,
    pattern: Pattern,
    width: usize,
    height: usize,
    stream: CUstream,
) -> Result {
    let stream = current::stream(stream)?;
    check(address, pitch, pattern, width, height)?.map_or(Ok(()), |fill| stream.submit(Work::Fill(fill)))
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
