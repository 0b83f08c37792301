//! Address ranges and physical memory as separate things. Physical memory is a file, so it can be mapped many times.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use ffi::{Object, Table};
use gpu::{Access, Allocation, MemoryKind, Rights};
use parking_lot::Mutex;

use super::{Charge, Exposure, Mapping, Memory, PAGE, mapping};
use crate::ids::{Agent, Pool};
use crate::status::{Result, Status};

#[derive(Default)]
pub struct VirtualMemory {
    physical: Table<Physical>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    reservations: BTreeMap<u64, Reservation>,
    views: BTreeMap<u64, View>,
}

/// Physical memory is mapped into the backing, so that only kernels and copies reach it.
struct Reservation {
    addresses: Mapping,
    backing: Mapping,
}

struct Physical {
    handle: u64,
    file: File,
    size: u64,
    _charge: Option<Charge>,
}

/// Physical memory, mapped into a part of a reservation.
struct View {
    size: u64,
    backing: u64,
    /// `hsa_access_permission_t` by agent: bit 0 to read, bit 1 to write.
    permissions: BTreeMap<Agent, u32>,
    exposure: Option<Exposure>,
    _physical: Arc<Physical>,
}

impl Object for Physical {
    type Handle = u64;
    type Error = Status;

    fn unknown() -> Status {
        Status::INVALID_ALLOCATION
    }
}

impl Memory {
    pub fn reserve(&self, hint: u64, size: u64, alignment: u64) -> Result<u64> {
        pages(0, size)?;
        let addresses = Mapping::reserve(hint, size, alignment.max(PAGE))?;
        let (address, backing) = (addresses.address(), Mapping::reserve(0, size, PAGE)?);
        let reservation = Reservation { addresses, backing };
        self.virtual_memory.state.lock().reservations.insert(address, reservation);
        Ok(address)
    }

    /// Makes a reservation ordinary memory of the host, which HIP 7 then uses as managed memory.
    pub fn commit(&self, address: u64, size: u64) -> Result {
        let range = pages(address, size)?;
        Ok(self.virtual_memory.state.lock().reservation(&range)?.addresses.commit(range)?)
    }

    pub fn unreserve(&self, address: u64, size: u64) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        if state.reservation(&range)?.addresses.range() != range || state.views.range(range.clone()).next().is_some() {
            return Err(Status::INVALID_ARGUMENT);
        }
        self.forget_pins_in(range);
        state.reservations.remove(&address);
        Ok(())
    }

    pub fn create_physical(&'static self, pool: Pool, size: u64) -> Result<u64> {
        pages(0, size)?;
        let charge = self.charge(pool.owner, size)?;
        let file = mapping::garbage_file(size)?;
        Ok(self.virtual_memory.physical.insert(|handle| Physical { handle, file, size, _charge: Some(charge) })?.handle)
    }

    /// The memory lasts until it is also unmapped everywhere.
    pub fn release_physical(&self, handle: u64) -> Result {
        self.virtual_memory.physical.remove(handle)
    }

    pub fn export_physical(&self, handle: u64) -> Result<File> {
        Ok(self.virtual_memory.physical.get(handle)?.file.try_clone()?)
    }

    pub fn import_physical(&'static self, file: File) -> Result<u64> {
        let size = file.metadata()?.len();
        pages(0, size)?;
        Ok(self.virtual_memory.physical.insert(|handle| Physical { handle, file, size, _charge: None })?.handle)
    }

    /// No agent has access until [`Memory::set_access`].
    pub fn map(&self, address: u64, size: u64, offset: u64, handle: u64) -> Result {
        let (range, physical) = (pages(address, size)?, self.virtual_memory.physical.get(handle)?);
        let mut state = self.virtual_memory.state.lock();
        let is_taken =
            state.views.range(..range.end).next_back().is_some_and(|(start, view)| start + view.size > address);
        if is_taken || pages(offset, size)?.end > physical.size {
            return Err(Status::INVALID_ARGUMENT);
        }
        let reservation = state.reservation(&range)?;
        let backing = reservation.backing_of(&range);
        reservation.backing.share(backing.clone(), &physical.file, offset)?;
        state.views.insert(
            address,
            View { size, backing: backing.start, permissions: BTreeMap::new(), exposure: None, _physical: physical },
        );
        Ok(())
    }

    pub fn unmap(&self, address: u64, size: u64) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        state.require_whole_views(&range)?;
        state.reservation(&range)?;
        state.views.extract_if(range.clone(), |_, _| true).for_each(drop);
        let reservation = state.reservation(&range)?;
        Ok(reservation.backing.release(reservation.backing_of(&range))?)
    }

    pub fn set_access(&self, address: u64, size: u64, grants: &[(Agent, u32)]) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        state.require_whole_views(&range)?;
        for (&start, view) in state.views.range_mut(range) {
            view.permissions.extend(grants.iter().copied());
            let with = |bits: u32| {
                view.permissions.iter().filter(|(_, granted)| *granted & bits != 0).map(|(agent, _)| agent.bit()).sum()
            };
            let rights = Rights { readers: with(0b11), writers: with(0b10) };
            if view.exposure.is_some() {
                self.space.set_rights(start, rights);
                continue;
            }
            let (size, backing, kind, access) = (view.size, view.backing, MemoryKind::Device, Access::ReadWrite);
            // SAFETY: `unmap` drops the view before it releases the pages, and a reservation with views stays.
            view.exposure = Some(unsafe {
                self.expose(Allocation { base: start, backing, size, mapped_size: size, kind, access, rights })
            }?);
        }
        Ok(())
    }

    pub fn access(&self, address: u64, agent: Agent) -> Result<u32> {
        let state = self.virtual_memory.state.lock();
        let found = state.views.range(..=address).next_back().filter(|(start, view)| address - *start < view.size);
        let (_, view) = found.ok_or(Status::INVALID_ALLOCATION)?;
        Ok(view.permissions.get(&agent).copied().unwrap_or(0))
    }
}

impl Reservation {
    fn backing_of(&self, range: &Range<u64>) -> Range<u64> {
        let start = range.start - self.addresses.address() + self.backing.address();
        start..start + (range.end - range.start)
    }
}

impl State {
    fn reservation(&self, range: &Range<u64>) -> Result<&Reservation> {
        let before = self.reservations.range(..=range.start).next_back().map(|(_, reservation)| reservation);
        before.filter(|reservation| range.end <= reservation.addresses.range().end).ok_or(Status::INVALID_ARGUMENT)
    }

    fn require_whole_views(&self, range: &Range<u64>) -> Result {
        let follow = |next, (&start, view): (&u64, &View)| (start == next).then_some(start + view.size);
        let end = self.views.range(range.clone()).try_fold(range.start, follow);
        if end == Some(range.end) { Ok(()) } else { Err(Status::INVALID_ALLOCATION) }
    }
}

/// A range of one or more whole pages.
fn pages(address: u64, size: u64) -> Result<Range<u64>> {
    let is_whole = size > 0 && (address | size).is_multiple_of(PAGE);
    Ok(address..address.checked_add(size).filter(|_| is_whole).ok_or(Status::INVALID_ARGUMENT)?)
}
