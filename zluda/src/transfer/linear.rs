//! Copies of one range.

use super::Transfer;
use crate::prelude::*;
use crate::stream::{Intake, Stream};
use crate::{context, memory, stream};

/// An address and what kind of memory it must name.
pub(super) type End = (CUmemorytype, u64);

pub(super) fn host<const WRITABLE: bool>(pointer: ffi::Pointer<c_void, WRITABLE, Error>) -> End {
    (CU_MEMORYTYPE_HOST, pointer.address())
}

pub(super) fn device(address: CUdeviceptr) -> End {
    (CU_MEMORYTYPE_DEVICE, address)
}

pub(super) fn any(address: CUdeviceptr) -> End {
    (CU_MEMORYTYPE_UNIFIED, address)
}

#[inline]
pub(super) fn range((dstMemoryType, target): End, (srcMemoryType, source): End, size: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType,
        srcHost: source as _,
        srcDevice: source,
        dstMemoryType,
        dstHost: target as _,
        dstDevice: target,
        WidthInBytes: size,
        Height: 1,
        Depth: 1,
        ..Default::default()
    }
}

/// Most asynchronous copies need nothing but HIP's own, and skip the general form.
#[inline(always)]
fn submit(target: End, source: End, size: usize, stream: CUstream) -> Result {
    stream::with(
        stream,
        #[inline(always)]
        |stream| {
            if memory::is_plain_copy(target.1, source.1, size, stream.context.device)
                && let Intake::Live(lane) = stream.open()?
            {
                // SAFETY: each range lies in one allocation, and freeing either waits for the stream.
                return Ok(unsafe { lane.hip.copy(target.1, source.1, size) }?);
            }
            std::hint::cold_path();
            submit_in_general_form(target, source, size, stream)
        },
    )
}

#[inline(never)]
fn submit_in_general_form(target: End, source: End, size: usize, stream: &Stream) -> Result {
    Transfer::submit(&range(target, source, size), stream)
}

/// An address tells its device, so the contexts of a peer copy only have to exist.
pub(super) fn check_contexts(contexts: [CUcontext; 2]) -> Result {
    contexts.into_iter().try_for_each(|handle| context::get_or_current(handle).map(drop))
}

pub fn cuMemcpy(target: CUdeviceptr, source: CUdeviceptr, size: usize) -> Result {
    Transfer::run(&range(any(target), any(source), size))
}

pub fn cuMemcpyHtoD_v2(target: CUdeviceptr, source: In<c_void>, size: usize) -> Result {
    Transfer::run(&range(device(target), host(source), size))
}

pub fn cuMemcpyDtoH_v2(target: Out<c_void>, source: CUdeviceptr, size: usize) -> Result {
    Transfer::run(&range(host(target), device(source), size))
}

pub fn cuMemcpyDtoD_v2(target: CUdeviceptr, source: CUdeviceptr, size: usize) -> Result {
    Transfer::run(&range(device(target), device(source), size))
}

pub fn cuMemcpyPeer(target: CUdeviceptr, to: CUcontext, source: CUdeviceptr, from: CUcontext, size: usize) -> Result {
    super::pitched::run_between(&range(device(target), device(source), size), [to, from])
}

#[inline(always)]
pub fn cuMemcpyAsync(target: CUdeviceptr, source: CUdeviceptr, size: usize, stream: CUstream) -> Result {
    submit(any(target), any(source), size, stream)
}

#[inline(always)]
pub fn cuMemcpyHtoDAsync_v2(target: CUdeviceptr, source: In<c_void>, size: usize, stream: CUstream) -> Result {
    submit(device(target), host(source), size, stream)
}

#[inline(always)]
pub fn cuMemcpyDtoHAsync_v2(target: Out<c_void>, source: CUdeviceptr, size: usize, stream: CUstream) -> Result {
    submit(host(target), device(source), size, stream)
}

#[inline(always)]
pub fn cuMemcpyDtoDAsync_v2(target: CUdeviceptr, source: CUdeviceptr, size: usize, stream: CUstream) -> Result {
    submit(device(target), device(source), size, stream)
}

pub fn cuMemcpyPeerAsync(
    target: CUdeviceptr,
    to: CUcontext,
    source: CUdeviceptr,
    from: CUcontext,
    size: usize,
    stream: CUstream,
) -> Result {
    check_contexts([to, from])?;
    cuMemcpyDtoDAsync_v2(target, source, size, stream)
}
