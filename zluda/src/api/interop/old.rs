//! OpenGL interop as it was before CUDA 3, in which a buffer's name stands for its resource.

use std::collections::BTreeMap;

use super::opengl::*;
use crate::api::context::cuCtxCreate_v2;
use crate::api::current;
use crate::prelude::*;

/// By the context's id and the buffer's name.
static BUFFERS: Mutex<BTreeMap<(u64, u32), CUgraphicsResource>> = Mutex::new(BTreeMap::new());

fn resource(buffer: u32) -> Result<CUgraphicsResource> {
    Ok(*BUFFERS.lock().get(&(current::context()?.id, buffer)).ok_or(CUDA_ERROR_INVALID_VALUE)?)
}

/// Calls a function that takes a pointer to one resource.
fn with_pointer(handle: &mut CUgraphicsResource, call: impl FnOnce(Out<CUgraphicsResource>) -> Result) -> Result {
    // SAFETY: the handle outlives the call.
    call(unsafe { Out::new(handle) })
}

pub fn cuGLInit() -> Result {
    current::context().map(drop)
}

pub fn cuGLCtxCreate_v2(out: Out<CUcontext>, flags: u32, device: CUdevice) -> Result {
    cuCtxCreate_v2(out, flags, device)
}

pub fn cuGLRegisterBufferObject(buffer: u32) -> Result {
    let (key, mut handle) = ((current::context()?.id, buffer), CUgraphicsResource::NULL);
    if resource(buffer).is_ok() {
        return Err(CUDA_ERROR_ALREADY_MAPPED.into());
    }
    with_pointer(&mut handle, |out| cuGraphicsGLRegisterBuffer(out, buffer, 0))?;
    BUFFERS.lock().insert(key, handle);
    Ok(())
}

pub fn cuGLUnregisterBufferObject(buffer: u32) -> Result {
    cuGraphicsUnregisterResource(resource(buffer)?)?;
    BUFFERS.lock().remove(&(current::context()?.id, buffer));
    Ok(())
}

pub fn cuGLSetBufferObjectMapFlags(buffer: u32, flags: u32) -> Result {
    cuGraphicsResourceSetMapFlags_v2(resource(buffer)?, flags)
}

pub fn cuGLMapBufferObjectAsync_v2(out: Out<CUdeviceptr>, size: Out<usize>, buffer: u32, stream: CUstream) -> Result {
    let mut handle = resource(buffer)?;
    with_pointer(&mut handle, |list| cuGraphicsMapResources(1, list, stream))?;
    cuGraphicsResourceGetMappedPointer_v2(out, size, handle)
}

pub fn cuGLMapBufferObject_v2(out: Out<CUdeviceptr>, size: Out<usize>, buffer: u32) -> Result {
    cuGLMapBufferObjectAsync_v2(out, size, buffer, CUstream::NULL)
}

pub fn cuGLUnmapBufferObjectAsync(buffer: u32, stream: CUstream) -> Result {
    with_pointer(&mut resource(buffer)?, |list| cuGraphicsUnmapResources(1, list, stream))
}

pub fn cuGLUnmapBufferObject(buffer: u32) -> Result {
    cuGLUnmapBufferObjectAsync(buffer, CUstream::NULL)
}
