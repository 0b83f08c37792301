//! Arrays.

use std::collections::BTreeMap;

use ffi::{Object, Owner, Table};
use ptx::abi::Level;

use super::deferred::Deferred;
use super::format::Format;
use crate::context::Context;
use crate::gpu::Gpu;
use crate::gpu::Private;
use crate::prelude::*;

/// Rows start where the widest surface access may.
const ROW_ALIGNMENT: usize = 16;
const LEVEL_ALIGNMENT: usize = 256;
const FACES: usize = 6;
/// Flags that ask nothing of an array that is plain memory, or that [`check`] looks at.
const KNOWN_FLAGS: u32 = CUDA_ARRAY3D_LAYERED
    | CUDA_ARRAY3D_SURFACE_LDST
    | CUDA_ARRAY3D_CUBEMAP
    | CUDA_ARRAY3D_TEXTURE_GATHER
    | CUDA_ARRAY3D_DEFERRED_MAPPING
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
    memory: Memory,
    /// The flat arrays that the program has been given for its layers or faces, by index.
    layers: Mutex<BTreeMap<u32, CUarray>>,
}

#[derive(Clone)]
enum Memory {
    /// It may be shared with other levels or layers.
    Held {
        _owner: Arc<dyn Send + Sync>,
    },
    Deferred(Arc<Deferred>),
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
    /// An array, or the levels of a mipmapped one, which share one mapping if that is deferred. The descriptions have
    /// passed [`check`].
    pub fn create(
        context: &Arc<Context>,
        descriptions: &[CUDA_ARRAY3D_DESCRIPTOR],
        keeper: Keeper,
        made: &mut Vec<Arc<Self>>,
    ) -> Result {
        let shapes = descriptions.iter().map(shape).collect::<Result<Vec<_>>>()?;
        let size_of =
            |level: &Level| (level.slice_pitch as usize * level.size[2] as usize).next_multiple_of(LEVEL_ALIGNMENT);
        let is_deferred = descriptions[0].Flags & CUDA_ARRAY3D_DEFERRED_MAPPING != 0;
        let whole_size = shapes.iter().map(|(_, level)| size_of(level)).sum();
        let deferred = is_deferred.then(|| Deferred::new(context.device, whole_size)).transpose()?;
        let mut offset = 0;
        for (&description, (format, mut level)) in descriptions.iter().zip(shapes) {
            let memory;
            (level.address, memory) = match &deferred {
                Some(deferred) => (deferred.address() + offset as u64, Memory::Deferred(deferred.clone())),
                None => {
                    let own = Private::new(context.device, level.slice_pitch as usize * level.size[2] as usize)?;
                    (own.address(), Memory::Held { _owner: Arc::new(own) })
                }
            };
            offset += size_of(&level);
            made.push(Self::insert(context, description, (format, level), keeper, memory)?);
        }
        Ok(())
    }

    /// The levels of a mipmapped array, one after another in another's memory. `pitches` gives those of a level from its
    /// width and height and the size of a texel. `map` gives the owner and the address of so many bytes.
    #[cfg(unix)]
    pub fn create_over<Owner: Send + Sync + 'static>(
        context: &Arc<Context>,
        descriptions: &[CUDA_ARRAY3D_DESCRIPTOR],
        pitches: fn([usize; 2], usize) -> [usize; 2],
        map: impl FnOnce(usize) -> Result<(Arc<Owner>, u64)>,
        made: &mut Vec<Arc<Self>>,
    ) -> Result {
        let (mut shapes, mut size) = (descriptions.iter().map(shape).collect::<Result<Vec<_>>>()?, 0);
        for (description, (format, level)) in descriptions.iter().zip(&mut shapes) {
            let [row, slice] = pitches([description.Width, description.Height], format.texel_size());
            *level = Level { address: size as u64, row_pitch: row as u32, slice_pitch: slice as u64, ..*level };
            size += slice * level.size[2] as usize;
        }
        let (owner, start) = map(size)?;
        for (&description, (format, level)) in descriptions.iter().zip(shapes) {
            let (level, memory) =
                (Level { address: start + level.address, ..level }, Memory::Held { _owner: owner.clone() });
            made.push(Self::insert(context, description, (format, level), Keeper::Mipmap, memory)?);
        }
        Ok(())
    }

    fn insert(
        context: &Arc<Context>,
        description: CUDA_ARRAY3D_DESCRIPTOR,
        (format, level): (Format, Level),
        keeper: Keeper,
        memory: Memory,
    ) -> Result<Arc<Self>> {
        let (context, layers) = (context.clone(), Mutex::default());
        ARRAYS.insert(|handle| Self { handle, context, description, format, level, keeper, memory, layers })
    }

    /// One layer or face as a flat array, which lasts as long as this. An array without any is its own first.
    pub fn layer(&self, index: u32) -> Result<CUarray> {
        if !is_stack(&self.description) {
            return require(index == 0).map(|()| self.handle);
        }
        let (Level { address, slice_pitch, size: [width, height, count], .. }, mut layers) =
            (self.level, self.layers.lock());
        require(index < count)?;
        if let Some(&known) = layers.get(&index) {
            return Ok(known);
        }
        let Flags = self.description.Flags & !(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
        let description = CUDA_ARRAY3D_DESCRIPTOR { Depth: 0, Flags, ..self.description };
        let level = Level { address: address + u64::from(index) * slice_pitch, size: [width, height, 1], ..self.level };
        let layer =
            Self::insert(&self.context, description, (self.format, level), Keeper::Mipmap, self.memory.clone())?;
        Ok(*layers.entry(index).or_insert(layer.handle))
    }

    pub fn deferred(&self) -> Result<&Arc<Deferred>> {
        if let Memory::Deferred(deferred) = &self.memory { Ok(deferred) } else { Err(CUDA_ERROR_INVALID_VALUE.into()) }
    }

    pub fn has_flag(&self, flag: u32) -> bool {
        self.description.Flags & flag != 0
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        self.layers.get_mut().values().for_each(|&layer| ARRAYS.discard(layer));
    }
}

/// The count is clamped to what the size allows.
pub fn levels_of(base: CUDA_ARRAY3D_DESCRIPTOR, count: u32) -> Vec<CUDA_ARRAY3D_DESCRIPTOR> {
    let shrinking_depth = if is_stack(&base) { 0 } else { base.Depth };
    let most = base.Width.max(base.Height).max(shrinking_depth).ilog2() + 1;
    let describe = |level: u32| {
        let shrink = |size: usize| (size >> level).max(size.min(1));
        let depth = if is_stack(&base) { base.Depth } else { shrink(base.Depth) };
        CUDA_ARRAY3D_DESCRIPTOR { Width: shrink(base.Width), Height: shrink(base.Height), Depth: depth, ..base }
    };
    (0..count.clamp(1, most)).map(describe).collect()
}

/// The format of an array and its layout, without an address.
fn shape(description: &CUDA_ARRAY3D_DESCRIPTOR) -> Result<(Format, Level)> {
    let format = Format::new(description.Format, description.NumChannels)?;
    let size = [description.Width, description.Height, description.Depth].map(|size| size.max(1));
    let row_pitch = (size[0] * format.texel_size()).next_multiple_of(ROW_ALIGNMENT);
    let (slice_pitch, size) = ((row_pitch * size[1]) as u64, size.map(|size| size as u32));
    Ok((format, Level { address: 0, slice_pitch, row_pitch: row_pitch as u32, size }))
}

/// The memory of an array, for copies.
pub fn array_memory(handle: CUarray) -> Result<ArrayMemory> {
    let array = ARRAYS.get(handle).map_err(|_| CUDA_ERROR_INVALID_VALUE)?;
    require(array.deferred().ok().is_none_or(|deferred| deferred.is_mapped()))?;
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
    if flags & CUDA_ARRAY3D_SPARSE != 0 {
        return Err(Error::unsupported("a sparse array"));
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
