//! Page-locked host memory: allocated by the driver, or registered by the program.

use crate::api::current;
use crate::context;
use crate::objects::memory;
use crate::objects::memory::{Backing, Registered, find, overlapping, take};
use crate::prelude::*;

pub fn cuMemHostAlloc(out: Out<*mut c_void>, size: usize, flags: u32) -> Result {
    let context = current::context()?;
    require(!out.is_null() && flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED)?;
    current::forbid_unsafe_call()?;
    if size == 0 {
        return out.write(std::ptr::null_mut());
    }
    let buffer = hip::Buffer::new(context.device.hip, hip::MemoryKind::Pinned, size)?;
    let (address, flags) = (buffer.address(), flags | CU_MEMHOSTALLOC_DEVICEMAP);
    out.write(memory::list_in(context, address, size, Backing::Pinned { _buffer: buffer, flags }) as _)
}

pub fn cuMemAllocHost_v2(out: Out<*mut c_void>, size: usize) -> Result {
    cuMemHostAlloc(out, size, 0)
}

pub fn cuMemFreeHost(pointer: Out<c_void>) -> Result {
    if pointer.is_null() {
        return Ok(());
    }
    current::forbid_unsafe_call()?;
    let _allocation = take(pointer.address(), |backing| matches!(backing, Backing::Pinned { .. }))?;
    context::wait_for_all()
}

pub fn cuMemHostRegister_v2(pointer: Out<c_void>, size: usize, flags: u32) -> Result {
    // Two threads must not both find a range free.
    static REGISTERING: Mutex<()> = Mutex::new(());
    let (context, host_address) = (current::context()?, pointer.address());
    require(!pointer.is_null() && size > 0 && host_address.checked_add(size as u64).is_some())?;
    require(flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY)?;
    current::forbid_unsafe_call()?;
    if flags & CU_MEMHOSTREGISTER_READ_ONLY != 0 {
        return Err(Error::unsupported("registering memory as read-only"));
    }
    let _registering = REGISTERING.lock();
    if let Some(other) = overlapping(host_address, size) {
        require(matches!(other.backing, Backing::Registered(_)))?;
        return Err(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED.into());
    }
    // SAFETY: the program keeps the range mapped, and it is not registered yet.
    let hip = unsafe { hip::Registration::new(context.device.hip, host_address, size) }?;
    memory::note_shared();
    let registered = Arc::new(Registered { hip, host_address, flags: flags | CU_MEMHOSTREGISTER_DEVICEMAP });
    for address in [registered.hip.device_address(), host_address] {
        memory::list_in(context.clone(), address, size, Backing::Registered(registered.clone()));
    }
    Ok(())
}

pub use cuMemHostRegister_v2 as cuMemHostRegister;

pub fn cuMemHostUnregister(pointer: Out<c_void>) -> Result {
    let address = pointer.address();
    pointer.check()?;
    current::forbid_unsafe_call()?;
    find(address).ok_or(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)?;
    let is_it = |backing: &Backing| matches!(backing, Backing::Registered(it) if it.host_address == address);
    let allocation = take(address, is_it)?;
    let _alias = take(allocation.on_device(address), is_it);
    context::wait_for_all()
}

pub fn cuMemHostGetDevicePointer_v2(out: Out<CUdeviceptr>, pointer: Out<c_void>, flags: u32) -> Result {
    current::context()?;
    let allocation = find(pointer.address()).filter(|allocation| flags == 0 && allocation.is_host_visible());
    out.write(allocation.ok_or(CUDA_ERROR_INVALID_VALUE)?.on_device(pointer.address()))
}

pub fn cuMemHostGetFlags(out: Out<u32>, pointer: Out<c_void>) -> Result {
    current::context()?;
    out.write(find(pointer.address()).and_then(|it| it.host_flags()).ok_or(CUDA_ERROR_INVALID_VALUE)?)
}
