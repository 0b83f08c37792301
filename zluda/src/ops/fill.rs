//! Fills of ranges and rectangles.

use hip::{HostSpan, Pattern, Span};

use super::copy::contiguous;
use super::host::run_on_host;
use crate::objects::lane::Lane;
use crate::prelude::*;

/// A checked fill.
#[derive(Clone, Copy)]
pub struct Fill {
    /// From the rectangle's first byte to its last.
    pub target: Span<'static>,
    pub pitch: usize,
    pub pattern: Pattern,
    /// In elements.
    pub width: usize,
    pub height: usize,
    pub spans_mappings: bool,
    /// The target as the host finds it, if that is page-locked host memory.
    pub pinned: Option<HostSpan<'static>>,
    /// Whether a call without a stream waits for it.
    pub is_seen_by_host: bool,
}

impl Fill {
    pub fn to_node(self) -> CUDA_MEMSET_NODE_PARAMS {
        let Self { target, pitch, pattern, width, height, .. } = self;
        let (value, elementSize) = (pattern.value(), pattern.size() as u32);
        CUDA_MEMSET_NODE_PARAMS { dst: target.address(), pitch, value, elementSize, width, height }
    }

    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        let Self { pitch, pattern, width, height, .. } = *self;
        let row_size = width * pattern.size();
        if let Some(pinned) = self.pinned {
            // HIP would fill on the calling thread, after a wait for the stream.
            let fill_row = move |row| Ok(pinned.part(row * pitch, row_size).map(|row| row.fill(pattern))?);
            return run_on_host(lane, move || (0..height).try_for_each(fill_row));
        }
        let fill = *self;
        lane.issue(move |hip| fill.issue(hip))
    }

    fn issue(self, hip: &hip::Stream) -> Result {
        let Self { target, pitch, pattern, width, height, .. } = self;
        let row_size = width * pattern.size();
        if !self.spans_mappings {
            return Ok(target.fill_rows(pattern, pitch, [width, height], hip)?);
        }
        for row in 0..height {
            let mut rest = target.part(row * pitch, row_size)?;
            while rest.size() > 0 {
                let piece = contiguous(rest.address(), rest.size());
                rest.part(0, piece)?.fill(pattern, hip)?;
                rest = rest.from(piece)?;
            }
        }
        Ok(())
    }
}
