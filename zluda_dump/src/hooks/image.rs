//! Texture and surface objects, the bindings of texture references, and the ends of arrays.

use cuda_types::*;
use dump::format::{Image, Resource};
use ffi::{In, Out};

use crate::exports::Call;
use crate::tracker::Tracker;

fn resource(tracker: &Tracker, description: &CUDA_RESOURCE_DESC) -> Resource {
    // SAFETY: the members are plain numbers, and `resType` says which was written.
    unsafe {
        match description.resType {
            CU_RESOURCE_TYPE_ARRAY => tracker.array(description.res.array.hArray),
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => tracker.mipmap(description.res.mipmap.hMipmappedArray),
            CU_RESOURCE_TYPE_LINEAR => {
                let it = description.res.linear;
                Resource::OneD {
                    pointer: it.devPtr,
                    bytes: it.sizeInBytes,
                    format: it.format.0,
                    channels: it.numChannels,
                }
            }
            _ => {
                let it = description.res.pitch2D;
                Resource::TwoD {
                    pointer: it.devPtr,
                    width: it.width,
                    height: it.height,
                    format: it.format.0,
                    channels: it.numChannels,
                    pitch: it.pitchInBytes,
                }
            }
        }
    }
}

pub fn cuTexObjectCreate(
    call: &Call,
    out: Out<CUtexObject>,
    texels: In<CUDA_RESOURCE_DESC>,
    sampler: In<CUDA_TEXTURE_DESC>,
    view: In<CUDA_RESOURCE_VIEW_DESC>,
) {
    call.then_with(out, |tracker, texture| {
        let Some(texels) = texels.optional() else { return };
        let (sampler, view) = (sampler.optional().map(Into::into), view.optional().map(Into::into));
        let image = Image { address: resource(tracker, &texels), sampler, view };
        tracker.images.lock().textures.insert(texture, image);
    });
}

pub fn cuSurfObjectCreate(call: &Call, out: Out<CUsurfObject>, texels: In<CUDA_RESOURCE_DESC>) {
    call.then_with(out, |tracker, surface| {
        let Some(texels) = texels.optional() else { return };
        let image = Image { address: resource(tracker, &texels), sampler: None, view: None };
        tracker.images.lock().surfaces.insert(surface, image);
    });
}

pub fn cuTexObjectDestroy(call: &Call, texture: CUtexObject) {
    call.then(|tracker| drop(tracker.images.lock().textures.remove(&texture)));
}

pub fn cuSurfObjectDestroy(call: &Call, surface: CUsurfObject) {
    call.then(|tracker| drop(tracker.images.lock().surfaces.remove(&surface)));
}

fn forget_arrays(tracker: &Tracker, handles: &[u64]) {
    tracker.images.lock().arrays.retain(|handle, _| !handles.contains(handle));
}

pub fn cuArrayDestroy(call: &Call, array: CUarray) {
    if let Some(tracker) = call.tracker() {
        forget_arrays(tracker, &[array.0 as u64]);
    }
}

pub fn cuMipmappedArrayDestroy(call: &Call, mipmap: CUmipmappedArray) {
    if let Some(tracker) = call.tracker() {
        forget_arrays(tracker, tracker.mipmap(mipmap).addresses());
    }
}

fn bind(call: &Call, reference: CUtexref, resource: impl FnOnce(&Tracker) -> Resource) {
    call.then(|tracker| {
        let resource = resource(tracker);
        tracker.images.lock().bindings.insert(reference, resource);
    });
}

pub fn cuTexRefSetArray(call: &Call, reference: CUtexref, array: CUarray, _: u32) {
    bind(call, reference, |tracker| tracker.array(array));
}

pub fn cuTexRefSetMipmappedArray(call: &Call, reference: CUtexref, mipmap: CUmipmappedArray, _: u32) {
    bind(call, reference, |tracker| tracker.mipmap(mipmap));
}

/// The format can be set later, and is asked for at the launch.
pub fn cuTexRefSetAddress_v2(call: &Call, offset: Out<usize>, reference: CUtexref, address: CUdeviceptr, size: usize) {
    bind(call, reference, |_| {
        let before = offset.optional().unwrap_or(0);
        Resource::OneD { pointer: address - before as u64, bytes: size.saturating_add(before), format: 0, channels: 0 }
    });
}

pub fn cuTexRefSetAddress2D_v3(
    call: &Call,
    reference: CUtexref,
    shape: In<CUDA_ARRAY_DESCRIPTOR>,
    pointer: CUdeviceptr,
    pitch: usize,
) {
    bind(call, reference, |_| {
        let shape = shape.optional().unwrap_or_default();
        Resource::TwoD { pointer, width: shape.Width, height: shape.Height, format: 0, channels: 0, pitch }
    });
}

pub use cuTexRefSetAddress2D_v3 as cuTexRefSetAddress2D_v2;
