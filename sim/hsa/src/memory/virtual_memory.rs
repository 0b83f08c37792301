//! Address ranges and physical memory as separate things. Physical memory is a file, so it can be mapped many times.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use ffi::{Object, Table};
use gpu::{Access, MemoryKind};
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
    reservations: BTreeMap<u64, Mapping>,
    views: BTreeMap<u64, View>,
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
    /// `hsa_access_permission_t` by agent handle: bit 0 to read, bit 1 to write.
    permissions: BTreeMap<u64, u32>,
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
        let reservation = Mapping::reserve(hint, size, alignment.max(PAGE))?;
        let address = reservation.address();
        self.virtual_memory.state.lock().reservations.insert(address, reservation);
        Ok(address)
    }

    pub fn unreserve(&self, address: u64, size: u64) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        if state.reservation(&range)?.range() != range || state.views.range(range).next().is_some() {
            return Err(Status::INVALID_ARGUMENT);
        }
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
        state.reservation(&range)?.share(range, &physical.file, offset)?;
        state.views.insert(address, View { size, permissions: BTreeMap::new(), exposure: None, _physical: physical });
        Ok(())
    }

    pub fn unmap(&self, address: u64, size: u64) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        state.require_whole_views(&range)?;
        state.reservation(&range)?;
        state.views.extract_if(range.clone(), |_, _| true).for_each(drop);
        Ok(state.reservation(&range)?.release(range)?)
    }

    pub fn set_access(&self, address: u64, size: u64, grants: &[(Agent, u32)]) -> Result {
        let (range, mut state) = (pages(address, size)?, self.virtual_memory.state.lock());
        state.require_whole_views(&range)?;
        for (&start, view) in state.views.range_mut(range) {
            view.permissions.extend(grants.iter().map(|&(agent, permission)| (agent.handle(), permission)));
            // The devices share an address space, so each gets what any was granted.
            let access = match view.permissions.values().fold(0, |all, permission| all | permission) {
                0 => None,
                1 => Some(Access::Read),
                _ => Some(Access::ReadWrite),
            };
            if view.exposure.as_ref().map(|exposure| exposure.allocation.access) != access {
                view.exposure = None;
                // SAFETY: `unmap` drops the view before it releases the pages, and a reservation with views stays.
                let expose = |access| unsafe { self.expose(start, view.size, MemoryKind::Device, access) };
                view.exposure = access.map(expose).transpose()?;
            }
        }
        Ok(())
    }

    pub fn access(&self, address: u64, agent: Agent) -> Result<u32> {
        let state = self.virtual_memory.state.lock();
        let found = state.views.range(..=address).next_back().filter(|(start, view)| address - *start < view.size);
        let (_, view) = found.ok_or(Status::INVALID_ALLOCATION)?;
        Ok(view.permissions.get(&agent.handle()).copied().unwrap_or(0))
    }
}

impl State {
    fn reservation(&self, range: &Range<u64>) -> Result<&Mapping> {
        let before = self.reservations.range(..=range.start).next_back().map(|(_, reservation)| reservation);
        before.filter(|reservation| range.end <= reservation.range().end).ok_or(Status::INVALID_ARGUMENT)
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
