//! Texture and surface objects.

use super::current;
use crate::objects::image::{Format, Resource, create_object, descriptor, destroy_object, surface, texture};
use crate::prelude::*;

/// Every mistake in the description, a wrong handle too, is an invalid value.
fn described(description: &CUDA_RESOURCE_DESC) -> Result<Resource> {
    require(description.flags == 0)?;
    let invalid = |_| Error::from(CUDA_ERROR_INVALID_VALUE);
    // SAFETY: the members are plain numbers, and `resType` says which was written.
    unsafe {
        match description.resType {
            CU_RESOURCE_TYPE_ARRAY => Resource::array(description.res.array.hArray).map_err(invalid),
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
                Resource::mipmap(description.res.mipmap.hMipmappedArray).map_err(invalid)
            }
            CU_RESOURCE_TYPE_LINEAR => {
                let it = description.res.linear;
                Resource::linear(Format::new(it.format, it.numChannels)?, it.devPtr, it.sizeInBytes)
            }
            CU_RESOURCE_TYPE_PITCH2D => {
                let it = description.res.pitch2D;
                Resource::pitched(
                    Format::new(it.format, it.numChannels)?,
                    it.devPtr,
                    [it.width, it.height],
                    it.pitchInBytes,
                )
            }
            _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
        }
    }
}

fn create(
    out: Out<u64>,
    resource: CUDA_RESOURCE_DESC,
    sampler: Option<CUDA_TEXTURE_DESC>,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
) -> Result {
    let context = current::context()?;
    out.check()?;
    let mut texels = described(&resource)?;
    if let Some(view) = &view {
        require(matches!(resource.resType, CU_RESOURCE_TYPE_ARRAY | CU_RESOURCE_TYPE_MIPMAPPED_ARRAY))?;
        texels = texels.view(view)?;
    }
    out.write(create_object(context, &texels, resource, sampler, view)?)
}

pub fn cuTexObjectCreate(
    out: Out<CUtexObject>,
    resource: In<CUDA_RESOURCE_DESC>,
    sampler: In<CUDA_TEXTURE_DESC>,
    view: In<CUDA_RESOURCE_VIEW_DESC>,
) -> Result {
    let sampler = sampler.read()?;
    descriptor::check_sampler(&sampler)?;
    create(out, resource.read()?, Some(sampler), view.optional())
}

pub fn cuTexObjectDestroy(handle: CUtexObject) -> Result {
    if handle == 0 { current::context().map(drop) } else { destroy_object(texture(handle)?) }
}

pub fn cuTexObjectGetResourceDesc(out: Out<CUDA_RESOURCE_DESC>, handle: CUtexObject) -> Result {
    out.write(texture(handle)?.resource)
}

pub fn cuTexObjectGetTextureDesc(out: Out<CUDA_TEXTURE_DESC>, handle: CUtexObject) -> Result {
    out.write(texture(handle)?.sampler.ok_or(CUDA_ERROR_INVALID_VALUE)?)
}

/// An object without a view gives an empty one.
pub fn cuTexObjectGetResourceViewDesc(out: Out<CUDA_RESOURCE_VIEW_DESC>, handle: CUtexObject) -> Result {
    out.write(texture(handle)?.view.unwrap_or_default())
}

pub fn cuSurfObjectCreate(out: Out<CUsurfObject>, resource: In<CUDA_RESOURCE_DESC>) -> Result {
    let resource = resource.read()?;
    require(resource.resType == CU_RESOURCE_TYPE_ARRAY)?;
    create(out, resource, None, None)
}

pub fn cuSurfObjectDestroy(handle: CUsurfObject) -> Result {
    if handle == 0 { current::context().map(drop) } else { destroy_object(surface(handle)?) }
}

pub fn cuSurfObjectGetResourceDesc(out: Out<CUDA_RESOURCE_DESC>, handle: CUsurfObject) -> Result {
    out.write(surface(handle)?.resource)
}
