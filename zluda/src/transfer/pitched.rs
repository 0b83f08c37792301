//! Copies of rectangles and boxes.

use super::Transfer;
use super::linear::check_contexts;
use crate::context;
use crate::prelude::*;
use crate::stream;

fn rectangle(copy: In<CUDA_MEMCPY2D>) -> Result<CUDA_MEMCPY3D> {
    let copy = copy.read()?;
    Ok(CUDA_MEMCPY3D {
        srcXInBytes: copy.srcXInBytes,
        srcY: copy.srcY,
        srcMemoryType: copy.srcMemoryType,
        srcHost: copy.srcHost,
        srcDevice: copy.srcDevice,
        srcArray: copy.srcArray,
        srcPitch: copy.srcPitch,
        dstXInBytes: copy.dstXInBytes,
        dstY: copy.dstY,
        dstMemoryType: copy.dstMemoryType,
        dstHost: copy.dstHost,
        dstDevice: copy.dstDevice,
        dstArray: copy.dstArray,
        dstPitch: copy.dstPitch,
        WidthInBytes: copy.WidthInBytes,
        Height: copy.Height,
        Depth: 1,
        ..Default::default()
    })
}

/// A peer copy has its contexts where the plain one has reserved fields.
fn between_peers(copy: In<CUDA_MEMCPY3D_PEER>) -> Result<(CUDA_MEMCPY3D, [CUcontext; 2])> {
    let CUDA_MEMCPY3D_PEER { srcContext, dstContext, .. } = copy.read()?;
    let null = std::ptr::null_mut();
    Ok((CUDA_MEMCPY3D { reserved0: null, reserved1: null, ..copy.cast().read()? }, [dstContext, srcContext]))
}

/// A peer copy without a stream is ordered against all work of both contexts, before and after.
pub(super) fn run_between(copy: &CUDA_MEMCPY3D, contexts: [CUcontext; 2]) -> Result {
    let stream = stream::default()?;
    let contexts = contexts.into_iter().map(context::get_or_current).collect::<Result<Vec<_>>>()?;
    if contexts.iter().all(|context| context.id == stream.context.id) {
        return Transfer::run(copy);
    }
    contexts.iter().try_for_each(|context| context.queues.wait())?;
    Transfer::run(copy)?;
    stream.synchronize()
}

pub fn cuMemcpy2D_v2(copy: In<CUDA_MEMCPY2D>) -> Result {
    Transfer::run(&rectangle(copy)?)
}

pub use cuMemcpy2D_v2 as cuMemcpy2DUnaligned_v2;

pub fn cuMemcpy2DAsync_v2(copy: In<CUDA_MEMCPY2D>, stream: CUstream) -> Result {
    Transfer::submit(&rectangle(copy)?, &stream::get(stream)?)
}

pub fn cuMemcpy3D_v2(copy: In<CUDA_MEMCPY3D>) -> Result {
    Transfer::run(&copy.read()?)
}

pub fn cuMemcpy3DAsync_v2(copy: In<CUDA_MEMCPY3D>, stream: CUstream) -> Result {
    Transfer::submit(&copy.read()?, &stream::get(stream)?)
}

pub fn cuMemcpy3DPeer(copy: In<CUDA_MEMCPY3D_PEER>) -> Result {
    let (copy, contexts) = between_peers(copy)?;
    run_between(&copy, contexts)
}

pub fn cuMemcpy3DPeerAsync(copy: In<CUDA_MEMCPY3D_PEER>, stream: CUstream) -> Result {
    let (copy, contexts) = between_peers(copy)?;
    check_contexts(contexts)?;
    Transfer::submit(&copy, &stream::get(stream)?)
}
