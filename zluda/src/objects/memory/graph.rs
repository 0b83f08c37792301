//! The memory of allocation nodes.
//!
//! An allocation's address is fixed when its node is made. It lies at the start of a block, which later allocations of
//! the graph use again once a node has freed it. A large block is only addresses at first. It gets memory at a launch,
//! and loses that again when the device runs short or the program trims, if no allocation in it is live.

use std::collections::BTreeMap;
use std::sync::Weak;

use hip::{Fence, Patience};

use super::allocation::Backing;
use super::index::Listing;
use crate::base::worker;
use crate::context::Marker;
use crate::gpu::{Gpu, PeerGrant, PerGpu};
use crate::prelude::*;

/// The unit of a large block's memory, and the smallest such block.
const GRANULE: usize = 2 << 20;

pub struct GraphMemory {
    block: Arc<Block>,
    size: usize,
    properties: CUmemPoolProps,
    grants: Vec<CUmemAccessDesc>,
    _peers: Vec<PeerGrant>,
}

struct Block {
    device: &'static Gpu,
    address: u64,
    /// The largest allocation that it can ever have.
    room: usize,
    state: Mutex<BlockState>,
}

struct BlockState {
    /// `None` only while the block is dropped.
    storage: Option<Storage>,
    /// As large as its largest allocation.
    listing: Option<Listing>,
    size: usize,
    /// The allocation that was made last, which the block's address names.
    latest: Weak<GraphMemory>,
    /// From a launch until its free, an allocation keeps itself alive, since it can outlive its graph.
    live: Option<Arc<GraphMemory>>,
    /// The point behind the last work that may use the block.
    last_use: Option<(Marker, hip::Order)>,
}

enum Storage {
    Fixed(hip::Buffer),
    Mapped(hip::Window),
}

/// The bytes of a device's allocations that are live, and the most there have been: as used, then as reserved.
#[derive(Default)]
pub struct GraphCounts {
    pub used: u64,
    pub used_high: u64,
    pub reserved_high: u64,
}

pub static GRAPH_MEMORY: PerGpu<Mutex<GraphCounts>> = PerGpu::new();
static BLOCKS: Mutex<BTreeMap<u64, Weak<Block>>> = Mutex::new(BTreeMap::new());

impl GraphMemory {
    /// The properties of an allocation on a stream of the device.
    pub fn plain_properties(device: &Gpu) -> CUmemPoolProps {
        let location = CUmemLocation { r#type: CU_MEM_LOCATION_TYPE_DEVICE, id: device.ordinal };
        CUmemPoolProps { allocType: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() }
    }

    /// `freed` are allocations that are sure to be freed before this one is made. `peers` has a grant for each other
    /// device in `grants`.
    pub fn new(
        device: &'static Gpu,
        properties: CUmemPoolProps,
        (grants, peers): (Vec<CUmemAccessDesc>, Vec<PeerGrant>),
        size: usize,
        freed: &[Arc<Self>],
    ) -> Result<Arc<Self>> {
        let is_mapped = size >= GRANULE && peers.is_empty() && device.has_virtual_memory();
        let fits = |other: &&Arc<Self>| {
            let block = &other.block;
            let is_alike = block.device.ordinal == device.ordinal && block.is_mapped() == is_mapped;
            is_alike && size <= block.room && std::ptr::eq(block.state.lock().latest.as_ptr(), Arc::as_ptr(other))
        };
        let nearest = freed.iter().filter(fits).min_by_key(|other| other.block.state.lock().size.abs_diff(size));
        let block = nearest.map_or_else(|| Block::new(device, size, is_mapped), |other| Ok(other.block.clone()))?;
        let memory = Arc::new(Self { block: block.clone(), size, properties, grants, _peers: peers });
        let mut state = block.state.lock();
        state.latest = Arc::downgrade(&memory);
        if size > state.size {
            (state.size, state.listing) = (size, None);
            state.listing = Some(Listing::new(device, block.address, size, Backing::Graph));
        }
        Ok(memory)
    }

    pub fn at(address: CUdeviceptr) -> Result<Arc<Self>> {
        let block = BLOCKS.lock().get(&address).and_then(Weak::upgrade);
        let latest = block.and_then(|block| block.state.lock().latest.upgrade());
        latest.ok_or(CUDA_ERROR_INVALID_VALUE.into())
    }

    pub fn address(&self) -> u64 {
        self.block.address
    }

    pub fn describe(&self) -> CUDA_MEM_ALLOC_NODE_PARAMS {
        CUDA_MEM_ALLOC_NODE_PARAMS {
            poolProps: self.properties,
            accessDescs: if self.grants.is_empty() { std::ptr::null() } else { self.grants.as_ptr() },
            accessDescCount: self.grants.len(),
            bytesize: self.size,
            dptr: self.address(),
        }
    }

    /// Whether this allocation is live, or another at its address.
    pub fn is_taken(&self) -> bool {
        self.block.state.lock().live.is_some()
    }

    /// Gives it memory for work that is about to be queued, and that `end` will lie behind.
    pub fn reserve(&self, end: &Marker, order: hip::Order) -> Result {
        let earlier = self.block.state.lock().last_use.replace((end.clone(), order));
        let earlier = earlier.map(|(marker, _)| marker).filter(|marker| !marker.is(end));
        match self.block.back(earlier.as_ref()) {
            Err(error) if error.code() == CUDA_ERROR_OUT_OF_MEMORY && reclaim_graph_memory(self.block.device) => {
                self.block.back(earlier.as_ref())
            }
            outcome => outcome,
        }
    }

    pub fn allocate(self: &Arc<Self>) {
        let replaced = self.block.state.lock().live.replace(self.clone());
        let mut counts = GRAPH_MEMORY.of(self.block.device).lock();
        counts.used = counts.used + self.size as u64 - replaced.map_or(0, |other| other.size as u64);
        counts.used_high = counts.used_high.max(counts.used);
        counts.reserved_high = counts.reserved_high.max(counts.used);
    }

    /// All work that uses the memory is complete, or lies before `end`.
    pub fn free(&self, end: Option<(Marker, hip::Order)>) -> Result {
        let mut state = self.block.state.lock();
        let live = state.live.take().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        state.last_use = end;
        drop(state);
        GRAPH_MEMORY.of(self.block.device).lock().used -= live.size as u64;
        Ok(())
    }
}

impl Block {
    fn new(device: &'static Gpu, size: usize, is_mapped: bool) -> Result<Arc<Self>> {
        let total = device.hip.total_memory()?.next_multiple_of(GRANULE);
        if size > total {
            return Err(CUDA_ERROR_OUT_OF_MEMORY.into());
        }
        let (address, room, storage) = if is_mapped {
            let window = hip::Window::new(total, GRANULE)?;
            (window.address(), total, Storage::Mapped(window))
        } else {
            let buffer = device.allocators.for_size(size).allocate(size)?;
            (buffer.address(), size, Storage::Fixed(buffer))
        };
        let storage = Some(storage);
        let state = BlockState { storage, listing: None, size: 0, latest: Weak::new(), live: None, last_use: None };
        let block = Arc::new(Self { device, address, room, state: Mutex::new(state) });
        BLOCKS.lock().insert(address, Arc::downgrade(&block));
        Ok(block)
    }

    fn is_mapped(&self) -> bool {
        matches!(self.state.lock().storage, Some(Storage::Mapped(_)))
    }

    /// Maps memory for its largest allocation. `earlier` lies behind the work that may use what is mapped now.
    fn back(&self, earlier: Option<&Marker>) -> Result {
        let mut state = self.state.lock();
        let size = state.size.next_multiple_of(GRANULE);
        if let Some(Storage::Mapped(window)) = &mut state.storage
            && window.mapped_size() < size
        {
            earlier.filter(|_| window.mapped_size() > 0).map_or(Ok(()), |marker| marker.wait(Patience::Adaptive))?;
            window.unmap();
            window.map(0, Arc::new(hip::Physical::new(self.device.hip, size)?), self.device.hip)?;
        }
        Ok(())
    }

    /// Takes the memory of a block without a live allocation, once its work is complete or `may_wait`.
    fn reclaim(&self, may_wait: bool) -> bool {
        let last_use = self.state.lock().last_use.clone();
        // A marker without a place belongs to a launch that is still being queued, or to a held stream.
        if let Some((marker, _)) = last_use.filter(|(marker, _)| may_wait && marker.event().is_some()) {
            Fence::wait(&marker);
        }
        let mut state = self.state.lock();
        let is_unused = state.live.is_none() && state.last_use.as_ref().is_none_or(|(marker, _)| marker.is_over());
        match &mut state.storage {
            Some(Storage::Mapped(window)) if is_unused && window.mapped_size() > 0 => {
                window.unmap();
                true
            }
            _ => false,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        BLOCKS.lock().remove(&self.address);
        let state = self.state.get_mut();
        state.listing = None;
        match (state.storage.take(), state.last_use.take().filter(|(marker, _)| !marker.is_over())) {
            (Some(Storage::Fixed(buffer)), Some((marker, order))) => buffer.release_behind(marker, order),
            (Some(Storage::Fixed(buffer)), None) => buffer.release_now(),
            (window, Some((marker, _))) => worker::in_background(move || {
                Fence::wait(&marker);
                drop(window);
            }),
            (_, None) => {}
        }
    }
}

fn blocks_on(device: &Gpu) -> Vec<Arc<Block>> {
    let all: Vec<_> = BLOCKS.lock().values().filter_map(Weak::upgrade).collect();
    all.into_iter().filter(|block| block.device.ordinal == device.ordinal).collect()
}

/// Frees the memory that graphs keep between launches, and waits for their launches if it must. Gives whether there was
/// any.
pub fn reclaim_graph_memory(device: &Gpu) -> bool {
    blocks_on(device).iter().filter(|block| block.reclaim(true)).count() > 0
}

/// Frees the memory that graphs keep, as far as no work uses it.
pub fn trim_graph_memory(device: &Gpu) {
    blocks_on(device).iter().for_each(|block| _ = block.reclaim(false));
}
