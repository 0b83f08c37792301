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

/// What one copy moves.
#[derive(Clone, Copy)]
enum Piece {
    Linear {
        address: u64,
        size: usize,
    },
    /// `count` rows of `width` bytes, from row `y` of slice `z`.
    Rows {
        array: CUarray,
        y: usize,
        z: usize,
        width: usize,
        count: usize,
    },
}

impl Buffer {
    fn pieces(self) -> Box<dyn Iterator<Item = Piece>> {
        match self {
            Buffer::Linear { address, size } => {
                Box::new(pieces(size).map(move |(offset, size)| Piece::Linear { address: address + offset, size }))
            }
            Buffer::Array(array, shape) => {
                let [width, height, depth] = shape.extent().unwrap_or([1, 0, 0]);
                let step = (PIECE_SIZE / width).max(1);
                let starts = (0..depth).flat_map(move |z| (0..height).step_by(step).map(move |y| (y, z)));
                Box::new(starts.map(move |(y, z)| Piece::Rows { array, y, z, width, count: step.min(height - y) }))
            }
        }
    }
}

impl Piece {
    fn size(self) -> usize {
        match self {
            Piece::Linear { size, .. } => size,
            Piece::Rows { width, count, .. } => width * count,
        }
    }
}

impl Driver {
    /// Gives the buffer's bytes to `sink`. `guard` runs around each copy, and may refuse it.
    pub fn download(&self, buffer: Buffer, stream: CUstream, guard: Guard, sink: Sink) -> Result<(), Error> {
        let mut bytes = Vec::new();
        for piece in buffer.pieces() {
            bytes.resize(piece.size(), 0);
            let host = bytes.as_mut_ptr().cast();
            // SAFETY: the bytes have the copy's size, and the copy is complete before they are read.
            guard(&mut || unsafe {
                match piece {
                    Piece::Linear { address, size } => self.cuMemcpyAsync(host as u64, address, size, stream)?,
                    Piece::Rows { array, y, z, width, count } => {
                        let copy = CUDA_MEMCPY3D {
                            srcMemoryType: CU_MEMORYTYPE_ARRAY,
                            srcArray: array,
                            srcY: y,
                            srcZ: z,
                            dstMemoryType: CU_MEMORYTYPE_HOST,
                            dstHost: host,
                            dstPitch: width,
                            dstHeight: count,
                            ..rows(width, count)
                        };
                        self.cuMemcpy3DAsync_v2(&copy, stream)?;
                    }
                }
                self.cuStreamSynchronize(stream)
            })?;
            sink(&bytes)?;
        }
        Ok(())
    }

    /// Has `fill` give the buffer's bytes, in order.
    pub(crate) fn upload(
        &self,
        buffer: Buffer,
        mut fill: impl FnMut(&mut [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut bytes = Vec::new();
        for piece in buffer.pieces() {
            bytes.resize(piece.size(), 0);
            fill(&mut bytes)?;
            let host = bytes.as_ptr().cast();
            // SAFETY: the bytes have the copy's size, and these calls are done with them when they return.
            unsafe {
                match piece {
                    Piece::Linear { address, size } => self.cuMemcpyHtoD_v2(address, host, size)?,
                    Piece::Rows { array, y, z, width, count } => self.cuMemcpy3D_v2(&CUDA_MEMCPY3D {
                        srcMemoryType: CU_MEMORYTYPE_HOST,
                        srcHost: host,
                        srcPitch: width,
                        srcHeight: count,
                        dstMemoryType: CU_MEMORYTYPE_ARRAY,
                        dstArray: array,
                        dstY: y,
                        dstZ: z,
                        ..rows(width, count)
                    })?,
                }
            }
        }
        Ok(())
    }
}

/// A copy of rows within one slice, without its two ends.
fn rows(width: usize, count: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D { WidthInBytes: width, Height: count, Depth: 1, ..Default::default() }
}
