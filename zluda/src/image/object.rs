//! Texture and surface objects. Kernels get the address of the descriptor, so that is the handle.

use std::collections::BTreeMap;

use super::descriptor::{self, SURFACE_SAMPLER};
use super::resource::Resource;
use crate::context::{self, Context};
use crate::memory::Private;
use crate::prelude::*;
use ffi::{Object, Owner, Table};

struct ImageObject {
    /// Ties the object's life to its context's.
    entry: CUtexref,
    context: Arc<Context>,
    descriptor: Private,
    resource: CUDA_RESOURCE_DESC,
    /// `None` for a surface.
    sampler: Option<CUDA_TEXTURE_DESC>,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
}

static OBJECTS: Table<ImageObject> = Table::new();
static BY_ADDRESS: RwLock<BTreeMap<u64, Arc<ImageObject>>> = RwLock::new(BTreeMap::new());

impl Object for ImageObject {
    type Handle = CUtexref;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }

    fn close(&self) {
        let _removed = BY_ADDRESS.write().remove(&self.descriptor.address());
    }
}

fn create(
    out: Out<u64>,
    resource: CUDA_RESOURCE_DESC,
    sampler: Option<CUDA_TEXTURE_DESC>,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
) -> Result {
    let context = context::current()?;
    out.check()?;
    let mut texels = Resource::described(&resource)?;
    if let Some(view) = &view {
        require(matches!(resource.resType, CU_RESOURCE_TYPE_ARRAY | CU_RESOURCE_TYPE_MIPMAPPED_ARRAY))?;
        texels = texels.view(view)?;
    }
    let descriptor =
        descriptor::upload(context.device, &descriptor::encode(&texels, &sampler.unwrap_or(SURFACE_SAMPLER)))?;
    let object = OBJECTS.insert(|entry| ImageObject { entry, context, descriptor, resource, sampler, view })?;
    let address = object.descriptor.address();
    BY_ADDRESS.write().insert(address, object);
    out.write(address)
}

fn find(handle: u64) -> Option<Arc<ImageObject>> {
    BY_ADDRESS.read().get(&handle).cloned()
}

fn texture(handle: CUtexObject) -> Result<Arc<ImageObject>> {
    find(handle).filter(|object| object.sampler.is_some()).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

fn surface(handle: CUsurfObject) -> Result<Arc<ImageObject>> {
    find(handle).filter(|object| object.sampler.is_none()).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// Programs destroy an object as soon as they have launched with it, so its descriptor must outlast the queued work.
fn destroy(object: Arc<ImageObject>) -> Result {
    OBJECTS.remove(object.entry)?;
    let context = object.context.clone();
    context.queues.drop_after_queued_work(object);
    Ok(())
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
    if handle == 0 { context::current().map(drop) } else { destroy(texture(handle)?) }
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
    if handle == 0 { context::current().map(drop) } else { destroy(surface(handle)?) }
}

pub fn cuSurfObjectGetResourceDesc(out: Out<CUDA_RESOURCE_DESC>, handle: CUsurfObject) -> Result {
    out.write(surface(handle)?.resource)
}
