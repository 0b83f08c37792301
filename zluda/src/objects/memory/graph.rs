//! The memory of allocation nodes. An address is fixed when its node is made, and has memory behind it from then on.

use std::collections::BTreeMap;
use std::sync::Weak;

use super::allocation::Backing;
use super::index::Listing;
use crate::gpu::{Gpu, PerGpu};
use crate::prelude::*;

pub struct GraphMemory {
    _listing: Listing,
    buffer: hip::Buffer,
    device: &'static Gpu,
    properties: CUmemPoolProps,
    grants: Vec<CUmemAccessDesc>,
    /// From a launch until its free, the allocation keeps itself alive, since it can outlive its graph.
    live: Mutex<Option<Arc<Self>>>,
}

/// The bytes of a device's allocations that are live, and the most there have been: as used, then as reserved.

#[derive(Default)]
pub struct GraphCounts {
    pub used: u64,
    pub used_high: u64,
    pub reserved_high: u64,
}

pub static GRAPH_MEMORY: PerGpu<Mutex<GraphCounts>> = PerGpu::new();
static BY_ADDRESS: Mutex<BTreeMap<u64, Weak<GraphMemory>>> = Mutex::new(BTreeMap::new());

impl GraphMemory {
    pub fn on(device: &'static Gpu, size: usize) -> Result<Arc<Self>> {
        let location = CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, id: device.ordinal };
        let properties = CUmemPoolProps { allocType: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() };
        Self::new(device, properties, Vec::new(), size)
    }

    pub fn new(
        device: &'static Gpu,
        properties: CUmemPoolProps,
        grants: Vec<CUmemAccessDesc>,
        size: usize,
    ) -> Result<Arc<Self>> {
        let buffer = device.allocators.for_size(size).allocate(size)?;
        let _listing = Listing::new(device, buffer.address(), size, Backing::Graph);
        let memory = Arc::new(Self { _listing, buffer, device, properties, grants, live: Mutex::default() });
        let mut by_address = BY_ADDRESS.lock();
        by_address.retain(|_, other| other.strong_count() > 0);
        by_address.insert(memory.address(), Arc::downgrade(&memory));
        Ok(memory)
    }

    pub fn at(address: CUdeviceptr) -> Result<Arc<Self>> {
        BY_ADDRESS.lock().get(&address).and_then(Weak::upgrade).ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    pub fn address(&self) -> u64 {
        self.buffer.address()
    }

    pub fn describe(&self) -> CUDA_MEM_ALLOC_NODE_PARAMS {
        CUDA_MEM_ALLOC_NODE_PARAMS {
            poolProps: self.properties,
            accessDescs: if self.grants.is_empty() { std::ptr::null() } else { self.grants.as_ptr() },
            accessDescCount: self.grants.len(),
            bytesize: self.buffer.size(),
            dptr: self.address(),
        }
    }

    pub fn is_live(&self) -> bool {
        self.live.lock().is_some()
    }

    pub fn allocate(self: &Arc<Self>) {
        if self.live.lock().replace(self.clone()).is_none() {
            let mut counts = GRAPH_MEMORY.of(self.device).lock();
            counts.used += self.buffer.size() as u64;
            counts.used_high = counts.used_high.max(counts.used);
            counts.reserved_high = counts.reserved_high.max(counts.used);
        }
    }

    /// All work that uses the memory is complete.
    pub fn free(&self) -> Result {
        let _this = self.live.lock().take().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        GRAPH_MEMORY.of(self.device).lock().used -= self.buffer.size() as u64;
        self.buffer.release_now();
        Ok(())
    }

    pub fn free_after(&self, stream: &hip::Stream) -> Result {
        self.free()?;
        Ok(self.buffer.release_after(stream)?)
    }
}
