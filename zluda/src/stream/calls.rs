//! Creating, destroying, waiting for and asking about streams.

use super::{GREATEST_PRIORITY, LEAST_PRIORITY, Role, STREAMS, Stream, get};
use crate::context;
use crate::prelude::*;

pub fn cuStreamCreateWithPriority(out: Out<CUstream>, flags: u32, priority: i32) -> Result {
    let context = context::current()?;
    require(!out.is_null() && flags <= CU_STREAM_NON_BLOCKING)?;
    let role = if flags == CU_STREAM_NON_BLOCKING { Role::NonBlocking } else { Role::Blocking };
    let stream = Stream::new(context, role, priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY));
    let created = STREAMS.insert(|handle| {
        out.offer(handle);
        stream
    });
    created.map(drop)
}

pub fn cuStreamCreate(out: Out<CUstream>, flags: u32) -> Result {
    cuStreamCreateWithPriority(out, flags, LEAST_PRIORITY)
}

pub fn cuStreamDestroy_v2(handle: CUstream) -> Result {
    STREAMS.remove(handle)
}

pub use cuStreamDestroy_v2 as cuStreamDestroy;

pub fn cuStreamSynchronize(handle: CUstream) -> Result {
    get(handle)?.synchronize()
}

pub fn cuStreamQuery(handle: CUstream) -> Result {
    if get(handle)?.is_idle()? { Ok(()) } else { Err(CUDA_ERROR_NOT_READY.into()) }
}

pub fn cuStreamGetFlags(handle: CUstream, out: Out<u32>) -> Result {
    out.write(if get(handle)?.role == Role::NonBlocking { CU_STREAM_NON_BLOCKING } else { CU_STREAM_DEFAULT })
}

pub fn cuStreamGetPriority(handle: CUstream, out: Out<i32>) -> Result {
    out.write(get(handle)?.priority)
}

pub fn cuStreamGetId(handle: CUstream, out: Out<u64>) -> Result {
    out.write(get(handle)?.id)
}

pub fn cuStreamGetDevice(handle: CUstream, out: Out<CUdevice>) -> Result {
    out.write(get(handle)?.context.device.ordinal)
}

pub fn cuStreamGetCtx(handle: CUstream, out: Out<CUcontext>) -> Result {
    out.write(get(handle)?.context.handle)
}

pub fn cuStreamGetCtx_v2(handle: CUstream, out: Out<CUcontext>, green: Out<CUgreenCtx>) -> Result {
    let stream = get(handle)?;
    require(!out.is_null() || !green.is_null())?;
    out.offer(stream.context.handle);
    green.offer(CUgreenCtx::NULL);
    Ok(())
}

/// There are no green contexts, so every stream belongs to an ordinary one.
pub fn cuStreamGetGreenCtx(handle: CUstream, out: Out<CUgreenCtx>) -> Result {
    get(handle)?;
    out.write(CUgreenCtx::NULL)
}
