//! Memory and arrays that belong to OpenGL or Vulkan. OpenGL's are there only while they are mapped.

use cuda_types::*;
use dump::format::MemoryKind;
use ffi::{In, Out};

use crate::exports::Call;
use crate::memory::Region;
use crate::tracker::Lender;

fn lend(call: &Call, lender: Lender, out: Out<CUdeviceptr>) {
    call.then_with(out, |tracker, address| {
        if let Some(start) = tracker.note_allocation_around(address) {
            tracker.lent.lock().entry(lender).or_default().push(start);
        }
    });
}

/// It comes before the call, so that no snapshot reads them meanwhile.
fn take_back(call: &Call, lender: Lender) {
    let Some(tracker) = call.tracker() else { return };
    for address in tracker.lent.lock().remove(&lender).unwrap_or_default() {
        if tracker.images.lock().arrays.remove(&address).is_none() {
            tracker.memory.lock().remove(address, 1);
        }
    }
}

pub fn cuGraphicsResourceGetMappedPointer_v2(
    call: &Call,
    out: Out<CUdeviceptr>,
    _: Out<usize>,
    resource: CUgraphicsResource,
) {
    lend(call, Lender::Resource(resource), out)
}

pub fn cuGLMapBufferObject_v2(call: &Call, out: Out<CUdeviceptr>, _: Out<usize>, buffer: u32) {
    lend(call, Lender::Buffer(buffer), out)
}

pub fn cuGLMapBufferObjectAsync_v2(call: &Call, out: Out<CUdeviceptr>, _: Out<usize>, buffer: u32, _: CUstream) {
    lend(call, Lender::Buffer(buffer), out)
}

pub fn cuGraphicsSubResourceGetMappedArray(
    call: &Call,
    out: Out<CUarray>,
    resource: CUgraphicsResource,
    _: u32,
    _: u32,
) {
    call.then_with(out, |tracker, array| {
        let shown = tracker.array(array);
        tracker.lent.lock().entry(Lender::Resource(resource)).or_default().extend(shown.addresses());
    });
}

pub fn cuGraphicsResourceGetMappedMipmappedArray(
    call: &Call,
    out: Out<CUmipmappedArray>,
    resource: CUgraphicsResource,
) {
    call.then_with(out, |tracker, mipmap| {
        let shown = tracker.mipmap(mipmap);
        tracker.lent.lock().entry(Lender::Resource(resource)).or_default().extend(shown.addresses());
    });
}

pub fn cuGraphicsUnmapResources(call: &Call, count: u32, list: Out<CUgraphicsResource>, _: CUstream) {
    list.list(count).into_iter().flatten().for_each(|resource| take_back(call, Lender::Resource(resource)));
}

pub fn cuGraphicsUnregisterResource(call: &Call, resource: CUgraphicsResource) {
    take_back(call, Lender::Resource(resource))
}

pub fn cuGLUnmapBufferObject(call: &Call, buffer: u32) {
    take_back(call, Lender::Buffer(buffer))
}

pub use cuGLUnmapBufferObject as cuGLUnregisterBufferObject;

pub fn cuGLUnmapBufferObjectAsync(call: &Call, buffer: u32, _: CUstream) {
    take_back(call, Lender::Buffer(buffer))
}

/// The program frees it like any other.
pub fn cuExternalMemoryGetMappedBuffer(
    call: &Call,
    out: Out<CUdeviceptr>,
    _: CUexternalMemory,
    given: In<CUDA_EXTERNAL_MEMORY_BUFFER_DESC>,
) {
    call.then_with(out, |tracker, address| {
        let size = given.optional().map_or(0, |given| given.size as usize);
        tracker.memory.lock().insert(Region::new(address, size, MemoryKind::Device));
    });
}

pub fn cuWaitExternalSemaphoresAsync<A, B>(call: &Call, _: A, _: B, _: u32, _: CUstream) {
    call.then(|tracker| tracker.snapshots.expect_waits_for_host());
}
