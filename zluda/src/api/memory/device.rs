//! Plain device memory.

use crate::api::current;
use crate::context;
use crate::objects::memory;
use crate::objects::memory::{Backing, GraphMemory, Origin, find, ipc, starting_at, take};
use crate::prelude::*;

/// What NVIDIA's driver gives, and some programs take for granted.
const PITCH_ALIGNMENT: usize = 512;

pub fn cuMemAlloc_v2(out: Out<CUdeviceptr>, size: usize) -> Result {
    let context = current::context()?;
    require(!out.is_null() && size > 0)?;
    current::forbid_unsafe_call()?;
    let allocators = &context.device.allocators;
    let allocate = || allocators.for_size(size).allocate(allocators.padded(size));
    let buffer = match allocate() {
        Err(error) if error.is_out_of_memory() && memory::reclaim_graph_memory(context.device) => allocate()?,
        outcome => outcome?,
    };
    out.write(memory::list_in(context, buffer.address(), size, Backing::Device(buffer)))
}

pub fn cuMemAllocPitch_v2(
    out: Out<CUdeviceptr>,
    pitch_out: Out<usize>,
    width: usize,
    height: usize,
    element_size: u32,
) -> Result {
    current::context()?;
    require(!pitch_out.is_null() && matches!(element_size, 4 | 8 | 16))?;
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
    cuMemAlloc_v2(out, pitch.saturating_mul(height))?;
    pitch_out.write(pitch)
}

/// As on NVIDIA's driver, it waits for the device first.
pub fn cuMemFree_v2(address: CUdeviceptr) -> Result {
    if address == 0 {
        return Ok(());
    }
    let allocation = starting_at(address)?;
    allocation.device.fault.check()?;
    current::forbid_unsafe_call()?;
    match &allocation.backing {
        Backing::Device(buffer) => {
            context::wait_for_users(allocation.device)?;
            buffer.release_now();
        }
        Backing::Pooled(lease) => {
            context::wait_for_users(allocation.device)?;
            lease.buffer.release_now();
        }
        Backing::Imported(imported) if imported.origin == Origin::Pool => {
            return ipc::close(address);
        }
        #[cfg(unix)]
        Backing::External { is_programs: true, .. } => context::wait_for_users(allocation.device)?,
        Backing::Managed { .. } => context::wait_for_all()?,
        Backing::Graph => {
            context::wait_for_users(allocation.device)?;
            return GraphMemory::at(address)?.free(None);
        }
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    take(address, |_| true)?;
    allocation.owner.as_ref().map_or(Ok(()), |owner| owner.collect_reports())
}

/// Memory in the driver's cache counts as free.
pub fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Result {
    let device = current::context()?.device;
    let size = device.hip.total_memory()?;
    free.offer((device.hip.free_memory()? + device.allocators.cached()).min(size));
    total.offer(size);
    Ok(())
}

pub fn cuMemGetAddressRange_v2(base: Out<CUdeviceptr>, size: Out<usize>, address: CUdeviceptr) -> Result {
    current::context()?;
    let allocation = find(address).ok_or(CUDA_ERROR_NOT_FOUND)?;
    base.offer(allocation.address);
    size.offer(allocation.size);
    Ok(())
}
