//! Allocations. One is forgotten before it is freed, so that no snapshot reads it meanwhile.

use cuda_types::*;
use dump::format::MemoryKind;
use ffi::{In, Out};

use crate::exports::Call;
use crate::memory::Region;
use crate::tracker::Tracker;

fn allocate(call: &Call, out: Out<u64>, size: usize, kind: MemoryKind) {
    call.then_with(out, |tracker, address| tracker.memory.lock().insert(Region::new(address, size, kind)));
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

pub fn cuMemAlloc_v2(call: &Call, out: Out<CUdeviceptr>, size: usize) {
    allocate(call, out, size, MemoryKind::Device)
}

/// What is captured happens when its graph runs.
fn is_captured(call: &Call, stream: CUstream) -> bool {
    call.tracker().is_some_and(|tracker| tracker.is_capturing(call.stream(stream)))
}

pub fn cuMemAllocAsync(call: &Call, out: Out<CUdeviceptr>, size: usize, stream: CUstream) {
    if !is_captured(call, stream) {
        allocate(call, out, size, MemoryKind::Device)
    }
}

pub fn cuMemAllocFromPoolAsync(call: &Call, out: Out<CUdeviceptr>, size: usize, _: CUmemoryPool, stream: CUstream) {
    cuMemAllocAsync(call, out, size, stream)
}

pub fn cuMemAllocManaged(call: &Call, out: Out<CUdeviceptr>, size: usize, _: u32) {
    allocate(call, out, size, MemoryKind::Managed)
}

pub fn cuMemAllocHost_v2(call: &Call, out: Out<*mut c_void>, size: usize) {
    allocate(call, out.cast(), size, MemoryKind::Host)
}

pub fn cuMemHostAlloc(call: &Call, out: Out<*mut c_void>, size: usize, _: u32) {
    allocate(call, out.cast(), size, MemoryKind::Host)
}

pub fn cuMemAllocPitch_v2(call: &Call, out: Out<CUdeviceptr>, pitch: Out<usize>, _: usize, height: usize, _: u32) {
    call.then_with(out, |tracker, address| {
        tracker.memory.lock().insert(Region::new(address, pitch.optional().unwrap_or(0) * height, MemoryKind::Device))
    });
}

pub fn cuMemHostRegister_v2(call: &Call, start: Out<c_void>, size: usize, _: u32) {
    call.then(|tracker| tracker.memory.lock().insert(Region::new(start.address(), size, MemoryKind::Host)));
}

pub use cuMemHostRegister_v2 as cuMemHostRegister;

impl Tracker {
    /// Notes the allocation around an address, whose extent only the driver knows, and gives its start.
    pub(super) fn note_allocation_around(&self, inside: CUdeviceptr) -> Option<CUdeviceptr> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the outputs are valid.
        unsafe { self.driver.cuMemGetAddressRange_v2(&mut address, &mut size, inside) }.ok()?;
        self.memory.lock().insert(Region::new(address, size, MemoryKind::Device));
        Some(address)
    }
}

/// For memory of another process, whose size the call does not give.
fn import(call: &Call, out: Out<CUdeviceptr>) {
    call.then_with(out, |tracker, inside| {
        tracker.note_allocation_around(inside);
    });
}

pub fn cuIpcOpenMemHandle_v2(call: &Call, out: Out<CUdeviceptr>, _: CUipcMemHandle, _: u32) {
    import(call, out)
}

pub use cuIpcOpenMemHandle_v2 as cuIpcOpenMemHandle;

pub fn cuMemPoolImportPointer(call: &Call, out: Out<CUdeviceptr>, _: CUmemoryPool, _: Out<CUmemPoolPtrExportData>) {
    import(call, out)
}

/// Mapped memory counts only once a device may use it.
pub fn cuMemSetAccess(call: &Call, address: CUdeviceptr, size: usize, access: In<CUmemAccessDesc>, count: usize) {
    call.then(|tracker| {
        if access.list(count).iter().flatten().any(|it| it.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) {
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

pub fn cuMemFreeAsync(call: &Call, address: CUdeviceptr, stream: CUstream) {
    if !is_captured(call, stream) {
        free(call, address);
    }
}

pub fn cuMemFreeHost(call: &Call, start: Out<c_void>) {
    free(call, start.address());
}

pub use cuMemFreeHost as cuMemHostUnregister;
