//! Arrays and mipmapped arrays.

use crate::api::current;
use crate::context;
use crate::objects::image::{ARRAYS, Array, Keeper, Levels, MIPMAPS, Mipmap, array};
use crate::prelude::*;

pub fn cuArray3DCreate_v2(out: Out<CUarray>, description: In<CUDA_ARRAY3D_DESCRIPTOR>) -> Result {
    create(out, description.read())
}

pub fn cuArrayCreate_v2(out: Out<CUarray>, description: In<CUDA_ARRAY_DESCRIPTOR>) -> Result {
    let widen = |CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels }| CUDA_ARRAY3D_DESCRIPTOR {
        Width,
        Height,
        Depth: 0,
        Format,
        NumChannels,
        Flags: 0,
    };
    create(out, description.read().map(widen))
}

fn create(out: Out<CUarray>, description: Result<CUDA_ARRAY3D_DESCRIPTOR>) -> Result {
    let (context, description) = (current::context()?, description?);
    out.check()?;
    array::check(&description)?;
    out.write(Array::create(context, description, Keeper::Program)?.handle)
}

/// A level stays until its mipmapped array goes.
pub fn cuArrayDestroy(handle: CUarray) -> Result {
    let array = ARRAYS.get(handle)?;
    if array.keeper == Keeper::Mipmap {
        return Ok(());
    }
    context::wait_for_users(array.context.device)?;
    ARRAYS.remove(handle)
}

pub fn cuArray3DGetDescriptor_v2(out: Out<CUDA_ARRAY3D_DESCRIPTOR>, handle: CUarray) -> Result {
    out.write(ARRAYS.get(handle)?.description)
}

pub fn cuArrayGetDescriptor_v2(out: Out<CUDA_ARRAY_DESCRIPTOR>, handle: CUarray) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Format, NumChannels, .. } = ARRAYS.get(handle)?.description;
    out.write(CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

/// The answer for an array that is not sparse, mapped later or planar, as none here is.
fn refuse_as_ordinary(handle: CUarray) -> Result {
    ARRAYS.get(handle)?;
    Err(CUDA_ERROR_INVALID_VALUE.into())
}

pub fn cuArrayGetSparseProperties(_: Out<CUDA_ARRAY_SPARSE_PROPERTIES>, handle: CUarray) -> Result {
    refuse_as_ordinary(handle)
}

pub fn cuArrayGetMemoryRequirements(_: Out<CUDA_ARRAY_MEMORY_REQUIREMENTS>, handle: CUarray, _: CUdevice) -> Result {
    refuse_as_ordinary(handle)
}

pub fn cuArrayGetPlane(_: Out<CUarray>, handle: CUarray, _: u32) -> Result {
    refuse_as_ordinary(handle)
}

/// The count is clamped to what the size allows.
pub fn cuMipmappedArrayCreate(
    out: Out<CUmipmappedArray>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
    count: u32,
) -> Result {
    let (context, base) = (current::context()?, description.read()?);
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
    context::wait_for_users(MIPMAPS.get(handle)?.base().context.device)?;
    MIPMAPS.remove(handle)
}

pub fn cuMipmappedArrayGetSparseProperties(out: Out<CUDA_ARRAY_SPARSE_PROPERTIES>, handle: CUmipmappedArray) -> Result {
    cuArrayGetSparseProperties(out, MIPMAPS.get(handle)?.base().handle)
}

pub fn cuMipmappedArrayGetMemoryRequirements(
    out: Out<CUDA_ARRAY_MEMORY_REQUIREMENTS>,
    handle: CUmipmappedArray,
    device: CUdevice,
) -> Result {
    cuArrayGetMemoryRequirements(out, MIPMAPS.get(handle)?.base().handle, device)
}
