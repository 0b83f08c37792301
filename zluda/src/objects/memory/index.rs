//! The index of all allocations by address.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use config::settings;
use ffi::unique_id;
use parking_lot::RwLockWriteGuard;

use super::allocation::{Allocation, Backing};
use crate::context::Context;
use crate::gpu::{Gpu, note_remote_memory};
use crate::prelude::*;

/// By address.
type Index = BTreeMap<u64, Arc<Allocation>>;

static INDEX: RwLock<Index> = RwLock::new(BTreeMap::new());

/// Grows whenever something leaves the index, which ends all that the threads remember of it.
pub static EPOCH: AtomicU64 = AtomicU64::new(1);

/// Lets the program use a range that something else owns, until this is dropped.
pub struct Listing(u64);

impl Listing {
    pub fn new(device: &'static Gpu, address: u64, size: usize, backing: Backing) -> Self {
        Self(list(device, address, size, backing))
    }

    pub fn in_context(context: Arc<Context>, address: u64, size: usize, backing: Backing) -> Self {
        Self(list_in(context, address, size, backing))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        let _removed = index_for_removal().remove(&self.0);
    }
}

static IS_ANY_SHARED: AtomicBool = AtomicBool::new(false);

/// Notes that kernels can reach memory that a file or another process may share, and that so outlasts this process.
pub fn note_shared() {
    IS_ANY_SHARED.store(true, Ordering::Relaxed);
}

pub fn is_any_shared() -> bool {
    IS_ANY_SHARED.load(Ordering::Relaxed)
}

/// Lists memory that outlives contexts, and gives its address.
pub fn list(device: &'static Gpu, address: u64, size: usize, backing: Backing) -> u64 {
    insert(device, None, address, size, backing)
}

/// Lists memory that ends with the context, and gives its address.
pub fn list_in(context: Arc<Context>, address: u64, size: usize, backing: Backing) -> u64 {
    context.free_memory.get_or_init(|| free_all_of);
    insert(context.device, Some(context), address, size, backing)
}

fn insert(device: &'static Gpu, owner: Option<Arc<Context>>, address: u64, size: usize, backing: Backing) -> u64 {
    let syncs_copies = AtomicBool::new(false);
    let allocation = Arc::new(Allocation { address, size, device, backing, id: unique_id(), owner, syncs_copies });
    if allocation.is_host_visible() {
        note_remote_memory();
    }
    let _replaced = INDEX.write().insert(address, allocation);
    address
}

/// The index, for taking something out of it.
pub fn index_for_removal() -> RwLockWriteGuard<'static, Index> {
    let index = INDEX.write();
    EPOCH.fetch_add(1, Ordering::Relaxed);
    index
}

/// The allocation that holds the address.
pub fn find(address: u64) -> Option<Arc<Allocation>> {
    peek(address, Arc::clone)
}

/// As [`find`], for the calls that call any other address an invalid value.
pub fn holding(address: u64) -> Result<Arc<Allocation>> {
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
    let end = address.checked_add(size as u64).ok_or(CUDA_ERROR_INVALID_VALUE)?;
    match first.backing {
        Backing::Mapped(_) => check_accessible(address, end)?,
        _ => require(end <= first.end())?,
    }
    Ok(first)
}

/// Whether any allocation has a byte in the range, and if so the last such.
pub fn overlapping(address: u64, size: usize) -> Option<Arc<Allocation>> {
    let index = INDEX.read();
    let last = index.range(..address.saturating_add(size as u64)).next_back();
    last.map(|(_, it)| it).filter(|it| it.end() > address).cloned()
}

/// Takes the allocation that starts at the address out of the index, if it is of the right kind.
pub fn take(address: u64, is_right: impl FnOnce(&Backing) -> bool) -> Result<Arc<Allocation>> {
    let mut index = index_for_removal();
    require(index.get(&address).is_some_and(|allocation| is_right(&allocation.backing)))?;
    index.remove(&address).ok_or(CUDA_ERROR_INVALID_VALUE.into())
}

/// The context's work is complete.
fn free_all_of(context: &Context) {
    let is_owned = |allocation: &Allocation| allocation.owner.as_ref().is_some_and(|it| it.id == context.id);
    report_leaks(is_owned);
    // HIP's free waits for the device, so they are dropped after the lock.
    let _owned: Vec<_> = index_for_removal().extract_if(.., |_, allocation| is_owned(allocation)).collect();
}

/// Under the sanitizer, warns of what the program has not freed among the allocations whose time is over.
pub fn report_leaks(is_over: impl Fn(&Allocation) -> bool) {
    const SHOWN: usize = 5;
    if !settings::SANITIZE.get() {
        return;
    }
    let mut leaks: Vec<_> = INDEX.read().values().filter(|it| it.must_be_freed() && is_over(it)).cloned().collect();
    leaks.sort_by_key(|leak| leak.id);
    let bytes: usize = leaks.iter().map(|leak| leak.size).sum();
    let oldest: Vec<_> =
        leaks.iter().take(SHOWN).map(|leak| format!("{} bytes at {:#x}", leak.size, leak.address)).collect();
    if !leaks.is_empty() {
        log::warn!("{bytes} bytes in {} allocations were never freed; the oldest: {}", leaks.len(), oldest.join(", "));
    }
}

/// The mappings that cover the range without a gap.
pub fn covering(mut address: u64, end: u64) -> Result<Vec<Arc<Allocation>>> {
    let mut mappings = Vec::new();
    while address < end {
        let allocation = holding(address)?;
        allocation.mapped()?;
        address = allocation.end();
        mappings.push(allocation);
    }
    Ok(mappings)
}

fn check_accessible(address: u64, end: u64) -> Result {
    covering(address, end)?.iter().try_for_each(|allocation| {
        require(allocation.mapped()?.access.lock().values().any(|&flags| flags != CU_MEM_ACCESS_FLAGS_PROT_NONE))
    })
}
