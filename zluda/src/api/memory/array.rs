//! Arrays and mipmapped arrays.

use crate::api::current;
use crate::context;
use crate::graph::Submit;
use crate::objects::image::{ARRAYS, Array, Keeper, Levels, MIPMAPS, Mipmap, array};
use crate::objects::image::{DEFERRED_ALIGNMENT, Deferred};
use crate::objects::memory::Physical;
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
    let mut made = Vec::new();
    Array::create(&context, &[description], Keeper::Program, &mut made)?;
    out.write(made[0].handle)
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

/// For the calls that take null for an invalid value, not for an invalid handle.
fn named(handle: CUarray) -> Result<Arc<Array>> {
    require(handle != CUarray::NULL)?;
    ARRAYS.get(handle)
}

fn base_of(handle: CUmipmappedArray) -> Result<CUarray> {
    require(handle != CUmipmappedArray::NULL)?;
    Ok(MIPMAPS.get(handle)?.base().handle)
}

/// No array is sparse.
pub fn cuArrayGetSparseProperties(_: Out<CUDA_ARRAY_SPARSE_PROPERTIES>, handle: CUarray) -> Result {
    named(handle).and(Err(CUDA_ERROR_INVALID_VALUE.into()))
}

/// No array has planes.
pub fn cuArrayGetPlane(_: Out<CUarray>, handle: CUarray, _: u32) -> Result {
    ARRAYS.get(handle).and(Err(CUDA_ERROR_INVALID_VALUE.into()))
}

pub fn cuArrayGetMemoryRequirements(out: Out<CUDA_ARRAY_MEMORY_REQUIREMENTS>, handle: CUarray, _: CUdevice) -> Result {
    let size = named(handle)?.deferred()?.size;
    out.write(CUDA_ARRAY_MEMORY_REQUIREMENTS { size, alignment: DEFERRED_ALIGNMENT, ..Default::default() })
}

/// One item of `cuMemMapArrayAsync`: an array, and the memory and offset that it gets.
type Placement = (Arc<Deferred>, Option<(Arc<hip::Physical>, usize)>);

fn placement(given: CUarrayMapInfo) -> Result<Placement> {
    // SAFETY: the unions are plain data.
    let (array, mipmap, memory) = unsafe { (given.resource.array, given.resource.mipmap, given.memHandle.memHandle) };
    let array = match given.resourceType {
        CU_RESOURCE_TYPE_ARRAY => named(array)?,
        CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => named(base_of(mipmap)?)?,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    };
    let deferred = array.deferred()?.clone();
    require(given.flags == 0 && given.deviceBitMask == 1 << array.context.device.ordinal)?;
    if given.memOperationType == CU_MEM_OPERATION_TYPE_UNMAP {
        return Ok((deferred, None));
    }
    require(given.memOperationType == CU_MEM_OPERATION_TYPE_MAP)?;
    let (memory, offset) = (Physical::get(memory)?, given.offset as usize);
    let fits = memory.size.is_some_and(|size| offset.saturating_add(deferred.size) <= size);
    require(memory.is_tile_pool() && fits && offset.is_multiple_of(DEFERRED_ALIGNMENT))?;
    Ok((deferred, Some((memory.hip.clone(), offset))))
}

/// HIP maps at once, so the call waits for its stream first.
pub fn cuMemMapArrayAsync(list: Out<CUarrayMapInfo>, count: u32, stream: CUstream) -> Result {
    let stream = current::stream(stream)?;
    require(count > 0)?;
    let placements = list.list(count)?.into_iter().map(placement).collect::<Result<Vec<_>>>()?;
    stream.synchronize()?;
    placements.into_iter().try_for_each(|(deferred, place)| deferred.map(place))
}

pub fn cuMipmappedArrayCreate(
    out: Out<CUmipmappedArray>,
    description: In<CUDA_ARRAY3D_DESCRIPTOR>,
    count: u32,
) -> Result {
    let (context, base, mut levels) = (current::context()?, description.read()?, Levels(Vec::new()));
    out.check()?;
    array::check(&base)?;
    Array::create(&context, &array::levels_of(base, count), Keeper::Mipmap, &mut levels.0)?;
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
    cuArrayGetSparseProperties(out, base_of(handle)?)
}

pub fn cuMipmappedArrayGetMemoryRequirements(
    out: Out<CUDA_ARRAY_MEMORY_REQUIREMENTS>,
    handle: CUmipmappedArray,
    device: CUdevice,
) -> Result {
    cuArrayGetMemoryRequirements(out, base_of(handle)?, device)
}
