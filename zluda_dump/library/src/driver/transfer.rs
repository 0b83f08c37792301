//! Copies of whole buffers and arrays, a bounded piece at a time.

use cuda_types::*;

use super::Driver;
use crate::Error;
use crate::format::ArrayShape;
use crate::reader::{PIECE_SIZE, pieces};
use crate::store::Sink;

/// Runs a copy, or refuses to.
type Guard<'a> = &'a dyn Fn(&mut dyn FnMut() -> Result<(), Error>) -> Result<(), Error>;

/// Memory of the present driver's. The driver checks the address or the handle.
#[derive(Clone, Copy)]
pub enum Buffer {
    Linear {
        address: u64,
        size: u64,
    },
    /// Its bytes are its rows, without padding.
    Array(CUarray, ArrayShape),
}

impl Buffer {
    /// A copy from this buffer for each piece, without the other side, and the piece's size.
    fn copies(self) -> Box<dyn Iterator<Item = (CUDA_MEMCPY3D, usize)>> {
        let blank = CUDA_MEMCPY3D { Height: 1, Depth: 1, ..Default::default() };
        match self {
            Buffer::Linear { address, size } => Box::new(pieces(size).map(move |(offset, length)| {
                (
                    CUDA_MEMCPY3D {
                        srcMemoryType: CU_MEMORYTYPE_UNIFIED,
                        srcDevice: address + offset,
                        WidthInBytes: length,
                        ..blank
                    },
                    length,
                )
            })),
            Buffer::Array(array, shape) => {
                let [row, height, depth] = shape.extent().unwrap_or([1, 0, 0]);
                let step = (PIECE_SIZE / row).max(1);
                let starts = (0..depth).flat_map(move |z| (0..height).step_by(step).map(move |y| (y, z)));
                Box::new(starts.map(move |(y, z)| {
                    let rows = step.min(height - y);
                    let copy = CUDA_MEMCPY3D {
                        srcMemoryType: CU_MEMORYTYPE_ARRAY,
                        srcArray: array,
                        srcY: y,
                        srcZ: z,
                        WidthInBytes: row,
                        Height: rows,
                        ..blank
                    };
                    (copy, row * rows)
                }))
            }
        }
    }
}

impl Driver {
    /// Gives the buffer's bytes to `sink`. `guard` runs around each copy, and may refuse it.
    pub fn download(&self, buffer: Buffer, stream: CUstream, guard: Guard, sink: Sink) -> Result<(), Error> {
        let mut piece = Vec::new();
        for (copy, size) in buffer.copies() {
            piece.resize(size, 0);
            let host = piece.as_mut_ptr().cast();
            let copy = CUDA_MEMCPY3D {
                dstMemoryType: CU_MEMORYTYPE_HOST,
                dstHost: host,
                dstPitch: copy.WidthInBytes,
                dstHeight: copy.Height,
                ..copy
            };
            // SAFETY: the piece has the copy's size, and the copy is complete before it is read.
            guard(&mut || unsafe {
                match buffer {
                    Buffer::Linear { .. } => self.cuMemcpyAsync(host as u64, copy.srcDevice, size, stream)?,
                    Buffer::Array(..) => self.cuMemcpy3DAsync_v2(&copy, stream)?,
                }
                self.cuStreamSynchronize(stream)
            })?;
            sink(&piece)?;
        }
        Ok(())
    }

    /// Has `fill` give the buffer's bytes, in order.
    pub(crate) fn upload(
        &self,
        buffer: Buffer,
        mut fill: impl FnMut(&mut [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut piece = Vec::new();
        for (from, size) in buffer.copies() {
            piece.resize(size, 0);
            fill(&mut piece)?;
            let host = piece.as_ptr().cast();
            let to_array = CUDA_MEMCPY3D {
                srcMemoryType: CU_MEMORYTYPE_HOST,
                srcHost: host,
                srcPitch: from.WidthInBytes,
                srcHeight: from.Height,
                dstMemoryType: CU_MEMORYTYPE_ARRAY,
                dstArray: from.srcArray,
                dstY: from.srcY,
                dstZ: from.srcZ,
                WidthInBytes: from.WidthInBytes,
                Height: from.Height,
                Depth: 1,
                ..Default::default()
            };
            // SAFETY: the piece has the copy's size, and these calls are done with it when they return.
            unsafe {
                match buffer {
                    Buffer::Linear { .. } => self.cuMemcpyHtoD_v2(from.srcDevice, host, size)?,
                    Buffer::Array(..) => self.cuMemcpy3D_v2(&to_array)?,
                }
            }
        }
        Ok(())
    }
}
