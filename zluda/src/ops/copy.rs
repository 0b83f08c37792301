//! The general copy: a box from host memory, device memory or an array to another.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::{iter, thread};

use hip::{HostSpan, Span};

use super::host::run_on_host;
use crate::gpu::Gpu;
use crate::objects::lane::Lane;
use crate::objects::memory;
use crate::prelude::*;

/// An asynchronous copy from pageable memory up to this size is staged, so that it does not wait for its stream.
const STAGING_LIMIT: usize = 64 << 10;
/// Pageable memory is copied in pieces, so that the host packs one while the device copies another.
const PIECE_SIZE: usize = 2 << 20;
const PIECES_IN_FLIGHT: usize = 2;
/// One core copies more slowly than the bus, so a large copy has pieces that are worth starting threads for.
const LARGE_COPY: usize = 32 << 20;
const LARGE_PIECE_SIZE: usize = 16 << 20;
static PACKERS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(4)));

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

    /// The same side, from a later byte of the box on.
    fn from(self, [x, y, z]: [usize; 3]) -> Result<Self> {
        let offset = x + self.row(y, z);
        let on_host = self.on_host.map(|span| span.from(offset)).transpose()?;
        Ok(Self { span: self.span.from(offset)?, on_host, ..self })
    }
}

/// A side in a buffer of pinned memory, with no gaps between its rows.
fn packed<'a>(buffer: &'a hip::Buffer, [width, height, _]: [usize; 3]) -> Result<Side<'a>> {
    Ok(Side {
        span: buffer.span(),
        pitches: [width, width * height],
        on_host: Some(buffer.on_host()?),
        ..Side::default()
    })
}

impl Transfer<'static> {
    /// Queues the copy. With pageable memory, the calling thread takes part when the stream gets there.
    #[inline]
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        if self.is_empty() {
            return Ok(());
        }
        if self.has_pageable_side() {
            return self.enqueue_and_take_part(lane);
        }
        let copy = *self;
        if self.is_on_host() {
            // HIP would copy on the calling thread, after a wait for the stream.
            return run_on_host(lane, move || copy.run_here());
        }
        self.note_sharing(lane);
        lane.issue(move |hip| copy.issue(hip))
    }

    /// For a copy with a side on the host. The calling thread is done with that side when this returns.
    ///
    /// Pageable memory passes through pinned buffers of ours. HIP would do the same, but with waits of its own.
    pub fn enqueue_and_take_part(&self, lane: &mut Lane) -> Result {
        if self.is_on_host() {
            lane.drain()?;
            lane.stream.context.collect_reports()?;
            return self.run_here();
        }
        if self.source.is_pageable() {
            // Work in front of the copy may still write the source.
            lane.drain()?;
            return self.upload(lane);
        }
        self.download(lane)?;
        lane.stream.context.collect_reports()
    }

    /// Packs the source now, and queues the copies from there.
    pub fn upload(&self, lane: &mut Lane) -> Result {
        self.note_sharing(lane);
        let mut in_flight = VecDeque::new();
        for piece in self.pieces(self.piece_size()) {
            if in_flight.len() == PIECES_IN_FLIGHT
                && let Some(oldest) = in_flight.pop_front()
            {
                lane.wait_on_host(&oldest)?;
            }
            let (piece, buffer) = piece.and_then(|piece| piece.with_buffer(lane))?;
            Transfer { target: packed(&buffer, piece.extent)?, ..piece }.run_on_cores()?;
            let staged = buffer.clone();
            lane.issue(move |hip| Transfer { source: packed(&staged, piece.extent)?, ..piece }.issue(hip))?;
            let end = in_flight.push_back_mut(lane.stream.mark()?);
            buffer.release_behind(end.clone(), lane.stream.order);
        }
        Ok(())
    }

    fn download(&self, lane: &mut Lane) -> Result {
        self.note_sharing(lane);
        let (mut pieces, mut in_flight) = (self.pieces(self.piece_size()), VecDeque::new());
        loop {
            for piece in pieces.by_ref().take(PIECES_IN_FLIGHT - in_flight.len()) {
                let (piece, buffer) = piece.and_then(|piece| piece.with_buffer(lane))?;
                let staged = buffer.clone();
                lane.issue(move |hip| Transfer { target: packed(&staged, piece.extent)?, ..piece }.issue(hip))?;
                in_flight.push_back((piece, buffer, lane.stream.mark()?));
            }
            let Some((piece, buffer, end)) = in_flight.pop_front() else { return Ok(()) };
            lane.wait_on_host(&end)?;
            // Where a trap cannot stop the device, the copy has run, and must still not reach the program.
            lane.stream.context.collect_reports()?;
            Transfer { source: packed(&buffer, piece.extent)?, ..piece }.run_on_cores()?;
            buffer.release_now();
        }
    }

    fn with_buffer(self, lane: &Lane) -> Result<(Self, Arc<hip::Buffer>)> {
        Ok((self, Arc::new(lane.stream.context.device.allocators.pinned.allocate(self.size())?)))
    }

    fn piece_size(&self) -> usize {
        if self.size() < LARGE_COPY { PIECE_SIZE } else { LARGE_PIECE_SIZE }
    }

    fn note_sharing(&self, lane: &Lane) {
        let devices = [self.source.device, self.target.device].into_iter().flatten();
        devices.filter(|device| device.ordinal != lane.stream.context.device.ordinal).for_each(Gpu::share);
    }
}

impl Transfer<'_> {
    pub fn is_empty(&self) -> bool {
        self.extent[0] == 0
    }

    pub fn has_pageable_side(&self) -> bool {
        self.source.is_pageable() || self.target.is_pageable()
    }

    pub fn is_on_host(&self) -> bool {
        self.source.on_host.is_some() && self.target.on_host.is_some()
    }

    /// Whether it is from pageable memory, and so small that it should not wait for its stream.
    pub fn is_small_upload(&self) -> bool {
        self.source.is_pageable() && !self.target.is_pageable() && self.size() <= STAGING_LIMIT
    }

    fn size(&self) -> usize {
        self.extent.iter().product()
    }

    /// Boxes of at most `limit` bytes that make up this one.
    fn pieces(&self, limit: usize) -> impl Iterator<Item = Result<Self>> {
        let [width, height, depth] = self.extent;
        let columns = width.min(limit);
        let rows = (limit / columns).min(height);
        let slices = if rows == height { (limit / (columns * rows)).min(depth) } else { 1 };
        let corners = (0..depth).step_by(slices).flat_map(move |z| {
            (0..height).step_by(rows).flat_map(move |y| (0..width).step_by(columns).map(move |x| [x, y, z]))
        });
        corners.map(move |corner @ [x, y, z]| {
            let extent = [columns.min(width - x), rows.min(height - y), slices.min(depth - z)];
            Ok(Self { source: self.source.from(corner)?, target: self.target.from(corner)?, extent })
        })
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

    /// As [`Self::run_here`], with the help of other threads if it is large. The sides must not overlap.
    fn run_on_cores(&self) -> Result {
        if self.size() <= PIECE_SIZE {
            return self.run_here();
        }
        let pieces = Mutex::new(self.pieces(PIECE_SIZE));
        let work = || iter::from_fn(|| pieces.lock().next()).try_for_each(|piece| piece?.run_here());
        thread::scope(|scope| {
            // The others do the share of a thread that cannot start.
            let helpers: Vec<_> =
                (1..*PACKERS).filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            let own = work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or(Err(CUDA_ERROR_UNKNOWN.into())))
                .fold(own, Result::and)
        })
    }

    #[inline]
    fn issue(&self, hip: &hip::Stream) -> Result {
        let Self { source, target, extent: [width, height, depth] } = *self;
        if source.spans_mappings || target.spans_mappings {
            return self.rows().try_for_each(|(y, z)| {
                copy_in_pieces(
                    hip,
                    target.span.part(target.row(y, z), width)?,
                    source.span.part(source.row(y, z), width)?,
                )
            });
        }
        // Slices that follow each other without a gap are just more rows.
        let is_seamless = |side: Side| side.pitches[0].checked_mul(height) == Some(side.pitches[1]);
        let (height, depth) =
            if is_seamless(source) && is_seamless(target) { (height * depth, 1) } else { (height, depth) };
        for z in 0..depth {
            let (to, from) = (target.span.from(target.row(0, z))?, source.span.from(source.row(0, z))?);
            to.copy_rows_from(from, [target.pitches[0], source.pitches[0]], [width, height], hip)?;
        }
        Ok(())
    }
}

fn copy_in_pieces(hip: &hip::Stream, target: Span, source: Span) -> Result {
    let mut done = 0;
    while done < target.size() {
        let piece = contiguous(source.address() + done as u64, target.size() - done);
        let piece = contiguous(target.address() + done as u64, piece);
        target.part(done, piece)?.copy_from(source.part(done, piece)?, hip)?;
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
