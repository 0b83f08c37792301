//! The general copy: a box from host memory, device memory or an array to another.

use hip::{HostSpan, Span};

use super::host::run_on_host;
use crate::gpu::Gpu;
use crate::objects::memory;
use crate::objects::stream::Lane;
use crate::prelude::*;

/// An asynchronous copy from pageable memory up to this size is staged, so that it does not wait for its stream.
const STAGING_LIMIT: usize = 64 << 10;

/// A checked copy.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub source: Side<'a>,
    pub target: Side<'a>,
    /// Bytes in a row, rows and slices. None is 0, unless all are.
    pub extent: [usize; 3],
}

#[derive(Clone, Copy, Default)]
pub struct Side<'a> {
    /// From the box's first byte to its last.
    pub span: Span<'a>,
    /// Of rows and of slices.
    pub pitches: [usize; 2],
    /// `None` for pageable memory.
    pub device: Option<&'static Gpu>,
    /// The same bytes as the host finds them, if it does.
    pub on_host: Option<HostSpan<'a>>,
    /// Whether a synchronous call may return before the copy is done, as it does between two such sides.
    pub is_private_to_device: bool,
    pub spans_mappings: bool,
}

impl Side<'_> {
    fn is_pageable(&self) -> bool {
        self.device.is_none()
    }

    /// Where a row starts in the span.
    fn row(&self, y: usize, z: usize) -> usize {
        y * self.pitches[0] + z * self.pitches[1]
    }
}

impl Transfer<'static> {
    /// Queues the copy as it is. With pageable memory, the calling thread does it when the stream gets there.
    #[inline]
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        if self.source.is_pageable() || self.target.is_pageable() {
            if self.source.is_pageable() {
                lane.drain()?;
            }
            self.issue(lane)?;
            lane.drain()?;
            return lane.stream.context.collect_reports();
        }
        if self.source.on_host.is_none() || self.target.on_host.is_none() {
            return self.issue(lane);
        }
        // HIP would copy on the calling thread, after a wait for the stream.
        let copy = *self;
        run_on_host(lane, move |_| _ = copy.run_here().inspect_err(|error| _ = error.report("a copy on the host")))
    }
}

impl Transfer<'_> {
    pub fn is_empty(&self) -> bool {
        self.extent[0] == 0
    }

    /// Whether it is from pageable memory, and worth staging.
    pub fn is_small_upload(&self) -> bool {
        self.source.is_pageable()
            && !self.target.is_pageable()
            && self.extent.iter().product::<usize>() <= STAGING_LIMIT
    }

    /// The numbers of each row and its slice.
    fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [_, height, depth] = self.extent;
        (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
    }

    /// Copies on the calling thread, between sides that the host can use.
    fn run_here(&self) -> Result {
        let (target, source) = self.target.on_host.zip(self.source.on_host).ok_or(CUDA_ERROR_INVALID_VALUE)?;
        for (y, z) in self.rows() {
            let row = target.part(self.target.row(y, z), self.extent[0])?;
            row.copy_from(source.part(self.source.row(y, z), self.extent[0])?);
        }
        Ok(())
    }

    /// Packs the source into pinned memory now, and queues the copy from there.
    pub fn stage(&self, lane: &Lane) -> Result {
        let ([width, height, depth], device) = (self.extent, lane.stream.context.device);
        let buffer = device.allocators.pinned.allocate(width * height * depth)?;
        let source = Side {
            span: buffer.span(),
            pitches: [width, width * height],
            device: Some(device),
            on_host: Some(buffer.on_host()?),
            ..Side::default()
        };
        Transfer { target: source, ..*self }.run_here()?;
        Transfer { source, ..*self }.issue(lane)?;
        Ok(buffer.release_after(lane.hip)?)
    }

    #[inline]
    pub fn issue(&self, lane: &Lane) -> Result {
        let Self { source, target, extent: [width, height, depth] } = *self;
        let here = lane.stream.context.device;
        for device in [source.device, target.device].into_iter().flatten() {
            if device.ordinal != here.ordinal {
                device.share();
            }
        }
        if source.spans_mappings || target.spans_mappings {
            return self.rows().try_for_each(|(y, z)| {
                copy_in_pieces(
                    lane,
                    target.span.part(target.row(y, z), width)?,
                    source.span.part(source.row(y, z), width)?,
                )
            });
        }
        // Slices that follow each other without a gap are just more rows.
        let is_seamless = |side: Side| side.pitches[0].checked_mul(height) == Some(side.pitches[1]);
        let (height, depth) =
            if is_seamless(source) && is_seamless(target) { (height * depth, depth.min(1)) } else { (height, depth) };
        for z in 0..depth {
            let (to, from) = (target.span.from(target.row(0, z))?, source.span.from(source.row(0, z))?);
            to.copy_rows_from(from, [target.pitches[0], source.pitches[0]], [width, height], lane.hip)?;
        }
        Ok(())
    }
}

fn copy_in_pieces(lane: &Lane, target: Span, source: Span) -> Result {
    let mut done = 0;
    while done < target.size() {
        let piece = contiguous(source.address() + done as u64, target.size() - done);
        let piece = contiguous(target.address() + done as u64, piece);
        target.part(done, piece)?.copy_from(source.part(done, piece)?, lane.hip)?;
        done += piece;
    }
    Ok(())
}

/// The bytes from the first of a box to its last. `pitches` are those of its rows and its slices.
pub fn span([width, height, depth]: [usize; 3], [pitch, slice_pitch]: [usize; 2]) -> Result<usize> {
    let span =
        || (depth - 1).checked_mul(slice_pitch)?.checked_add((height - 1).checked_mul(pitch)?)?.checked_add(width);
    span().ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// How much of a range lies in the allocation where it starts. HIP works on one mapping at a time.
pub fn contiguous(address: u64, size: usize) -> usize {
    memory::find(address).map_or(size, |allocation| size.min((allocation.end() - address) as usize))
}
