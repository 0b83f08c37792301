//! Copies of rectangles and boxes.

use super::copy_linear::check_contexts;
use super::transfer;
use crate::api::current;
use crate::prelude::*;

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

pub fn cuMemcpy2D_v2(copy: In<CUDA_MEMCPY2D>) -> Result {
    transfer::run(&rectangle(copy)?)
}

pub use cuMemcpy2D_v2 as cuMemcpy2DUnaligned_v2;

pub fn cuMemcpy2DAsync_v2(copy: In<CUDA_MEMCPY2D>, stream: CUstream) -> Result {
    transfer::submit(&rectangle(copy)?, &current::stream(stream)?)
}

pub fn cuMemcpy3D_v2(copy: In<CUDA_MEMCPY3D>) -> Result {
    transfer::run(&copy.read()?)
}

pub fn cuMemcpy3DAsync_v2(copy: In<CUDA_MEMCPY3D>, stream: CUstream) -> Result {
    transfer::submit(&copy.read()?, &current::stream(stream)?)
}

pub fn cuMemcpy3DPeer(copy: In<CUDA_MEMCPY3D_PEER>) -> Result {
    let (copy, contexts) = between_peers(copy)?;
    transfer::run_between(&copy, contexts)
}

pub fn cuMemcpy3DPeerAsync(copy: In<CUDA_MEMCPY3D_PEER>, stream: CUstream) -> Result {
    let (copy, contexts) = between_peers(copy)?;
    check_contexts(contexts)?;
    transfer::submit(&copy, &current::stream(stream)?)
}
