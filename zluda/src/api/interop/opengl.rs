//! Registering OpenGL's buffers, textures and renderbuffers, and mapping them.

use graphics::opengl::{Gl, Problem};

use super::resource::{Access, Contents, RESOURCES, Resource, State};
use crate::api::current;
use crate::context;
use crate::gpu::driver;
use crate::graph::Submit;
use crate::prelude::*;

const ACCESS_FLAGS: u32 = 3;
const SURFACE_LDST: u32 = 4;
const TEXTURE_GATHER: u32 = 8;

fn current_gl() -> Result<Gl> {
    Gl::current().map_err(|problem| match problem {
        Problem::NoContext => Error::quiet(CUDA_ERROR_INVALID_GRAPHICS_CONTEXT, "no OpenGL context is current"),
        Problem::TooOld => {
            Error::new(CUDA_ERROR_NOT_SUPPORTED, "interop needs OpenGL 4.5, and not OpenGL ES; update Mesa")
        }
    })
}

fn access_of(flags: u32) -> Result<Access> {
    Ok(*[Access::ReadWrite, Access::Read, Access::Overwrite].get(flags as usize).ok_or(CUDA_ERROR_INVALID_VALUE)?)
}

fn register(
    out: Out<CUgraphicsResource>,
    flags: u32,
    make: impl FnOnce(&Gl, &Arc<context::Context>) -> Result<Contents>,
) -> Result {
    let context = current::context()?;
    require(!out.is_null() && flags < 2 * TEXTURE_GATHER)?;
    let (access, contents) = (access_of(flags & ACCESS_FLAGS)?, make(&current_gl()?, &context)?);
    let state = Mutex::new(State { contents, access, is_mapped: false });
    out.write(RESOURCES.insert(|handle| Resource { handle, context, state })?.handle)
}

/// The card that draws, if it is one of ours. Otherwise copies serve any device, and the first is named.
pub fn cuGLGetDevices_v2(count: Out<u32>, devices: Out<CUdevice>, room: u32, list: CUGLDeviceList) -> Result {
    require(!count.is_null() && list.name().is_some())?;
    #[cfg_attr(windows, allow(unused_variables, reason = "only Mesa tells its card"))]
    let (gl, all) = (current_gl()?, &driver::get()?.devices);
    #[cfg(unix)]
    let ordinal = gl.card().and_then(|pci| all.iter().find(|it| it.identity.pci == pci)).map_or(0, |it| it.ordinal);
    #[cfg(windows)]
    let ordinal = 0;
    if room > 0 {
        devices.write(ordinal)?;
    }
    count.write(1)
}

pub use cuGLGetDevices_v2 as cuGLGetDevices;

pub fn cuGraphicsGLRegisterBuffer(out: Out<CUgraphicsResource>, buffer: u32, flags: u32) -> Result {
    register(out, flags, |gl, context| Contents::buffer(gl, context, buffer, usize::MAX))
}

pub fn cuGraphicsGLRegisterImage(out: Out<CUgraphicsResource>, image: u32, target: u32, flags: u32) -> Result {
    let pairs = [(SURFACE_LDST, CUDA_ARRAY3D_SURFACE_LDST), (TEXTURE_GATHER, CUDA_ARRAY3D_TEXTURE_GATHER)];
    let array_flags = pairs.iter().filter(|(own, _)| flags & own != 0).map(|(_, of_array)| of_array).sum();
    register(out, flags, |gl, context| {
        if !gl.has_image(image, target) {
            return Err(CUDA_ERROR_INVALID_HANDLE.into());
        }
        Contents::image(gl.image(image, target).ok_or(CUDA_ERROR_INVALID_VALUE)?, context, array_flags)
    })
}

pub fn cuGraphicsUnregisterResource(handle: CUgraphicsResource) -> Result {
    let resource = RESOURCES.get(handle)?;
    expect(&resource.state.lock(), false)?;
    context::wait_for_users(resource.context.device)?;
    RESOURCES.remove(handle)
}

pub fn cuGraphicsResourceSetMapFlags_v2(handle: CUgraphicsResource, flags: u32) -> Result {
    let resource = RESOURCES.get(handle)?;
    let mut state = resource.state.lock();
    expect(&state, false)?;
    state.access = access_of(flags)?;
    Ok(())
}

pub use cuGraphicsResourceSetMapFlags_v2 as cuGraphicsResourceSetMapFlags;

fn expect(state: &State, is_mapped: bool) -> Result {
    match (state.is_mapped, is_mapped) {
        (true, false) => Err(CUDA_ERROR_ALREADY_MAPPED.into()),
        (false, true) => Err(CUDA_ERROR_NOT_MAPPED.into()),
        _ => Ok(()),
    }
}

/// None of them changes unless all can.
fn listed(count: u32, list: Out<CUgraphicsResource>, are_mapped: bool) -> Result<Vec<Arc<Resource>>> {
    require(count > 0)?;
    let resources: Vec<_> = list.list(count)?.into_iter().map(|handle| RESOURCES.get(handle)).collect::<Result<_>>()?;
    resources.iter().try_for_each(|resource| expect(&resource.state.lock(), are_mapped))?;
    Ok(resources)
}

pub fn cuGraphicsMapResources(count: u32, list: Out<CUgraphicsResource>, stream: CUstream) -> Result {
    let (stream, resources, gl) = (current::stream(stream)?, listed(count, list, false)?, current_gl()?);
    // It cannot be captured.
    drop(stream.lane()?);
    resources.iter().try_for_each(|resource| resource.state.lock().map(&gl, resource, &stream))
}

/// OpenGL cannot wait for a stream, so the call does.
pub fn cuGraphicsUnmapResources(count: u32, list: Out<CUgraphicsResource>, stream: CUstream) -> Result {
    let (stream, resources, gl) = (current::stream(stream)?, listed(count, list, true)?, current_gl()?);
    stream.synchronize()?;
    resources.iter().try_for_each(|resource| resource.state.lock().unmap(&gl, &stream))
}

fn with_mapped<T>(handle: CUgraphicsResource, look: impl FnOnce(&Contents) -> Result<T>) -> Result<T> {
    let resource = RESOURCES.get(handle)?;
    let state = resource.state.lock();
    expect(&state, true).and_then(|()| look(&state.contents))
}

pub fn cuGraphicsResourceGetMappedPointer_v2(
    out: Out<CUdeviceptr>,
    size: Out<usize>,
    handle: CUgraphicsResource,
) -> Result {
    with_mapped(handle, |contents| {
        let Contents::Buffer(buffer) = contents else { return Err(CUDA_ERROR_NOT_MAPPED_AS_POINTER.into()) };
        out.offer(buffer.address);
        size.offer(buffer.size);
        Ok(())
    })
}

pub fn cuGraphicsResourceGetMappedMipmappedArray(out: Out<CUmipmappedArray>, handle: CUgraphicsResource) -> Result {
    with_mapped(handle, |contents| match contents {
        Contents::Image(_, mipmap) => out.write(mipmap.0.handle),
        Contents::Buffer(_) => Err(CUDA_ERROR_NOT_MAPPED_AS_ARRAY.into()),
    })
}

/// A face or a layer is a flat array.
pub fn cuGraphicsSubResourceGetMappedArray(
    out: Out<CUarray>,
    handle: CUgraphicsResource,
    index: u32,
    level: u32,
) -> Result {
    with_mapped(handle, |contents| {
        let Contents::Image(_, mipmap) = contents else { return Err(CUDA_ERROR_NOT_MAPPED_AS_ARRAY.into()) };
        out.write(mipmap.0.levels.0.get(level as usize).ok_or(CUDA_ERROR_INVALID_VALUE)?.layer(index)?)
    })
}
