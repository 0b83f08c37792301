//! A launch's arrays, textures and surfaces, made anew.

use std::collections::BTreeMap;
use std::ptr::null;

use cuda_types::*;

use super::c_name;
use super::scene::Scene;
use crate::driver::{Buffer, Driver};
use crate::format::{Image, Resource};
use crate::{Error, get};

/// By the recorded handle of the first level.
type Mipmaps = BTreeMap<u64, CUmipmappedArray>;

pub fn create(scene: &mut Scene) -> Result<(), Error> {
    let (driver, launch) = (scene.owned.driver, &scene.recorded.record);
    let mipmaps = create_arrays(scene)?;
    // SAFETY: every pointer is to a live value, and each object is destroyed once.
    unsafe {
        for (&old, Image { address, sampler, view }) in &launch.textures {
            let (resource, sampler) =
                (describe(scene, &mipmaps, address)?, sampler.map(Into::into).unwrap_or_default());
            let view = view.map(CUDA_RESOURCE_VIEW_DESC::from);
            let texture =
                get!(driver, cuTexObjectCreate(&resource, &sampler, view.as_ref().map_or(null(), |view| view)))?;
            scene.owned.on_drop(move || driver.cuTexObjectDestroy(texture));
            scene.forward.add_handle(old, texture);
        }
        for (&old, image) in &launch.surfaces {
            let surface = get!(driver, cuSurfObjectCreate(&describe(scene, &mipmaps, &image.address)?))?;
            scene.owned.on_drop(move || driver.cuSurfObjectDestroy(surface));
            scene.forward.add_handle(old, surface);
        }
        for (name, image) in &launch.texrefs {
            let reference = get!(driver, cuModuleGetTexRef(scene.module, c_name(name).as_ptr()))?;
            bind(
                driver,
                reference,
                &describe(scene, &mipmaps, &image.address)?,
                image.sampler.map(Into::into).unwrap_or_default(),
            )?;
        }
        for (name, image) in &launch.surfrefs {
            let reference = get!(driver, cuModuleGetSurfRef(scene.module, c_name(name).as_ptr()))?;
            driver.cuSurfRefSetArray(reference, describe(scene, &mipmaps, &image.address)?.res.array.hArray, 0)?;
        }
    }
    Ok(())
}

fn create_arrays(scene: &mut Scene) -> Result<Mipmaps, Error> {
    let (driver, launch, mut mipmaps) = (scene.owned.driver, &scene.recorded.record, Mipmaps::new());
    let shape = |address: &u64| {
        launch.allocations.get(address).and_then(|it| it.array).ok_or_else(|| unknown(scene.recorded, *address))
    };
    // SAFETY: every pointer is to a live value, and each array is destroyed once.
    unsafe {
        for image in launch.textures.values().chain(launch.texrefs.values()) {
            let Resource::MipmappedArray { levels } = &image.address else { continue };
            let Some(first) = levels.first().filter(|first| !mipmaps.contains_key(first)) else { continue };
            let mipmap = get!(driver, cuMipmappedArrayCreate(&shape(first)?.into(), levels.len() as u32))?;
            scene.owned.on_drop(move || driver.cuMipmappedArrayDestroy(mipmap));
            mipmaps.insert(*first, mipmap);
            for (number, level) in (0..).zip(levels) {
                scene.buffers.insert(
                    *level,
                    Buffer::Array(get!(driver, cuMipmappedArrayGetLevel(mipmap, number))?, shape(level)?),
                );
            }
        }
        for (address, allocation) in &launch.allocations {
            let Some(shape) = allocation.array.filter(|_| !scene.buffers.contains_key(address)) else { continue };
            let array = get!(driver, cuArray3DCreate_v2(&shape.into()))?;
            scene.owned.on_drop(move || driver.cuArrayDestroy(array));
            scene.buffers.insert(*address, Buffer::Array(array, shape));
        }
    }
    Ok(mipmaps)
}

fn describe(scene: &Scene, mipmaps: &Mipmaps, resource: &Resource) -> Result<CUDA_RESOURCE_DESC, Error> {
    let old = resource.addresses().first().copied().unwrap_or(0);
    let missing = || unknown(scene.recorded, old);
    let mut it = CUDA_RESOURCE_DESC::default();
    match *resource {
        Resource::OneD { bytes, format, channels, .. } => {
            let address = scene.forward.address(old).ok_or_else(missing)?;
            it.resType = CU_RESOURCE_TYPE_LINEAR;
            it.res.linear = CUDA_RESOURCE_DESC_res_linear {
                devPtr: address,
                format: CUarray_format(format),
                numChannels: channels,
                sizeInBytes: bytes,
            };
        }
        Resource::TwoD { width, height, format, channels, pitch, .. } => {
            let address = scene.forward.address(old).ok_or_else(missing)?;
            it.resType = CU_RESOURCE_TYPE_PITCH2D;
            it.res.pitch2D = CUDA_RESOURCE_DESC_res_pitch2D {
                devPtr: address,
                format: CUarray_format(format),
                numChannels: channels,
                width,
                height,
                pitchInBytes: pitch,
            };
        }
        Resource::Array { .. } => {
            let Some(&Buffer::Array(array, _)) = scene.buffers.get(&old) else { return Err(missing()) };
            it.resType = CU_RESOURCE_TYPE_ARRAY;
            it.res.array.hArray = array;
        }
        Resource::MipmappedArray { .. } => {
            it.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
            it.res.mipmap.hMipmappedArray = *mipmaps.get(&old).ok_or_else(missing)?;
        }
    }
    Ok(it)
}

fn bind(
    driver: &Driver,
    reference: CUtexref,
    resource: &CUDA_RESOURCE_DESC,
    mut sampler: CUDA_TEXTURE_DESC,
) -> Result<(), Error> {
    // SAFETY: every pointer is to a live value, and `resType` names the member that was written.
    unsafe {
        match resource.resType {
            CU_RESOURCE_TYPE_ARRAY => {
                driver.cuTexRefSetArray(reference, resource.res.array.hArray, CU_TRSA_OVERRIDE_FORMAT)?
            }
            CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => driver.cuTexRefSetMipmappedArray(
                reference,
                resource.res.mipmap.hMipmappedArray,
                CU_TRSA_OVERRIDE_FORMAT,
            )?,
            CU_RESOURCE_TYPE_LINEAR => {
                let it = resource.res.linear;
                driver.cuTexRefSetFormat(reference, it.format, it.numChannels as i32)?;
                driver.cuTexRefSetAddress_v2(&mut 0, reference, it.devPtr, it.sizeInBytes)?;
            }
            _ => {
                let it = resource.res.pitch2D;
                let shape = CUDA_ARRAY_DESCRIPTOR {
                    Width: it.width,
                    Height: it.height,
                    Format: it.format,
                    NumChannels: it.numChannels,
                };
                driver.cuTexRefSetAddress2D_v3(reference, &shape, it.devPtr, it.pitchInBytes)?;
            }
        }
        (0..)
            .zip(sampler.addressMode)
            .try_for_each(|(axis, mode)| driver.cuTexRefSetAddressMode(reference, axis, mode))?;
        driver.cuTexRefSetFilterMode(reference, sampler.filterMode)?;
        driver.cuTexRefSetFlags(reference, sampler.flags)?;
        driver.cuTexRefSetMaxAnisotropy(reference, sampler.maxAnisotropy)?;
        driver.cuTexRefSetMipmapFilterMode(reference, sampler.mipmapFilterMode)?;
        driver.cuTexRefSetMipmapLevelBias(reference, sampler.mipmapLevelBias)?;
        driver.cuTexRefSetMipmapLevelClamp(reference, sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp)?;
        driver.cuTexRefSetBorderColor(reference, sampler.borderColor.as_mut_ptr())
    }
}

fn unknown(recorded: &crate::RecordedLaunch, address: u64) -> Error {
    Error::damaged(&recorded.dir, format!("an image reads {address}, which is none of its allocations"))
}
