//! Copies of one range.

use super::transfer;
use crate::api::{current, thread};
use crate::graph::{Intake, Submit};
use crate::objects::stream::Stream;
use crate::prelude::*;

/// An address and what kind of memory it must name.
pub type End = (CUmemorytype, u64);

pub fn host<const WRITABLE: bool>(pointer: ffi::Pointer<c_void, WRITABLE, Error>) -> End {
    (CU_MEMORYTYPE_HOST, pointer.address())
}

pub fn device(address: CUdeviceptr) -> End {
    (CU_MEMORYTYPE_DEVICE, address)
}

pub fn any(address: CUdeviceptr) -> End {
    (CU_MEMORYTYPE_UNIFIED, address)
}

#[inline]
pub fn range((dstMemoryType, target): End, (srcMemoryType, source): End, size: usize) -> CUDA_MEMCPY3D {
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
    current::with_stream(
        stream,
        #[inline(always)]
        |stream| {
            let device = stream.context.device;
            if thread::with(
                #[inline(always)]
                |state| state.recent_allocations.is_plain_copy(target.1, source.1, size, device),
            ) && let Intake::Live(mut lane) = stream.open()?
            {
                // SAFETY: each range lies in one allocation, and freeing either waits for the stream.
                let (target, source) = unsafe { (hip::Span::new(target.1, size), hip::Span::new(source.1, size)) };
                return lane.issue(
                    #[inline(always)]
                    move |hip| Ok(target.copy_from(source, hip)?),
                );
            }
            std::hint::cold_path();
            submit_in_general_form(target, source, size, stream)
        },
    )
}

#[inline(never)]
fn submit_in_general_form(target: End, source: End, size: usize, stream: &Stream) -> Result {
    transfer::submit(&range(target, source, size), stream)
}

/// An address tells its device, so the contexts of a peer copy only have to exist.
pub fn check_contexts(contexts: [CUcontext; 2]) -> Result {
    contexts.into_iter().try_for_each(|handle| current::context_or_current(handle).map(drop))
}

pub fn cuMemcpy(target: CUdeviceptr, source: CUdeviceptr, size: usize) -> Result {
    transfer::run(&range(any(target), any(source), size))
}

pub fn cuMemcpyHtoD_v2(target: CUdeviceptr, source: In<c_void>, size: usize) -> Result {
    transfer::run(&range(device(target), host(source), size))
}

pub fn cuMemcpyDtoH_v2(target: Out<c_void>, source: CUdeviceptr, size: usize) -> Result {
    transfer::run(&range(host(target), device(source), size))
}

pub fn cuMemcpyDtoD_v2(target: CUdeviceptr, source: CUdeviceptr, size: usize) -> Result {
    transfer::run(&range(device(target), device(source), size))
}

pub fn cuMemcpyPeer(target: CUdeviceptr, to: CUcontext, source: CUdeviceptr, from: CUcontext, size: usize) -> Result {
    transfer::run_between(&range(device(target), device(source), size), [to, from])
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
