//! Stream-ordered allocation. A pool is a caching allocator with CUDA's counters and release threshold.

use std::collections::HashMap;
use std::sync::Weak;
use std::sync::atomic::{AtomicBool, Ordering};

use ffi::{Object, Table};
use once_cell::sync::OnceCell;

use crate::context;
use crate::gpu::{Gpu, PeerGrant, PerGpu};
use crate::prelude::*;

pub struct Pool {
    pub handle: CUmemoryPool,
    pub handle_types: CUmemAllocationHandleType,
    pub device: &'static Gpu,
    /// `None` for a pool of another process, from which pointers can only be imported.
    pub allocator: Option<Arc<hip::CachingAllocator>>,
    max_size: Option<usize>,
    pub state: Mutex<PoolState>,
}

pub struct PoolState {
    pub release_threshold: u64,
    /// The three reuse policies. They are only kept: a block is reused in stream order, or once its free is complete.
    pub policies: [bool; 3],
    pub used: usize,
    pub used_high: usize,
    pub reserved_high: usize,
    /// The other devices that have access, by their ordinals.
    pub guests: HashMap<CUdevice, PeerGrant>,
}

/// An allocation's hold on its pool, which it can outlive the handle of.
pub struct Lease {
    pub buffer: hip::Buffer,
    /// As the program asked for it.
    pub size: usize,
    pub pool: Arc<Pool>,
}

/// The pools of one device.
#[derive(Default)]
pub struct Pools {
    default: OnceCell<Arc<Pool>>,
    /// The default pool is current while this is dead.
    pub chosen: Mutex<Weak<Pool>>,
    all: Mutex<Vec<Weak<Pool>>>,
    /// Whether a pool may have more memory than its threshold allows.
    pub may_have_surplus: AtomicBool,
}

pub static POOLS: Table<Pool> = Table::new();
static BY_DEVICE: PerGpu<Pools> = PerGpu::new();

impl Object for Pool {
    type Handle = CUmemoryPool;
    type Error = Error;

    fn unknown() -> Error {
        CUDA_ERROR_INVALID_VALUE.into()
    }

    fn close(&self) {
        let mut chosen = Pools::of(self.device).chosen.lock();
        if std::ptr::eq(chosen.as_ptr(), self) {
            *chosen = Weak::new();
        }
    }
}

impl Pool {
    pub fn create(device: &'static Gpu, properties: &CUmemPoolProps) -> Result<Arc<Self>> {
        let cap = if device.allocators.are_exact { 0 } else { usize::MAX };
        Self::publish(device, properties, Some(hip::CachingAllocator::new(device.hip, hip::MemoryKind::Device, cap)))
    }

    pub fn publish(
        device: &'static Gpu,
        properties: &CUmemPoolProps,
        allocator: Option<Arc<hip::CachingAllocator>>,
    ) -> Result<Arc<Self>> {
        let state = PoolState {
            release_threshold: 0,
            policies: [true; 3],
            used: 0,
            used_high: 0,
            reserved_high: 0,
            guests: HashMap::new(),
        };
        let (handle_types, max_size) = (properties.handleTypes, Some(properties.maxSize).filter(|&size| size > 0));
        let pool = POOLS.insert(|handle| Self {
            handle,
            handle_types,
            device,
            allocator,
            max_size,
            state: Mutex::new(state),
        })?;
        let mut all = Pools::of(device).all.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&pool));
        Ok(pool)
    }

    pub fn reserved(&self) -> usize {
        let usage = self.allocator.as_ref().map(|allocator| allocator.usage()).unwrap_or_default();
        usage.live + usage.cached
    }

    pub fn allocate(self: &Arc<Self>, size: usize, order: hip::Order) -> Result<Lease> {
        let allocator = self.allocator.as_ref().ok_or(CUDA_ERROR_INVALID_VALUE)?;
        if self.max_size.is_some_and(|limit| self.state.lock().used.saturating_add(size) > limit) {
            return Err(CUDA_ERROR_OUT_OF_MEMORY.into());
        }
        let buffer = allocator.allocate_in(self.device.allocators.padded(size), order)?;
        let mut state = self.state.lock();
        state.used += size;
        state.used_high = state.used_high.max(state.used);
        state.reserved_high = state.reserved_high.max(self.reserved());
        drop(state);
        Ok(Lease { buffer, size, pool: self.clone() })
    }

    /// Frees what no work uses, until the pool has at most `size` bytes.
    pub fn trim_to(&self, size: usize) {
        if let Some(allocator) = &self.allocator {
            allocator.trim(size.saturating_sub(allocator.usage().live));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.state.lock().used -= self.size;
        Pools::of(self.pool.device).may_have_surplus.store(true, Ordering::Relaxed);
    }
}

impl Pools {
    pub fn of(device: &Gpu) -> &'static Self {
        BY_DEVICE.of(device)
    }
    pub fn default_pool(device: &'static Gpu) -> Result<&'static Arc<Pool>> {
        Pools::of(device).default.get_or_try_init(|| Pool::create(device, &CUmemPoolProps::default()))
    }

    pub fn current(device: &'static Gpu) -> Result<Arc<Pool>> {
        let chosen = Pools::of(device).chosen.lock().upgrade();
        chosen.map_or_else(|| Self::default_pool(device).cloned(), Ok)
    }

    /// Brings each pool down to its threshold. HIP's free waits for the whole device, so a busy one puts that off.
    pub fn release_surplus(&self, device: &Gpu) {
        if self.may_have_surplus.load(Ordering::Relaxed) && context::is_idle(device) {
            self.may_have_surplus.store(false, Ordering::Relaxed);
            let pools: Vec<_> = self.all.lock().iter().filter_map(Weak::upgrade).collect();
            for pool in pools {
                let threshold = pool.state.lock().release_threshold;
                pool.trim_to(threshold as usize);
            }
        }
    }
}
