//! The memory of allocation nodes. An address is fixed when its node is made, and has memory behind it from then on.

use std::sync::Weak;

use crate::device::{self, Device};
use crate::memory::{self, Backing, Listing, device_only};
use crate::prelude::*;
use crate::stream::Lane;

pub struct GraphMemory {
    _listing: Listing,
    buffer: hip::Buffer,
    device: &'static Device,
    properties: CUmemPoolProps,
    grants: Vec<CUmemAccessDesc>,
    /// From a launch until its free, the allocation keeps itself alive, since it can outlive its graph.
    live: Mutex<Option<Arc<Self>>>,
}

/// The bytes of a device's allocations that are live, and the most there have been: as used, then as reserved.
#[derive(Default)]
pub struct MemoryCounters(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    used: u64,
    used_high: u64,
    reserved_high: u64,
}

impl GraphMemory {
    pub fn on(device: &'static Device, size: usize) -> Result<Arc<Self>> {
        let location = CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, id: device.ordinal };
        Self::new(
            CUmemPoolProps { allocType: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() },
            Vec::new(),
            size,
        )
    }

    pub(super) fn new(properties: CUmemPoolProps, grants: Vec<CUmemAccessDesc>, size: usize) -> Result<Arc<Self>> {
        let is_plain =
            properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE;
        require(is_plain && size > 0)?;
        let device = device_only(properties.location)?;
        for grant in &grants {
            let guest = device_only(grant.location)?;
            if guest.ordinal != device.ordinal {
                guest.enable_access(device)?;
            }
        }
        let buffer = device.allocators.for_size(size).allocate(size)?;
        Ok(Arc::new_cyclic(|this: &Weak<Self>| Self {
            _listing: Listing::new(device, buffer.address(), size, Backing::Graph(this.clone())),
            buffer,
            device,
            properties,
            grants,
            live: Mutex::default(),
        }))
    }

    pub fn at(address: CUdeviceptr) -> Result<Arc<Self>> {
        match &memory::starting_at(address)?.backing {
            Backing::Graph(memory) => memory.upgrade().ok_or(CUDA_ERROR_INVALID_VALUE.into()),
            _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
        }
    }

    pub fn address(&self) -> u64 {
        self.buffer.address()
    }

    pub(super) fn describe(&self) -> CUDA_MEM_ALLOC_NODE_PARAMS {
        CUDA_MEM_ALLOC_NODE_PARAMS {
            poolProps: self.properties,
            accessDescs: if self.grants.is_empty() { std::ptr::null() } else { self.grants.as_ptr() },
            accessDescCount: self.grants.len(),
            bytesize: self.buffer.size(),
            dptr: self.address(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.live.lock().is_some()
    }

    pub(super) fn allocate(self: &Arc<Self>) {
        if self.live.lock().replace(self.clone()).is_none() {
            let mut counts = self.device.graph_memory.0.lock();
            counts.used += self.buffer.size() as u64;
            counts.used_high = counts.used_high.max(counts.used);
            counts.reserved_high = counts.reserved_high.max(counts.used);
        }
    }

    /// All work that uses the memory is complete.
    pub fn free(&self) -> Result {
        let _this = self.live.lock().take().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        self.device.graph_memory.0.lock().used -= self.buffer.size() as u64;
        self.buffer.release_now();
        Ok(())
    }

    pub(super) fn free_after(&self, lane: &Lane) -> Result {
        self.free()?;
        Ok(self.buffer.release_after(lane.hip)?)
    }
}

pub fn cuDeviceGetGraphMemAttribute(ordinal: CUdevice, attribute: CUgraphMem_attribute, out: Out<c_void>) -> Result {
    let counts = device::get(ordinal)?.graph_memory.0.lock();
    out.cast().write(match attribute {
        CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT | CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT => counts.used,
        CU_GRAPH_MEM_ATTR_USED_MEM_HIGH => counts.used_high,
        CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH => counts.reserved_high,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    })
}

pub fn cuDeviceSetGraphMemAttribute(ordinal: CUdevice, attribute: CUgraphMem_attribute, value: Out<c_void>) -> Result {
    let mut counts = device::get(ordinal)?.graph_memory.0.lock();
    match (attribute, value.cast::<u64>().read()?) {
        (CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, 0) => counts.used_high = counts.used,
        (CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, 0) => counts.reserved_high = counts.used,
        _ => return Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
    Ok(())
}

/// The memory of graphs that are gone is in the device's cache.
pub fn cuDeviceGraphMemTrim(ordinal: CUdevice) -> Result {
    let device = device::get(ordinal)?;
    if device.is_idle() {
        device.allocators.flush();
    }
    Ok(())
}
