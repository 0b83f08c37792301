//! Texture and surface objects. Kernels get the address of the descriptor, so that is the handle.

use std::collections::BTreeMap;

use ffi::{Object, Owner, Table};

use super::descriptor;
use super::descriptor::SURFACE_SAMPLER;
use super::resource::Resource;
use crate::context::Context;
use crate::gpu::Private;
use crate::prelude::*;

pub struct ImageObject {
    /// Ties the object's life to its context's.
    entry: CUtexref,
    context: Arc<Context>,
    descriptor: Private,
    pub resource: CUDA_RESOURCE_DESC,
    /// `None` for a surface.
    pub sampler: Option<CUDA_TEXTURE_DESC>,
    pub view: Option<CUDA_RESOURCE_VIEW_DESC>,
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

/// Gives the handle.
pub fn create_object(
    context: Arc<Context>,
    texels: &Resource,
    resource: CUDA_RESOURCE_DESC,
    sampler: Option<CUDA_TEXTURE_DESC>,
    view: Option<CUDA_RESOURCE_VIEW_DESC>,
) -> Result<u64> {
    let descriptor =
        descriptor::upload(context.device, &descriptor::encode(texels, &sampler.unwrap_or(SURFACE_SAMPLER)))?;
    let object = OBJECTS.insert(|entry| ImageObject { entry, context, descriptor, resource, sampler, view })?;
    let address = object.descriptor.address();
    BY_ADDRESS.write().insert(address, object);
    Ok(address)
}

fn find(handle: u64) -> Option<Arc<ImageObject>> {
    BY_ADDRESS.read().get(&handle).cloned()
}

pub fn texture(handle: CUtexObject) -> Result<Arc<ImageObject>> {
    find(handle).filter(|object| object.sampler.is_some()).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

pub fn surface(handle: CUsurfObject) -> Result<Arc<ImageObject>> {
    find(handle).filter(|object| object.sampler.is_none()).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// Programs destroy an object as soon as they have launched with it, so its descriptor must outlast the queued work.
pub fn destroy_object(object: Arc<ImageObject>) -> Result {
    OBJECTS.remove(object.entry)?;
    let context = object.context.clone();
    context.queues.drop_after_queued_work(object);
    Ok(())
}
