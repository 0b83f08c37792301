//! The texels that a texture or surface shows: an array, a mipmapped array, or the program's own memory.

use ptx::abi::Level;

use super::array;
use super::array::{ARRAYS, Array};
use super::format::Format;
use super::mipmap::MIPMAPS;
use crate::objects::memory;
use crate::prelude::*;

/// These are the device attributes of the same meaning.
pub const ALIGNMENT: u64 = 256;
const PITCH_ALIGNMENT: usize = 32;
pub const MAX_LINEAR_WIDTH: usize = 1 << 28;
const MAX_PITCHED: [usize; 3] = [131072, 65000, 2097120];

#[derive(Clone)]
pub struct Resource {
    pub format: Format,
    /// At least one.
    pub levels: Vec<Level>,
    /// Whether the slices are layers or faces.
    is_stack: bool,
    pub is_cube: bool,
    pub is_mipmapped: bool,
}

impl Resource {
    pub fn array(handle: CUarray) -> Result<Self> {
        Ok(Self::of_arrays(&[ARRAYS.get(handle)?]))
    }

    pub fn mipmap(handle: CUmipmappedArray) -> Result<Self> {
        Ok(Self { is_mipmapped: true, ..Self::of_arrays(&MIPMAPS.get(handle)?.levels.0) })
    }

    pub fn linear(format: Format, address: u64, size: usize) -> Result<Self> {
        let width = size / format.texel_size();
        require((1..=MAX_LINEAR_WIDTH).contains(&width))?;
        Self::of_memory(format, address, [width, 1], 0)
    }

    pub fn pitched(format: Format, address: u64, [width, height]: [usize; 2], pitch: usize) -> Result<Self> {
        require([width, height, pitch].iter().zip(MAX_PITCHED).all(|(size, most)| (1..=most).contains(size)))?;
        require(pitch.is_multiple_of(PITCH_ALIGNMENT) && width * format.texel_size() <= pitch)?;
        Self::of_memory(format, address, [width, height], pitch)
    }

    /// Some of the levels and layers, perhaps in another format of the same size.
    pub fn view(mut self, view: &CUDA_RESOURCE_VIEW_DESC) -> Result<Self> {
        let format = Format::of_view(view.format)?.unwrap_or(self.format);
        let size = [view.width, view.height, view.depth].map(|size| size.max(1));
        require(
            format.texel_size() == self.format.texel_size() && size == self.levels[0].size.map(|size| size as usize),
        )?;
        self.format = format;

        let levels = self.levels.get(view.firstMipmapLevel as usize..=view.lastMipmapLevel as usize);
        self.levels = levels.filter(|levels| !levels.is_empty()).ok_or(CUDA_ERROR_INVALID_VALUE)?.to_vec();
        let (first, last) = (view.firstLayer, view.lastLayer);
        require(first <= last && last < if self.is_stack { self.levels[0].size[2] } else { 1 })?;
        // A cube that names no layers keeps its faces.
        for level in self.levels.iter_mut().filter(|_| self.is_stack && !(self.is_cube && last == 0)) {
            level.address += u64::from(first) * level.slice_pitch;
            level.size[2] = last - first + 1;
        }
        Ok(self)
    }

    fn of_arrays(levels: &[Arc<Array>]) -> Self {
        Self {
            format: levels[0].format,
            levels: levels.iter().map(|array| array.level).collect(),
            is_stack: array::is_stack(&levels[0].description),
            is_cube: levels[0].has_flag(CUDA_ARRAY3D_CUBEMAP),
            is_mipmapped: false,
        }
    }

    fn of_memory(format: Format, address: u64, [width, height]: [usize; 2], pitch: usize) -> Result<Self> {
        require(address.is_multiple_of(ALIGNMENT) && memory::find(address).is_some())?;
        let level = Level { address, slice_pitch: 0, row_pitch: pitch as u32, size: [width as u32, height as u32, 1] };
        Ok(Self { format, levels: vec![level], is_stack: false, is_cube: false, is_mipmapped: false })
    }
}
