//! The general copy: a box from host memory, device memory or an array to another.

use hip::Rows;

use super::{contiguous, span};
use crate::device::Device;
use crate::graph::{CopyNode, Work};
use crate::image;
use crate::memory::{self, Allocation, Backing};
use crate::prelude::*;
use crate::stream::{self, Intake, Lane, Stream};

/// An asynchronous copy from pageable memory up to this size is staged, so that it does not wait for its stream.
const STAGING_LIMIT: usize = 64 << 10;

/// An array as pitched device memory.
#[derive(Clone, Copy)]
pub struct ArrayMemory {
    pub device: &'static Device,
    pub address: u64,
    pub pitch: usize,
    pub slice_pitch: usize,
    /// Bytes in a row, rows and slices. None is 0.
    pub extent: [usize; 3],
    pub element_size: usize,
}

/// A checked copy.
#[derive(Clone, Copy)]
pub struct Transfer {
    source: Side,
    target: Side,
    /// Bytes in a row, rows and slices.
    extent: [usize; 3],
}

#[derive(Clone, Copy, Default)]
struct Side {
    /// Of the box's first byte.
    address: u64,
    /// Of rows and of slices.
    pitches: [usize; 2],
    /// `None` for pageable memory.
    device: Option<&'static Device>,
    /// Where the host finds the first byte of pinned or managed memory.
    on_host: Option<u64>,
    /// Whether a synchronous call may return before the copy is done, as it does between two such sides.
    is_private_to_device: bool,
    spans_mappings: bool,
}

/// One side of a `CUDA_MEMCPY3D`.
struct Given {
    kind: CUmemorytype,
    host: u64,
    device: CUdeviceptr,
    array: CUarray,
    origin: [usize; 3],
    pitch: usize,
    height: usize,
}

impl Side {
    #[inline]
    fn new(given: Given, extent: [usize; 3]) -> Result<Self> {
        let array = (given.kind == CU_MEMORYTYPE_ARRAY).then(|| image::array_memory(given.array)).transpose()?;
        if extent == [0; 3] {
            return Ok(Self::default());
        }
        let fits = |axis: usize, limit: usize| given.origin[axis].saturating_add(extent[axis]) <= limit;
        let (base, pitches) = if let Some(array) = array {
            require((0..3).all(|axis| fits(axis, array.extent[axis])))?;
            (array.address, [array.pitch, array.slice_pitch])
        } else {
            require((CU_MEMORYTYPE_HOST..=CU_MEMORYTYPE_UNIFIED).contains(&given.kind))?;
            require(extent[1] == 1 && extent[2] == 1 || fits(0, given.pitch))?;
            require(extent[2] == 1 || fits(1, given.height))?;
            let base = if given.kind == CU_MEMORYTYPE_HOST { given.host } else { given.device };
            (base, [given.pitch, given.pitch.saturating_mul(given.height)])
        };
        let [x, y, z] = given.origin;
        let offset = span([x, y.saturating_add(1), z.saturating_add(1)], pitches)?;
        let (address, size) = (base.saturating_add(offset as u64), span(extent, pitches)?);
        require(base != 0 && address.checked_add(size as u64).is_some())?;

        let side = Self { address, pitches, ..Self::default() };
        if let Some(array) = array {
            return Ok(Self { device: Some(array.device), is_private_to_device: true, ..side });
        }
        let describe = |allocation: &Arc<Allocation>| {
            let side = Self {
                device: Some(allocation.device),
                on_host: allocation.on_host(address),
                is_private_to_device: !allocation.is_host_visible() && !allocation.syncs_copies(),
                spans_mappings: address + size as u64 > allocation.end(),
                ..side
            };
            (side, side.spans_mappings || matches!(allocation.backing, Backing::Mapped(_)))
        };
        match memory::peek(address, describe) {
            Some((side, needs_check)) if needs_check => memory::find_range(address, size).map(|_| side),
            Some((side, _)) => Ok(side),
            None => {
                let starts_in_allocation = offset > 0 && memory::find(base).is_some();
                require(given.kind != CU_MEMORYTYPE_DEVICE && !starts_in_allocation).map(|()| side)
            }
        }
    }

    fn is_pageable(&self) -> bool {
        self.device.is_none()
    }

    fn row(&self, y: usize, z: usize) -> u64 {
        self.address + (y * self.pitches[0] + z * self.pitches[1]) as u64
    }

    fn slice(&self, z: usize) -> Rows {
        Rows { address: self.row(0, z), pitch: self.pitches[0] }
    }
}

impl Transfer {
    /// A copy of nothing is valid whatever its addresses.
    #[inline]
    pub fn new(copy: &CUDA_MEMCPY3D) -> Result<Self> {
        let extent = [copy.WidthInBytes, copy.Height, copy.Depth];
        let extent = if extent.contains(&0) { [0; 3] } else { extent };
        let source = Given {
            kind: copy.srcMemoryType,
            host: copy.srcHost as u64,
            device: copy.srcDevice,
            array: copy.srcArray,
            origin: [copy.srcXInBytes, copy.srcY, copy.srcZ],
            pitch: copy.srcPitch,
            height: copy.srcHeight,
        };
        let target = Given {
            kind: copy.dstMemoryType,
            host: copy.dstHost as u64,
            device: copy.dstDevice,
            array: copy.dstArray,
            origin: [copy.dstXInBytes, copy.dstY, copy.dstZ],
            pitch: copy.dstPitch,
            height: copy.dstHeight,
        };
        Ok(Self { source: Side::new(source, extent)?, target: Side::new(target, extent)?, extent })
    }

    /// What a copy without a stream does: it waits, unless both sides are device memory.
    pub fn run(copy: &CUDA_MEMCPY3D) -> Result {
        let (stream, transfer) = (stream::default()?, Self::new(copy)?);
        if transfer.is_empty() {
            return Ok(());
        }
        transfer.issue(&stream.lane()?)?;
        if transfer.source.is_private_to_device && transfer.target.is_private_to_device {
            return Ok(());
        }
        stream.synchronize()
    }

    /// What a copy with a stream does. It is done with pageable memory when it returns.
    #[inline]
    pub fn submit(copy: &CUDA_MEMCPY3D, stream: &Stream) -> Result {
        let transfer = Self::new(copy)?;
        if transfer.is_empty() {
            return Ok(());
        }
        match stream.open()? {
            Intake::Capture(mut recorder) => {
                recorder.add(Work::Copy(Arc::new(CopyNode { transfer, given: *copy }))).map(drop)
            }
            Intake::Live(lane) if transfer.is_small_upload() => transfer.stage(&lane),
            Intake::Live(mut lane) => transfer.enqueue(&mut lane),
        }
    }

    /// Queues the copy as it is. With pageable memory, the calling thread does it when the stream gets there.
    #[inline]
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        if let (Some(from), Some(to)) = (self.source.on_host, self.target.on_host) {
            // HIP would copy on the calling thread, after a wait for the stream.
            let copy = Self {
                source: Side { address: from, ..self.source },
                target: Side { address: to, ..self.target },
                ..*self
            };
            // SAFETY: both sides are checked, and freeing either waits for the stream.
            return lane.run_on_host(move |_| unsafe { copy.run_here() });
        }
        if !self.source.is_pageable() && !self.target.is_pageable() {
            return self.issue(lane);
        }
        if self.source.is_pageable() {
            lane.drain()?;
        }
        self.issue(lane)?;
        lane.drain()?;
        lane.stream.context.collect_reports()
    }

    fn is_empty(&self) -> bool {
        self.extent[0] == 0
    }

    /// Whether it is from pageable memory, and worth staging.
    fn is_small_upload(&self) -> bool {
        self.source.is_pageable()
            && !self.target.is_pageable()
            && self.extent.iter().product::<usize>() <= STAGING_LIMIT
    }

    /// The numbers of each row and its slice.
    fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [_, height, depth] = self.extent;
        (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
    }

    /// # Safety
    /// The host can read the source and write the target.
    unsafe fn run_here(&self) {
        for (y, z) in self.rows() {
            // SAFETY: the caller's contract.
            unsafe {
                std::ptr::copy(self.source.row(y, z) as *const u8, self.target.row(y, z) as *mut u8, self.extent[0])
            };
        }
    }

    /// Packs the source into pinned memory now, and queues the copy from there.
    fn stage(&self, lane: &Lane) -> Result {
        let ([width, height, depth], device) = (self.extent, lane.stream.context.device);
        let buffer = device.allocators.pinned.allocate(width * height * depth)?;
        let source = Side {
            address: buffer.address(),
            pitches: [width, width * height],
            device: Some(device),
            ..Side::default()
        };
        // SAFETY: the program promises the source, and the buffer has room for all of it.
        unsafe { Self { target: source, ..*self }.run_here() };
        Self { source, ..*self }.issue(lane)?;
        Ok(buffer.release_after(lane.hip)?)
    }

    #[inline]
    fn issue(&self, lane: &Lane) -> Result {
        let Self { source, target, extent: [width, height, depth] } = *self;
        let here = lane.stream.context.device;
        for device in [source.device, target.device].into_iter().flatten() {
            if device.ordinal != here.ordinal {
                device.share();
            }
        }
        if source.spans_mappings || target.spans_mappings {
            return self.rows().try_for_each(|(y, z)| copy_in_pieces(lane, target.row(y, z), source.row(y, z), width));
        }
        // Slices that follow each other without a gap are just more rows.
        let is_seamless = |side: Side| side.pitches[0].checked_mul(height) == Some(side.pitches[1]);
        let (height, depth) =
            if is_seamless(source) && is_seamless(target) { (height * depth, depth.min(1)) } else { (height, depth) };
        for z in 0..depth {
            // SAFETY: each side lies in one allocation, or is pageable memory that the program promises.
            unsafe { lane.hip.copy_2d(target.slice(z), source.slice(z), width, height) }?;
        }
        Ok(())
    }
}

fn copy_in_pieces(lane: &Lane, mut target: u64, mut source: u64, mut size: usize) -> Result {
    while size > 0 {
        let piece = contiguous(target, contiguous(source, size));
        // SAFETY: the whole ranges are checked, and each piece lies in one allocation.
        unsafe { lane.hip.copy(target, source, piece) }?;
        (target, source, size) = (target + piece as u64, source + piece as u64, size - piece);
    }
    Ok(())
}
