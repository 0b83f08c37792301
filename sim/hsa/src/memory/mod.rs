//! All memory that kernels can reach.
//!
//! As on a card without a large BAR, the host cannot touch device memory. Its addresses are reserved and inaccessible, and
//! its bytes lie elsewhere, in its backing.
//!
//! This file has the allocations from pools; its children have pinned memory, virtual memory and sharing.

mod cells;
mod ipc;
mod mapping;
mod pins;
mod shared;
mod virtual_memory;

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu::{Access, AddressSpace, Allocation, MemoryKind, Rights};
use parking_lot::{Mutex, RwLock};

pub use self::ipc::IpcHandle;
pub use self::mapping::Mapping;
pub use self::shared::Setting;
use crate::ids::{Agent, Pool, PoolKind};
use crate::status::{Result, Status};

pub const PAGE: u64 = 4096;
/// ROCr carves allocations out of huge pages, so a kernel that goes a little too far does not fault. Up to this many bytes
/// of such a page follow an allocation here.
const SLACK: u64 = 64 << 10;
/// A card pins host memory, so its first use costs no page fault. Larger blocks get their pages late, to spare the host.
const LARGEST_RESIDENT: u64 = 8 << 20;
/// How many freed allocations keep their addresses under the sanitizer, so that a late access is seen.
const QUARANTINE: usize = 4096;

pub struct Memory {
    space: Arc<AddressSpace>,
    device_capacity: u64,
    /// Bytes taken of each device's memory.
    used: Vec<Arc<AtomicU64>>,
    buffers: Mutex<BTreeMap<u64, Buffer>>,
    quarantine: Option<Mutex<VecDeque<Mapping>>>,
    /// Shared by whatever reads or writes device memory, and held alone to move a buffer's pages.
    activity: RwLock<()>,
    pins: Mutex<pins::Pins>,
    advice: Mutex<Vec<shared::Advice>>,
    cells: cells::Cells,
    virtual_memory: virtual_memory::VirtualMemory,
}

/// Memory that kernels see for as long as it lives.
pub struct Block {
    _exposure: Exposure,
    backing: Mapping,
    /// The addresses of device memory.
    addresses: Option<Mapping>,
}

/// An entry in the address space, removed on drop. Declare it before the mapping that backs it.
pub struct Exposure {
    allocation: Allocation,
    space: Arc<AddressSpace>,
}

/// An allocation that HIP owns.
struct Buffer {
    block: Block,
    size: u64,
    pool: Pool,
    /// `None` for another process's memory.
    charge: Option<Charge>,
    /// Its pages, once they are shared with other processes.
    file: Option<File>,
}

/// A part of a device's capacity, returned on drop.
struct Charge {
    /// The device's count. The host keeps none.
    used: Option<Arc<AtomicU64>>,
    bytes: u64,
}

/// What `hsa_amd_pointer_info` tells.
pub struct PointerInfo {
    pub origin: Origin,
    pub base: u64,
    pub size: u64,
    pub pool: Pool,
}

/// `hsa_amd_pointer_type_t`
#[derive(Clone, Copy)]
pub enum Origin {
    Pool = 1,
    Pinned = 2,
    OtherProcess = 4,
}

impl Memory {
    pub fn new(space: Arc<AddressSpace>, device_count: usize, device_capacity: u64, sanitize: bool) -> Memory {
        Memory {
            space,
            device_capacity,
            used: (0..device_count).map(|_| Arc::default()).collect(),
            buffers: Mutex::default(),
            quarantine: sanitize.then(Mutex::default),
            activity: RwLock::default(),
            pins: Mutex::default(),
            advice: Mutex::default(),
            cells: cells::Cells::default(),
            virtual_memory: virtual_memory::VirtualMemory::default(),
        }
    }

    pub fn device_count(&self) -> usize {
        self.used.len()
    }

    pub fn capacity(&self, agent: Agent) -> u64 {
        match agent {
            // SAFETY: `sysconf` takes a plain number.
            Agent::Cpu => (unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }) as u64 * PAGE,
            Agent::Gpu(_) => self.device_capacity,
        }
    }

    pub fn available(&self, device: usize) -> u64 {
        self.device_capacity - self.used[device].load(Ordering::Relaxed)
    }

    pub fn allocate(&self, pool: Pool, size: u64) -> Result<u64> {
        if size == 0 {
            return Err(Status::INVALID_ARGUMENT);
        }
        let charge = self.charge(pool.owner, size)?;
        let block = match pool.owner {
            Agent::Cpu => self.block(size, host_kind(pool))?,
            Agent::Gpu(_) => {
                let mapped_size = size.next_multiple_of(mapping::HUGE_PAGE).min(charge.bytes + SLACK);
                let backing = Mapping::backing(mapped_size)?;
                backing.fill_with_garbage(charge.bytes)?;
                self.device_block(size, backing, Rights::of(pool.owner.bit()))?
            }
        };
        Ok(self.keep(Buffer { block, size, pool, charge: Some(charge), file: None }))
    }

    pub fn free(&self, address: u64) -> Result {
        let Block { _exposure: exposure, backing, addresses } =
            self.buffers.lock().remove(&address).ok_or(Status::INVALID_ALLOCATION)?.block;
        drop(exposure);
        if let Some(quarantine) = &self.quarantine {
            let mapping = addresses.unwrap_or(backing);
            mapping.release(mapping.range())?;
            let mut quarantine = quarantine.lock();
            quarantine.truncate(QUARANTINE - 1);
            quarantine.push_front(mapping);
        }
        Ok(())
    }

    /// Zeroed memory for the runtime's own use.
    pub fn block(&self, size: u64, kind: MemoryKind) -> Result<Block> {
        let backing = Mapping::new(size)?;
        if size <= LARGEST_RESIDENT {
            mapping::probe(&backing.range());
        }
        // SAFETY: the block drops the exposure before the mapping.
        let exposure = unsafe { self.expose(host_allocation(backing.address(), size, kind, Access::ReadWrite)) }?;
        Ok(Block { _exposure: exposure, backing, addresses: None })
    }

    /// Lets these GPUs use a device's allocation besides its owner, and no others.
    pub fn allow_access(&self, address: u64, agents: &[Agent]) {
        if let Some(PointerInfo { base, pool: Pool { owner: owner @ Agent::Gpu(_), .. }, .. }) =
            self.pointer_info(address)
        {
            self.space.set_rights(base, Rights::of(agents.iter().fold(owner.bit(), |all, agent| all | agent.bit())));
        }
    }

    /// Shows kernels an allocation.
    ///
    /// # Safety
    /// The pages of its backing stay mapped for as long as the result lives.
    pub unsafe fn expose(&self, allocation: Allocation) -> Result<Exposure> {
        self.forget_pins_in(allocation.base..allocation.base + allocation.mapped_size);
        // SAFETY: the caller's contract; the exposure removes the entry.
        unsafe { self.space.insert(allocation) }.map_err(|_| Status::INVALID_ALLOCATION)?;
        Ok(Exposure { allocation, space: self.space.clone() })
    }

    pub fn pointer_info(&self, address: u64) -> Option<PointerInfo> {
        let buffers = self.buffers.lock();
        match buffers.range(..=address).next_back().filter(|(base, buffer)| address - *base < buffer.size) {
            Some((&base, &Buffer { size, pool, ref charge, .. })) => {
                let origin = if charge.is_some() { Origin::Pool } else { Origin::OtherProcess };
                Some(PointerInfo { origin, base, size, pool })
            }
            None => self.pins.lock().find(address),
        }
    }

    /// Runs something that reads or writes device memory.
    pub fn while_in_use<T>(&self, work: impl FnOnce() -> T) -> T {
        let _shared = self.activity.read_recursive();
        work()
    }

    /// Copies as a DMA engine does. The error is the first address that it could not reach.
    pub fn copy(&self, to: u64, from: u64, size: u64) -> std::result::Result<(), u64> {
        // ROCr loads a code object into writable memory, and HIP sets its `__constant__` variables so.
        let is_in_code_object = self.space.find(to).is_some_and(|found| found.kind == MemoryKind::CodeObject);
        let may_write = |access| access == Access::ReadWrite || is_in_code_object && access == Access::Read;
        let mut done = 0;
        while done < size {
            let (source, readable) = self.locate(from.wrapping_add(done), |_| true)?;
            let (target, writable) = self.locate(to.wrapping_add(done), may_write)?;
            let count = (size - done).min(readable).min(writable);
            // SAFETY: both ranges lie in live allocations, and HIP frees none while a copy uses it.
            self.while_in_use(|| unsafe { std::ptr::copy(source as *const u8, target as *mut u8, count as usize) });
            done += count;
        }
        Ok(())
    }

    /// Where the host has an address of the GPUs', and how many bytes follow there. The error is that address.
    pub fn locate(&self, address: u64, allows: impl Fn(Access) -> bool) -> std::result::Result<(u64, u64), u64> {
        let found = self.space.find(address).ok_or(address)?;
        let Rights { readers, writers } = found.rights;
        if readers == 0 || !allows(if writers == 0 { Access::Read } else { found.access }) {
            return Err(address);
        }
        Ok((found.host_address(address), found.base + found.mapped_size - address))
    }

    fn device_block(&self, size: u64, backing: Mapping, rights: Rights) -> Result<Block> {
        let mapped_size = backing.range().end - backing.address();
        let addresses = Mapping::inaccessible(mapped_size)?;
        let (base, kind, access) = (addresses.address(), MemoryKind::Device, Access::ReadWrite);
        // SAFETY: the block drops the exposure before the backing.
        let exposure = unsafe {
            self.expose(Allocation { base, backing: backing.address(), size, mapped_size, kind, access, rights })
        }?;
        Ok(Block { _exposure: exposure, backing, addresses: Some(addresses) })
    }

    fn keep(&self, buffer: Buffer) -> u64 {
        let address = buffer.block.address();
        self.buffers.lock().insert(address, buffer);
        address
    }

    fn charge(&self, agent: Agent, size: u64) -> Result<Charge> {
        let capacity = self.capacity(agent);
        let bytes =
            size.checked_next_multiple_of(PAGE).filter(|&bytes| bytes <= capacity).ok_or(Status::OUT_OF_RESOURCES)?;
        let Agent::Gpu(device) = agent else {
            return Ok(Charge { used: None, bytes });
        };
        let add = |used: u64| used.checked_add(bytes).filter(|&total| total <= capacity);
        self.used[device]
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, add)
            .map_err(|_| Status::OUT_OF_RESOURCES)?;
        Ok(Charge { used: Some(self.used[device].clone()), bytes })
    }
}

/// Memory that the host has at the same address. As on hardware, kernels can touch the rest of its last page.
pub fn host_allocation(base: u64, size: u64, kind: MemoryKind, access: Access) -> Allocation {
    Allocation {
        base,
        backing: base,
        size,
        mapped_size: size.next_multiple_of(PAGE),
        kind,
        access,
        rights: Rights::ALL,
    }
}

fn host_kind(pool: Pool) -> MemoryKind {
    if pool.kind == PoolKind::Coarse { MemoryKind::CoarseHost } else { MemoryKind::Host }
}

impl Block {
    pub fn address(&self) -> u64 {
        self.addresses.as_ref().unwrap_or(&self.backing).address()
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        self.space.remove(self.allocation.base);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(used) = &self.used {
            used.fetch_sub(self.bytes, Ordering::Relaxed);
        }
    }
}
