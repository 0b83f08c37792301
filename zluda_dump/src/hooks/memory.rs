//! Allocations. One is forgotten before it is freed, so that no snapshot reads it meanwhile.

use cuda_types::*;
use dump::format::MemoryKind;

use crate::exports::Call;
use crate::memory::Region;

unsafe fn allocate(call: &Call, out: *mut u64, size: usize, kind: MemoryKind) {
    call.then(|tracker| tracker.memory.lock().insert(Region::new(unsafe { *out }, size, kind)));
}

/// Makes a call that ends the memory in a range, which stays known if the driver refuses.
fn release(call: &Call, address: u64, size: u64) {
    let Some(tracker) = call.tracker() else { return };
    let removed = tracker.memory.lock().remove(address, size);
    if call.forward() != CUDA_SUCCESS {
        let mut memory = tracker.memory.lock();
        removed.into_iter().for_each(|region| memory.insert(region));
    }
}

fn free(call: &Call, address: u64) {
    let found = call.tracker().and_then(|tracker| tracker.memory.lock().find(address));
    if let Some(region) = found.filter(|region| region.address == address) {
        release(call, address, region.size);
    }
}

pub unsafe fn cuMemAlloc_v2(call: &Call, out: *mut CUdeviceptr, size: usize) {
    unsafe { allocate(call, out, size, MemoryKind::Device) }
}

pub unsafe fn cuMemAllocAsync(call: &Call, out: *mut CUdeviceptr, size: usize, _: CUstream) {
    unsafe { allocate(call, out, size, MemoryKind::Device) }
}

pub unsafe fn cuMemAllocFromPoolAsync(call: &Call, out: *mut CUdeviceptr, size: usize, _: CUmemoryPool, _: CUstream) {
    unsafe { allocate(call, out, size, MemoryKind::Device) }
}

pub unsafe fn cuMemAllocManaged(call: &Call, out: *mut CUdeviceptr, size: usize, _: u32) {
    unsafe { allocate(call, out, size, MemoryKind::Managed) }
}

pub unsafe fn cuMemAllocHost_v2(call: &Call, out: *mut *mut c_void, size: usize) {
    unsafe { allocate(call, out.cast(), size, MemoryKind::Host) }
}

pub unsafe fn cuMemHostAlloc(call: &Call, out: *mut *mut c_void, size: usize, _: u32) {
    unsafe { allocate(call, out.cast(), size, MemoryKind::Host) }
}

pub unsafe fn cuMemAllocPitch_v2(
    call: &Call,
    out: *mut CUdeviceptr,
    pitch: *mut usize,
    _: usize,
    height: usize,
    _: u32,
) {
    call.then(|tracker| {
        tracker.memory.lock().insert(unsafe { Region::new(*out, *pitch * height, MemoryKind::Device) })
    });
}

pub fn cuMemHostRegister_v2(call: &Call, start: *mut c_void, size: usize, _: u32) {
    call.then(|tracker| tracker.memory.lock().insert(Region::new(start as u64, size, MemoryKind::Host)));
}

pub use cuMemHostRegister_v2 as cuMemHostRegister;

pub unsafe fn cuGraphAddMemAllocNode(
    call: &Call,
    _: *mut CUgraphNode,
    _: CUgraph,
    _: *const CUgraphNode,
    _: usize,
    it: *mut CUDA_MEM_ALLOC_NODE_PARAMS,
) {
    call.then(|tracker| {
        tracker.memory.lock().insert(unsafe { Region::new((*it).dptr, (*it).bytesize, MemoryKind::Device) })
    });
}

/// For memory of another process, whose size the call does not give.
unsafe fn import(call: &Call, out: *mut CUdeviceptr) {
    call.then(|tracker| {
        let (mut address, mut size) = (0, 0);
        if unsafe { call.driver.cuMemGetAddressRange_v2(&mut address, &mut size, *out) }.is_ok() {
            tracker.memory.lock().insert(Region::new(address, size, MemoryKind::Device));
        }
    });
}

pub unsafe fn cuIpcOpenMemHandle_v2(call: &Call, out: *mut CUdeviceptr, _: CUipcMemHandle, _: u32) {
    unsafe { import(call, out) }
}

pub use cuIpcOpenMemHandle_v2 as cuIpcOpenMemHandle;

pub unsafe fn cuMemPoolImportPointer(
    call: &Call,
    out: *mut CUdeviceptr,
    _: CUmemoryPool,
    _: *mut CUmemPoolPtrExportData,
) {
    unsafe { import(call, out) }
}

/// Mapped memory counts only once a device may use it.
pub unsafe fn cuMemSetAccess(
    call: &Call,
    address: CUdeviceptr,
    size: usize,
    access: *const CUmemAccessDesc,
    count: usize,
) {
    call.then(|tracker| {
        if (0..count).any(|index| unsafe { *access.add(index) }.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) {
            tracker.memory.lock().insert(Region { is_mapping: true, ..Region::new(address, size, MemoryKind::Device) });
        }
    });
}

pub fn cuMemUnmap(call: &Call, address: CUdeviceptr, size: usize) {
    release(call, address, size as u64);
}

pub fn cuMemFree_v2(call: &Call, address: CUdeviceptr) {
    free(call, address);
}

pub use cuMemFree_v2 as cuIpcCloseMemHandle;

pub fn cuMemFreeAsync(call: &Call, address: CUdeviceptr, _: CUstream) {
    free(call, address);
}

pub fn cuMemFreeHost(call: &Call, start: *mut c_void) {
    free(call, start as u64);
}

pub use cuMemFreeHost as cuMemHostUnregister;
