//! Memory. One index holds every range that the driver has handed out; all checks of addresses go through it.

mod device_memory;
mod host;
mod ipc;
mod managed;
mod own;
mod pointer;
pub mod pool;
mod recent;
mod virtual_memory;

use std::collections::BTreeMap;
use std::sync::Weak;
use std::sync::atomic::AtomicBool;

use parking_lot::RwLockWriteGuard;

pub use self::own::{Allocators, Listing, Private, Shared};
pub use self::recent::{RecentAllocations, is_plain_copy};
use crate::context::Context;
use crate::device::{self, Device};
use crate::graph::GraphMemory;
use crate::prelude::*;
use ffi::unique_id;

pub mod entries {
    pub use super::device_memory::*;
    pub use super::host::*;
    pub use super::ipc::*;
    pub use super::managed::*;
    pub use super::pointer::*;
    pub use super::pool::entries::*;
    pub use super::virtual_memory::*;
}

/// A range of exactly the size that the program asked for.
pub struct Allocation {
    pub address: u64,
    pub size: usize,
    pub device: &'static Device,
    pub backing: Backing,
    id: u64,
    /// The context whose end frees it.
    owner: Option<Arc<Context>>,
    /// `CU_POINTER_ATTRIBUTE_SYNC_MEMOPS`
    syncs_copies: AtomicBool,
}

/// Where an allocation came from, which decides how it may be freed.
pub enum Backing {
    Device(hip::Buffer),
    Pinned {
        _buffer: hip::Buffer,
        flags: u32,
    },
    /// Listed at its host address, and at its device address if that differs.
    Registered(Arc<host::Registered>),
    Managed {
        _buffer: hip::Buffer,
        hints: managed::Hints,
    },
    Pooled(pool::Lease),
    Graph(Weak<GraphMemory>),
    Mapped(virtual_memory::Mapped),
    Imported(ipc::Imported),
    /// A module's variables. A [`Listing`] keeps these two in the index.
    Variables,
    ManagedVariables(managed::Hints),
}

/// By address.
type Index = BTreeMap<u64, Arc<Allocation>>;

static INDEX: RwLock<Index> = RwLock::new(BTreeMap::new());

/// The index, for taking something out of it.
fn index_for_removal() -> RwLockWriteGuard<'static, Index> {
    let index = INDEX.write();
    recent::forget();
    index
}

/// The allocation that holds the address.
pub fn find(address: u64) -> Option<Arc<Allocation>> {
    peek(address, Arc::clone)
}

/// As [`find`], for the calls that call any other address an invalid value.
fn holding(address: u64) -> Result<Arc<Allocation>> {
    find(address).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

pub fn starting_at(address: u64) -> Result<Arc<Allocation>> {
    find(address).filter(|it| it.address == address).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// Runs `look`, which must be brief, on the allocation that holds the address, under the index's lock.
#[inline]
pub fn peek<R>(address: u64, look: impl FnOnce(&Arc<Allocation>) -> R) -> Option<R> {
    let index = INDEX.read();
    index.range(..=address).next_back().map(|(_, it)| it).filter(|it| address < it.end()).map(look)
}

/// The allocation in which a range starts, if the device can use all of the range.
/// Only mappings of virtual memory can continue each other.
#[inline]
pub fn find_range(address: u64, size: usize) -> Result<Arc<Allocation>> {
    let first = holding(address)?;
    first.check_range(address, size)?;
    Ok(first)
}

/// Whether any allocation has a byte in the range, and if so the last such.
fn overlapping(address: u64, size: usize) -> Option<Arc<Allocation>> {
    let index = INDEX.read();
    let last = index.range(..address.saturating_add(size as u64)).next_back();
    last.map(|(_, it)| it).filter(|it| it.end() > address).cloned()
}

/// Takes the allocation that starts at the address out of the index, if it is of the right kind.
fn take(address: u64, is_right: impl FnOnce(&Backing) -> bool) -> Result<Arc<Allocation>> {
    let mut index = index_for_removal();
    require(index.get(&address).is_some_and(|allocation| is_right(&allocation.backing)))?;
    index.remove(&address).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// The context's work is complete.
pub fn free_all_of(context: &Context) {
    let is_owned = |allocation: &Allocation| allocation.owner.as_ref().is_some_and(|it| it.id == context.id);
    // HIP's free waits for the device, so they are dropped after the lock.
    let _owned: Vec<_> = index_for_removal().extract_if(.., |_, allocation| is_owned(allocation)).collect();
}

/// The device that a location names, or `None` for the host.
pub fn device_at(location: CUmemLocation) -> Result<Option<&'static Device>> {
    match location.r#type {
        CU_MEM_LOCATION_TYPE_DEVICE => device::get(location.id).map(Some),
        CU_MEM_LOCATION_TYPE_HOST | CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => Ok(None),
        CU_MEM_LOCATION_TYPE_HOST_NUMA if location.id >= 0 => Ok(None),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

/// For the calls that take only a device, and call a bad one an invalid value.
pub fn device_only(location: CUmemLocation) -> Result<&'static Device> {
    device_at(location).ok().flatten().ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

impl Allocation {
    /// Lists memory that outlives contexts, and gives its address.
    fn list(device: &'static Device, address: u64, size: usize, backing: Backing) -> u64 {
        Self::insert(device, None, address, size, backing)
    }

    /// Lists memory that ends with the context, and gives its address.
    fn list_in(context: Arc<Context>, address: u64, size: usize, backing: Backing) -> u64 {
        Self::insert(context.device, Some(context), address, size, backing)
    }

    fn insert(
        device: &'static Device,
        owner: Option<Arc<Context>>,
        address: u64,
        size: usize,
        backing: Backing,
    ) -> u64 {
        let syncs_copies = AtomicBool::new(false);
        let allocation = Arc::new(Self { address, size, device, backing, id: unique_id(), owner, syncs_copies });
        let _replaced = INDEX.write().insert(address, allocation);
        address
    }

    pub fn end(&self) -> u64 {
        self.address + self.size as u64
    }

    /// `address` lies in this allocation.
    fn check_range(&self, address: u64, size: usize) -> Result {
        let end = address.checked_add(size as u64).ok_or(CUDA_ERROR_INVALID_VALUE)?;
        match self.backing {
            Backing::Mapped(_) => virtual_memory::check_accessible(address, end),
            _ => require(end <= self.end()),
        }
    }

    /// Whether the host can use the memory at the same address.
    pub fn is_host_visible(&self) -> bool {
        self.host_flags().is_some() || self.hints().is_some()
    }

    /// The flags of page-locked host memory.
    pub fn host_flags(&self) -> Option<u32> {
        match &self.backing {
            Backing::Pinned { flags, .. } => Some(*flags),
            Backing::Registered(registered) => Some(registered.flags),
            _ => None,
        }
    }

    /// The hints of managed memory.
    fn hints(&self) -> Option<&managed::Hints> {
        match &self.backing {
            Backing::Managed { hints, .. } | Backing::ManagedVariables(hints) => Some(hints),
            _ => None,
        }
    }

    /// Where the host finds an address of this allocation.
    pub fn on_host(&self, address: u64) -> Option<u64> {
        match &self.backing {
            Backing::Registered(registered) => Some(registered.host_address + (address - self.address)),
            _ => self.is_host_visible().then_some(address),
        }
    }

    /// Where kernels find an address of this allocation.
    fn on_device(&self, address: u64) -> u64 {
        match &self.backing {
            Backing::Registered(registered) => registered.hip.device_address() + (address - self.address),
            _ => address,
        }
    }
}
