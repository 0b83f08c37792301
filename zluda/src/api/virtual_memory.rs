//! Virtual memory management: reserved addresses, physical allocations, and mappings between them.

use super::current;
use super::location::{device_at, device_only};
use crate::context;
use crate::gpu::Gpu;
use crate::objects::memory;
use crate::objects::memory::{
    Allocation, Backing, Mapped, Physical, RESERVATIONS, covering, holding, index_for_removal, overlapping,
};
use crate::prelude::*;

/// What NVIDIA's GPUs have. AMD's can use their large pages at this size.
const GRANULARITY: usize = 2 << 20;

/// The mappings that make up exactly this range.
fn whole_mappings(address: u64, size: usize) -> Result<Vec<Arc<Allocation>>> {
    let mappings = covering(address, address.saturating_add(size as u64))?;
    let starts_there = mappings.first().is_some_and(|first| first.address == address);
    require(starts_there && mappings.iter().map(|it| it.size).sum::<usize>() == size)?;
    Ok(mappings)
}

fn is_granular(size: usize) -> bool {
    size > 0 && size.is_multiple_of(GRANULARITY)
}

fn device_of(properties: &CUmemAllocationProp) -> Result<&'static Gpu> {
    require(properties.r#type == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    device_at(properties.location)?.ok_or_else(|| Error::unsupported("virtual memory on the host"))
}

pub fn cuMemGetAllocationGranularity(
    out: Out<usize>,
    properties: In<CUmemAllocationProp>,
    option: CUmemAllocationGranularity_flags,
) -> Result {
    device_of(&properties.read()?)?;
    require(option.name().is_some())?;
    out.write(GRANULARITY)
}

pub fn cuMemAddressReserve(
    out: Out<CUdeviceptr>,
    size: usize,
    alignment: usize,
    wish: CUdeviceptr,
    flags: u64,
) -> Result {
    require(!out.is_null() && is_granular(size) && flags == 0 && wish.is_multiple_of(GRANULARITY as u64))?;
    require(alignment == 0 || alignment.is_power_of_two())?;
    let reservation = Arc::new(hip::Reservation::new(size, alignment.max(GRANULARITY), wish)?);
    out.offer(reservation.address());
    RESERVATIONS.lock().insert(reservation.address(), reservation);
    Ok(())
}

pub fn cuMemAddressFree(address: CUdeviceptr, size: usize) -> Result {
    let mut reservations = RESERVATIONS.lock();
    require(reservations.get(&address).is_some_and(|it| it.size() == size) && overlapping(address, size).is_none())?;
    reservations.remove(&address);
    Ok(())
}

pub fn cuMemCreate(
    out: Out<CUmemGenericAllocationHandle>,
    size: usize,
    properties: In<CUmemAllocationProp>,
    flags: u64,
) -> Result {
    let properties = properties.read()?;
    let device = device_of(&properties)?;
    require(!out.is_null() && is_granular(size) && flags == 0)?;
    if size > device.hip.total_memory()? {
        return Err(CUDA_ERROR_OUT_OF_MEMORY.into());
    }
    let hip = match properties.requestedHandleTypes {
        CU_MEM_HANDLE_TYPE_NONE => hip::Physical::new(device.hip, size)?,
        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR => hip::Physical::shareable(device.hip, size)?,
        _ => return Err(Error::unsupported("sharing memory by anything but a file descriptor")),
    };
    out.write(Physical::publish(device, properties, hip, Some(size))?)
}

pub fn cuMemRelease(handle: CUmemGenericAllocationHandle) -> Result {
    Physical::get(handle)?.count(|counts| counts.references = counts.references.saturating_sub(1));
    Ok(())
}

pub fn cuMemMap(
    address: CUdeviceptr,
    size: usize,
    offset: usize,
    handle: CUmemGenericAllocationHandle,
    flags: u64,
) -> Result {
    let memory = Physical::get(handle)?;
    require(is_granular(address as usize) && is_granular(size) && flags == 0 && !memory.is_tile_pool())?;
    if offset != 0 || memory.size.is_some_and(|whole| size != whole) {
        return Err(CUDA_ERROR_NOT_SUPPORTED.into());
    }
    let reservations = RESERVATIONS.lock();
    let (_, reservation) = reservations.range(..=address).next_back().ok_or(CUDA_ERROR_INVALID_VALUE)?;
    require(overlapping(address, size).is_none())?;
    // SAFETY: the range is free, and the size is the memory's own or, if that is imported, checked by HIP.
    let hip = unsafe { hip::Mapping::new(reservation.clone(), address, size, memory.hip.clone()) }?;
    memory.count(|counts| counts.mappings += 1);
    let device = memory.device;
    let mapped = Mapped { memory, hip, reservation: reservation.clone(), access: Mutex::default() };
    memory::list(device, address, size, Backing::Mapped(mapped));
    Ok(())
}

pub fn cuMemUnmap(address: CUdeviceptr, size: usize) -> Result {
    let mappings = whole_mappings(address, size)?;
    mappings.iter().try_for_each(|allocation| context::wait_for_users(allocation.device))?;
    let _reservations = RESERVATIONS.lock();
    for allocation in mappings {
        index_for_removal().remove(&allocation.address);
    }
    Ok(())
}

pub fn cuMemSetAccess(address: CUdeviceptr, size: usize, grants: In<CUmemAccessDesc>, count: usize) -> Result {
    let mappings = whole_mappings(address, size)?;
    require(count > 0)?;
    for grant in grants.list(count)? {
        let device = device_only(grant.location)?;
        let access = access_of(grant.flags)?;
        for allocation in &mappings {
            if device.ordinal != allocation.device.ordinal {
                allocation.device.share();
            }
            let mapped = allocation.mapped()?;
            mapped.hip.set_access(device.hip, access)?;
            let mut granted = mapped.access.lock();
            granted.insert(device.ordinal, grant.flags);
            // HIP 6.4 copies on the GPU that owns the memory, whichever was asked to.
            if device.system.runtime.version == (6, 4) {
                let widest = granted.values().copied().max_by_key(|flags| flags.0).unwrap_or(grant.flags);
                mapped.hip.set_access(allocation.device.hip, access_of(widest)?)?;
            }
        }
    }
    Ok(())
}

fn access_of(flags: CUmemAccess_flags) -> Result<hip::Access> {
    match flags {
        CU_MEM_ACCESS_FLAGS_PROT_NONE => Ok(hip::Access::None),
        CU_MEM_ACCESS_FLAGS_PROT_READ => Ok(hip::Access::Read),
        CU_MEM_ACCESS_FLAGS_PROT_READWRITE => Ok(hip::Access::ReadWrite),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuMemGetAccess(out: Out<u64>, location: In<CUmemLocation>, address: CUdeviceptr) -> Result {
    let allocation = holding(address)?;
    out.write(allocation.mapped()?.access(device_only(location.read()?)?).0.into())
}

pub fn cuMemRetainAllocationHandle(out: Out<CUmemGenericAllocationHandle>, address: Out<c_void>) -> Result {
    let allocation = holding(address.address())?;
    let memory = &allocation.mapped()?.memory;
    out.write(memory.handle.0)?;
    memory.count(|counts| counts.references += 1);
    Ok(())
}

pub fn cuMemGetAllocationPropertiesFromHandle(
    out: Out<CUmemAllocationProp>,
    handle: CUmemGenericAllocationHandle,
) -> Result {
    out.write(Physical::get(handle)?.properties)
}

pub fn cuMemExportToShareableHandle(
    out: Out<c_void>,
    handle: CUmemGenericAllocationHandle,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    let memory = Physical::get(handle)?;
    let is_requested = kind != CU_MEM_HANDLE_TYPE_NONE && kind == memory.properties.requestedHandleTypes;
    require(!out.is_null() && is_requested && flags == 0)?;
    memory::note_shared();
    out.cast().write(memory.hip.export()?)
}

pub fn cuMemImportFromShareableHandle(
    out: Out<CUmemGenericAllocationHandle>,
    descriptor: Out<c_void>,
    kind: CUmemAllocationHandleType,
) -> Result {
    let descriptor = descriptor.address() as i32;
    require(!out.is_null() && kind == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)?;
    require(platform::shared_file(descriptor).is_ok())?;
    memory::note_shared();
    // A descriptor does not tell its device.
    let device = current::device()?;
    let properties = CUmemAllocationProp {
        r#type: CU_MEM_ALLOCATION_TYPE_PINNED,
        requestedHandleTypes: kind,
        location: CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, id: device.ordinal },
        ..Default::default()
    };
    out.write(Physical::publish(device, properties, hip::Physical::import(device.hip, descriptor)?, None)?)
}
