//! Arrays.

use ffi::{Object, Owner, Table};
use ptx::abi::Level;

use super::format::Format;
use crate::context::Context;
use crate::gpu::Gpu;
use crate::gpu::Private;
use crate::prelude::*;

/// Rows start where the widest surface access may.
const ROW_ALIGNMENT: usize = 16;
const FACES: usize = 6;
/// Flags that ask nothing of an array that is plain memory, or that [`check`] looks at.
const KNOWN_FLAGS: u32 = CUDA_ARRAY3D_LAYERED
    | CUDA_ARRAY3D_SURFACE_LDST
    | CUDA_ARRAY3D_CUBEMAP
    | CUDA_ARRAY3D_TEXTURE_GATHER
    | CUDA_ARRAY3D_DEPTH_TEXTURE
    | CUDA_ARRAY3D_COLOR_ATTACHMENT
    | CUDA_ARRAY3D_VIDEO_ENCODE_DECODE;

pub struct Array {
    pub handle: CUarray,
    pub context: Arc<Context>,
    pub description: CUDA_ARRAY3D_DESCRIPTOR,
    pub format: Format,
    pub level: Level,
    pub keeper: Keeper,
    _memory: Private,
}

/// An array as pitched device memory.
#[derive(Clone, Copy)]
pub struct ArrayMemory {
    pub device: &'static Gpu,
    pub address: u64,
    pub pitch: usize,
    pub slice_pitch: usize,
    /// Bytes in a row, rows and slices. None is 0.
    pub extent: [usize; 3],
    pub element_size: usize,
}

/// Who destroys an array.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeper {
    Program,
    Mipmap,
}

pub static ARRAYS: Table<Array> = Table::new();

impl Object for Array {
    type Handle = CUarray;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }
}

impl Array {
    /// The description has passed [`check`].
    pub fn create(context: Arc<Context>, description: CUDA_ARRAY3D_DESCRIPTOR, keeper: Keeper) -> Result<Arc<Self>> {
        let format = Format::new(description.Format, description.NumChannels)?;
        let size = [description.Width, description.Height, description.Depth].map(|size| size.max(1));
        let row_pitch = (size[0] * format.texel_size()).next_multiple_of(ROW_ALIGNMENT);
        let memory = Private::new(context.device, row_pitch * size[1] * size[2])?;
        let level = Level {
            address: memory.address(),
            slice_pitch: (row_pitch * size[1]) as u64,
            row_pitch: row_pitch as u32,
            size: size.map(|size| size as u32),
        };
        ARRAYS.insert(|handle| Self { handle, context, description, format, level, keeper, _memory: memory })
    }

    pub fn has_flag(&self, flag: u32) -> bool {
        self.description.Flags & flag != 0
    }
}

/// The memory of an array, for copies.
pub fn array_memory(handle: CUarray) -> Result<ArrayMemory> {
    let array = ARRAYS.get(handle).map_err(|_| CUDA_ERROR_INVALID_VALUE)?;
    let (Level { address, slice_pitch, row_pitch, size }, element_size) = (array.level, array.format.texel_size());
    Ok(ArrayMemory {
        device: array.context.device,
        address,
        pitch: row_pitch as usize,
        slice_pitch: slice_pitch as usize,
        extent: [size[0] as usize * element_size, size[1] as usize, size[2] as usize],
        element_size,
    })
}

/// Whether the depth counts layers or faces, rather than texels.
pub fn is_stack(description: &CUDA_ARRAY3D_DESCRIPTOR) -> bool {
    description.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) != 0
}

/// Checks the shape against the limits that the device reports.
pub fn check(description: &CUDA_ARRAY3D_DESCRIPTOR) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Flags: flags, .. } = *description;
    if flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING) != 0 {
        return Err(Error::unsupported("an array that is sparse or mapped later"));
    }
    Format::new(description.Format, description.NumChannels)?;
    require(flags & !KNOWN_FLAGS == 0 && width > 0)?;
    let fits = |limits: [usize; 3]| width <= limits[0] && height <= limits[1] && depth <= limits[2];
    let is_cube = width == height && depth > 0 && depth.is_multiple_of(FACES);
    let has = |flag| flags & flag != 0;
    require(match (has(CUDA_ARRAY3D_CUBEMAP), has(CUDA_ARRAY3D_LAYERED)) {
        _ if has(CUDA_ARRAY3D_TEXTURE_GATHER) => !is_stack(description) && height > 0 && fits([32768, 32768, 0]),
        (true, true) => is_cube && fits([32768, 32768, 2046]),
        (true, false) => is_cube && fits([32768, 32768, FACES]),
        (false, true) => depth > 0 && fits([32768, 32768, 2048]),
        (false, false) => fits([131072, 65536, 0]) || height > 0 && (fits([16384; 3]) || fits([8192, 8192, 32768])),
    })
}
