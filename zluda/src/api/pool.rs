//! The stream-ordered allocator: the calls that make, tune, share and use memory pools.

use std::sync::atomic::Ordering;

use super::current;
use super::ipc::open_shared;
use super::location::{device_at, device_only};
use crate::base::worker;
use crate::context;
use crate::gpu::{Gpu, driver};
use crate::graph::{Intake, Submit, Work};
use crate::objects::memory;
use crate::objects::memory::{Backing, GraphMemory, Origin, POOLS, Pool, Pools, holding, ipc, starting_at, take};
use crate::objects::stream::Stream;
use crate::prelude::*;

/// The start of the file that stands for an exported pool. The device's UUID follows.
const EXPORT_MARK: [u8; 16] = *b"zluda pool v1\0\0\0";

fn allocate(out: Out<CUdeviceptr>, size: usize, pool: &Arc<Pool>, stream: &Stream) -> Result {
    out.write(0)?;
    if size == 0 {
        return Ok(());
    }
    out.write(match stream.open()? {
        Intake::Live(lane) => {
            let lease = pool.allocate(size, lane.stream.order)?;
            memory::list(pool.device, lease.buffer.address(), size, Backing::Pooled(lease))
        }
        Intake::Capture(recorder) => {
            let freed = recorder.capture.graph.freed_before(&recorder.with_tips(|tips| tips.edges())?);
            let memory = GraphMemory::new(
                pool.device,
                GraphMemory::plain_properties(pool.device),
                Default::default(),
                size,
                &freed,
            )?;
            recorder.add(Work::Allocate(memory.clone()))?;
            memory.address()
        }
    })
}

pub fn cuMemAllocAsync(out: Out<CUdeviceptr>, size: usize, stream: CUstream) -> Result {
    let stream = current::stream(stream)?;
    allocate(out, size, &Pools::current(stream.context.device)?, &stream)
}

pub fn cuMemAllocFromPoolAsync(out: Out<CUdeviceptr>, size: usize, pool: CUmemoryPool, stream: CUstream) -> Result {
    allocate(out, size, &POOLS.get(pool)?, &current::stream(stream)?)
}

pub fn cuMemFreeAsync(address: CUdeviceptr, stream: CUstream) -> Result {
    let stream = current::stream(stream)?;
    if address == 0 {
        return Ok(());
    }
    let allocation = starting_at(address)?;
    let buffer = match &allocation.backing {
        Backing::Graph => return stream.submit(Work::Free(GraphMemory::at(address)?)),
        Backing::Imported(imported) if imported.origin == Origin::Pool => {
            return stream.synchronize().and_then(|()| ipc::close(address));
        }
        Backing::Device(buffer) => buffer,
        Backing::Pooled(lease) => &lease.buffer,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    };
    let Intake::Live(lane) = stream.open()? else { return Err(CUDA_ERROR_INVALID_VALUE.into()) };
    lane.release(buffer)?;
    take(address, |_| true).map(drop)
}

pub fn cuMemPoolCreate(out: Out<CUmemoryPool>, properties: In<CUmemPoolProps>) -> Result {
    let properties = properties.read()?;
    out.check()?;
    if properties.handleTypes == CU_MEM_HANDLE_TYPE_FABRIC {
        return Err(Error::unsupported("sharing memory by anything but a file descriptor"));
    }
    require(properties.handleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)?;
    out.write(Pool::create(pool_device(properties.location, properties.allocType)?, &properties)?.handle)
}

fn pool_device(location: CUmemLocation, kind: CUmemAllocationType) -> Result<&'static Gpu> {
    if kind == CU_MEM_ALLOCATION_TYPE_MANAGED || device_at(location).is_ok_and(|device| device.is_none()) {
        return Err(Error::unsupported("a pool of host or managed memory"));
    }
    require(kind == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    device_only(location)
}

/// Allocations that are still live keep the pool's memory.
pub fn cuMemPoolDestroy(handle: CUmemoryPool) -> Result {
    let pool = POOLS.get(handle)?;
    require(Pools::default_pool(pool.device)?.handle != handle)?;
    POOLS.remove(handle)?;
    if !context::is_idle(pool.device) {
        worker::in_background(move || drop(pool));
    }
    Ok(())
}

pub fn cuDeviceGetDefaultMemPool(out: Out<CUmemoryPool>, ordinal: CUdevice) -> Result {
    out.write(Pools::default_pool(driver::device(ordinal)?)?.handle)
}

pub fn cuDeviceGetMemPool(out: Out<CUmemoryPool>, ordinal: CUdevice) -> Result {
    out.write(Pools::current(driver::device(ordinal)?)?.handle)
}

pub fn cuDeviceSetMemPool(ordinal: CUdevice, handle: CUmemoryPool) -> Result {
    let (device, pool) = (driver::device(ordinal)?, POOLS.get(handle)?);
    require(pool.device.ordinal == ordinal && pool.allocator.is_some())?;
    *Pools::of(device).chosen.lock() = Arc::downgrade(&pool);
    Ok(())
}

pub fn cuMemGetDefaultMemPool(
    out: Out<CUmemoryPool>,
    location: Out<CUmemLocation>,
    kind: CUmemAllocationType,
) -> Result {
    cuDeviceGetDefaultMemPool(out, pool_device(location.read()?, kind)?.ordinal)
}

pub fn cuMemGetMemPool(out: Out<CUmemoryPool>, location: Out<CUmemLocation>, kind: CUmemAllocationType) -> Result {
    cuDeviceGetMemPool(out, pool_device(location.read()?, kind)?.ordinal)
}

pub fn cuMemSetMemPool(location: Out<CUmemLocation>, kind: CUmemAllocationType, handle: CUmemoryPool) -> Result {
    cuDeviceSetMemPool(pool_device(location.read()?, kind)?.ordinal, handle)
}

/// The place of a reuse policy in the pool's state.
fn policy(attribute: CUmemPool_attribute) -> Option<usize> {
    let policies = CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES..=CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
    policies.contains(&attribute).then(|| (attribute.0 - policies.start().0) as usize)
}

pub fn cuMemPoolGetAttribute(handle: CUmemoryPool, attribute: CUmemPool_attribute, out: Out<c_void>) -> Result {
    let pool = POOLS.get(handle)?;
    let state = pool.state.lock();
    if let Some(index) = policy(attribute) {
        return out.cast().write(i32::from(state.policies[index]));
    }
    out.cast().write(match attribute {
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => state.release_threshold,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT => pool.reserved() as u64,
        CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH => state.reserved_high as u64,
        CU_MEMPOOL_ATTR_USED_MEM_CURRENT => state.used as u64,
        CU_MEMPOOL_ATTR_USED_MEM_HIGH => state.used_high as u64,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

pub fn cuMemPoolSetAttribute(handle: CUmemoryPool, attribute: CUmemPool_attribute, value: Out<c_void>) -> Result {
    let pool = POOLS.get(handle)?;
    let mut state = pool.state.lock();
    if let Some(index) = policy(attribute) {
        state.policies[index] = value.cast::<i32>().read()? != 0;
        return Ok(());
    }
    match (attribute, value.cast::<u64>().read()?) {
        (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, threshold) => {
            state.release_threshold = threshold;
            Pools::of(pool.device).may_have_surplus.store(true, Ordering::Relaxed);
        }
        (CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0) => state.reserved_high = pool.reserved(),
        (CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0) => state.used_high = state.used,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    Ok(())
}

pub fn cuMemPoolTrimTo(handle: CUmemoryPool, size: usize) -> Result {
    POOLS.get(handle)?.trim_to(size);
    Ok(())
}

pub fn cuMemPoolSetAccess(handle: CUmemoryPool, grants: In<CUmemAccessDesc>, count: usize) -> Result {
    let pool = POOLS.get(handle)?;
    for grant in grants.list(count)? {
        let guest = device_at(grant.location)?.ok_or(CUDA_ERROR_INVALID_VALUE)?;
        match (grant.flags, guest.ordinal == pool.device.ordinal) {
            (CU_MEM_ACCESS_FLAGS_PROT_READWRITE, true) => {}
            (CU_MEM_ACCESS_FLAGS_PROT_READWRITE, false) => {
                let grant = guest.grant_access(pool.device)?;
                pool.state.lock().guests.insert(guest.ordinal, grant);
            }
            (CU_MEM_ACCESS_FLAGS_PROT_NONE, true) => return Err(CUDA_ERROR_INVALID_DEVICE.into()),
            (CU_MEM_ACCESS_FLAGS_PROT_NONE, false) => _ = pool.state.lock().guests.remove(&guest.ordinal),
            _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
        }
    }
    Ok(())
}

pub fn cuMemPoolGetAccess(out: Out<CUmemAccess_flags>, handle: CUmemoryPool, location: Out<CUmemLocation>) -> Result {
    let pool = POOLS.get(handle)?;
    let has_access = device_at(location.read()?)?
        .is_some_and(|it| it.ordinal == pool.device.ordinal || pool.state.lock().guests.contains_key(&it.ordinal));
    out.write(if has_access { CU_MEM_ACCESS_FLAGS_PROT_READWRITE } else { CU_MEM_ACCESS_FLAGS_PROT_NONE })
}

/// Each allocation is shared by itself, so the descriptor only names the device.
pub fn cuMemPoolExportToShareableHandle(
    out: Out<c_void>,
    handle: CUmemoryPool,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    let pool = POOLS.get(handle)?;
    require(!out.is_null() && flags == 0 && kind != CU_MEM_HANDLE_TYPE_NONE && kind == pool.handle_types)?;
    let file = platform::shareable_file([EXPORT_MARK, pool.device.identity.uuid].as_flattened());
    out.cast().write(file.map_err(|error| Error::new(CUDA_ERROR_OPERATING_SYSTEM, error.to_string()))?)
}

pub fn cuMemPoolImportFromShareableHandle(
    out: Out<CUmemoryPool>,
    descriptor: Out<c_void>,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    require(!out.is_null() && flags == 0 && kind == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)?;
    let contents =
        platform::read_shared_file::<32>(descriptor.address() as i32).map_err(|_| CUDA_ERROR_INVALID_VALUE)?;
    let uuid = contents.strip_prefix(&EXPORT_MARK).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let device = driver::get()?.devices.iter().find(|device| device.identity.uuid == uuid);
    let properties = CUmemPoolProps { handleTypes: kind, ..Default::default() };
    out.write(Pool::publish(device.ok_or(CUDA_ERROR_INVALID_DEVICE)?, &properties, None)?.handle)
}

pub fn cuMemPoolExportPointer(out: Out<CUmemPoolPtrExportData>, address: CUdeviceptr) -> Result {
    out.check()?;
    match &holding(address)?.backing {
        Backing::Pooled(lease) if lease.pool.handle_types != CU_MEM_HANDLE_TYPE_NONE => {
            out.write(CUmemPoolPtrExportData { reserved: ipc::export(&lease.buffer, lease.size)? })
        }
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuMemPoolImportPointer(
    out: Out<CUdeviceptr>,
    handle: CUmemoryPool,
    data: Out<CUmemPoolPtrExportData>,
) -> Result {
    require(!out.is_null() && POOLS.get(handle)?.allocator.is_none())?;
    out.write(open_shared(current::context()?, data.read()?.reserved, Origin::Pool)?)
}
