//! Mipmapped arrays: an array for each level.

use super::array::{self, ARRAYS, Array, Keeper};
use crate::context;
use crate::prelude::*;
use ffi::{Object, Owner, Table};

pub struct Mipmap {
    handle: CUmipmappedArray,
    pub levels: Levels,
}

/// At least one. Their handles end with this.
pub struct Levels(pub Vec<Arc<Array>>);

pub static MIPMAPS: Table<Mipmap> = Table::new();

impl Object for Mipmap {
    type Handle = CUmipmappedArray;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.base().context.owner)
    }
}

impl Mipmap {
    /// The largest level.
    pub fn base(&self) -> &Array {
        &self.levels.0[0]
    }
}

impl Drop for Levels {
    fn drop(&mut self) {
        self.0.iter().for_each(|level| ARRAYS.discard(level.handle));
    }
}

/// The count is clamped to what the size allows.
pub fn cuMipmappedArrayCreate(
    out: Out<CUmipmappedArray>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
    count: u32,
) -> Result {
    let (context, base) = (context::current()?, description.read()?);
    out.check()?;
    array::check(&base)?;
    let shrinking_depth = if array::is_stack(&base) { 0 } else { base.Depth };
    let most = base.Width.max(base.Height).max(shrinking_depth).ilog2() + 1;

    let mut levels = Levels(Vec::new());
    for level in 0..count.clamp(1, most) {
        let shrink = |size: usize| (size >> level).max(size.min(1));
        let depth = if array::is_stack(&base) { base.Depth } else { shrink(base.Depth) };
        let description =
            CUDA_ARRAY3D_DESCRIPTOR { Width: shrink(base.Width), Height: shrink(base.Height), Depth: depth, ..base };
        levels.0.push(Array::create(context.clone(), description, Keeper::Mipmap)?);
    }
    out.write(MIPMAPS.insert(|handle| Mipmap { handle, levels })?.handle)
}

pub fn cuMipmappedArrayGetLevel(out: Out<CUarray>, handle: CUmipmappedArray, level: u32) -> Result {
    out.write(MIPMAPS.get(handle)?.levels.0.get(level as usize).ok_or(CUDA_ERROR_INVALID_VALUE)?.handle)
}

pub fn cuMipmappedArrayDestroy(handle: CUmipmappedArray) -> Result {
    MIPMAPS.get(handle)?.base().context.device.wait_for_users()?;
    MIPMAPS.remove(handle)
}

pub fn cuMipmappedArrayGetSparseProperties(out: Out<CUDA_ARRAY_SPARSE_PROPERTIES>, handle: CUmipmappedArray) -> Result {
    array::cuArrayGetSparseProperties(out, MIPMAPS.get(handle)?.base().handle)
}

pub fn cuMipmappedArrayGetMemoryRequirements(
    out: Out<CUDA_ARRAY_MEMORY_REQUIREMENTS>,
    handle: CUmipmappedArray,
    device: CUdevice,
) -> Result {
    array::cuArrayGetMemoryRequirements(out, MIPMAPS.get(handle)?.base().handle, device)
}
