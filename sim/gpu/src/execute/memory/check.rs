//! Checks the lanes' addresses in each of the three spaces, and then makes the access.
//!
//! A whole wave within one allocation passes with one vectorised test. Anything else, and all that
//! a check watches, is examined lane by lane.

use isa::meaning::memory::Action;
use isa::registers::{LANES, for_lanes, set_bits};

use super::transfer::transfer;
use super::{Addresses, Request, clear_loaded};
use crate::execute::{Executor, Result, WaveFault};
use crate::{Access, Allocation, FaultKind, MemoryAccess, MemoryKind, Operation, Space};

impl Executor<'_, '_> {
    /// Accesses `space` at `addresses`, which for LDS and scratch are offsets. As on hardware, lanes
    /// beyond the LDS read 0 and write nothing.
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        request: &Request,
        space: Space,
        addresses: &mut Addresses,
        lanes: u32,
    ) -> Result<()> {
        self.cpu.run(
            #[inline(always)]
            |_| self.check_and_transfer(request, space, addresses, lanes),
        )
    }

    #[inline(always)]
    fn check_and_transfer(
        &mut self,
        request: &Request,
        space: Space,
        addresses: &mut Addresses,
        mut lanes: u32,
    ) -> Result<()> {
        if lanes == 0 {
            return Ok(());
        }
        let first = lanes.trailing_zeros() as usize;
        let is_plain = !self.is_watched && request.operation() != Operation::Atomic;
        let size = request.size();
        match space {
            Space::Global => {
                let allocation = self.view.find(addresses[first]).filter(|found| permits(found, request.operation()));
                match allocation {
                    Some(found) if is_plain && all_within(addresses, lanes, size, found.base, found.mapped_size) => {
                        *addresses = for_lanes(|lane| found.host_address(addresses[lane]));
                    }
                    _ => lanes = self.examine_global(request, addresses, lanes)?,
                }
            }
            Space::Lds => {
                if !(is_plain && all_within(addresses, lanes, size, 0, self.common.lds.allocated_size())) {
                    lanes = self.examine_lanes(request, space, addresses, lanes)?;
                }
                let base = self.common.lds.base();
                *addresses = for_lanes(|lane| addresses[lane].wrapping_add(base));
            }
            Space::Scratch => {
                self.examine_lanes(request, space, addresses, lanes)?;
                self.access_scratch(request, addresses, lanes);
            }
        }
        if space != Space::Scratch {
            // SAFETY: each of `lanes` has been checked, and the pinned view keeps the allocations alive.
            unsafe { transfer(&mut self.wave.registers, request, space, addresses, lanes) };
        }
        if request.is_poll {
            self.wave.polls.record(request.pc, addresses[first], self.wave.registers.rows[request.loaded][first]);
        }
        Ok(())
    }

    /// A lane's bytes do not lie together, so the access is made on a copy of them.
    #[inline(never)]
    fn access_scratch(&mut self, request: &Request, offsets: &Addresses, lanes: u32) {
        let (mut staged, size) = ([0u128; LANES], request.size() as usize);
        let (first, scratch) = (request.half * LANES, &mut self.wave.scratch);
        for lane in set_bits(lanes).filter(|_| request.operation() != Operation::Write) {
            let mut bytes = [0; 16];
            scratch.copy(first + lane, offsets[lane] as u32, &mut bytes[..size], Operation::Read);
            staged[lane] = u128::from_le_bytes(bytes);
        }
        let base = staged.as_mut_ptr() as u64;
        let pointers = for_lanes(|lane| base + 16 * lane as u64);
        // SAFETY: each lane has 16 aligned bytes of `staged`, which no access exceeds.
        unsafe { transfer(&mut self.wave.registers, request, Space::Scratch, &pointers, lanes) };
        for lane in set_bits(lanes).filter(|_| request.operation() != Operation::Read) {
            scratch.copy(first + lane, offsets[lane] as u32, &mut staged[lane].to_le_bytes()[..size], Operation::Write);
        }
    }

    /// Turns global addresses into the host's. Returns the lanes whose access is still to be made.
    #[inline(never)]
    fn examine_global(&mut self, request: &Request, addresses: &mut Addresses, lanes: u32) -> Result<u32> {
        let (on_device, mut lost, mut cached) = (*addresses, 0, 0);
        for index in set_bits(lanes) {
            let (access, lane) = (request.access(Space::Global, on_device[index]), request.half * LANES + index);
            let fail = |kind| Box::new(WaveFault { kind, pc: request.pc, lane });
            let allocation = self.allocation_for(access).map_err(fail)?;
            check_alignment(access).map_err(fail)?;
            addresses[index] = allocation.host_address(access.address);
            if let Action::Atomic(atomic) = request.action
                && allocation.kind == MemoryKind::Host
                && !self.target.machine.host_atomics.include(atomic.class)
            {
                self.findings.report(
                    FaultKind::LostAtomic { access, instruction: request.name },
                    request.pc,
                    self.item(lane),
                );
                (0..request.size() as usize / 4)
                    .for_each(|word| self.wave.registers.rows[request.loaded + word][index] = 0);
                lost |= 1 << index;
            }
            if self.is_watched {
                self.sanitize_global(request, access, &allocation, lane);
                cached |= u32::from(self.is_cached(&allocation, access)) << index;
            }
        }
        Ok(lanes & !lost & !self.through_caches(request, &on_device, cached))
    }

    /// For LDS and scratch. Returns the lanes that may go ahead.
    #[inline(never)]
    fn examine_lanes(&mut self, request: &Request, space: Space, addresses: &Addresses, lanes: u32) -> Result<u32> {
        let (wanted, allocated) = match space {
            Space::Lds => (self.common.lds.size, self.common.lds.allocated_size()),
            _ => (self.wave.scratch.size, self.wave.scratch.allocated_size()),
        };
        let mut allowed = 0;
        for index in set_bits(lanes) {
            let (access, lane) = (request.access(space, addresses[index]), request.half * LANES + index);
            let fail = |kind| Box::new(WaveFault { kind, pc: request.pc, lane });
            let end = access.address.saturating_add(request.size());
            if end > allocated && space == Space::Scratch {
                return Err(fail(FaultKind::OutOfBounds { access, nearest: None }));
            }
            check_alignment(access).map_err(fail)?;
            self.sanitize_local(request, access, end <= wanted, lane);
            allowed |= u32::from(end <= allocated) << index;
        }
        if allowed != lanes {
            clear_loaded(&mut self.wave.registers, request);
        }
        Ok(allowed)
    }

    /// The allocation in which a global access starts. It may run on into one that adjoins it for the host too.
    pub(super) fn allocation_for(&mut self, access: MemoryAccess) -> std::result::Result<Allocation, FaultKind> {
        let mut find = |address| match self.view.find(address) {
            Some(&allocation) if permits(&allocation, access.operation) => Ok(allocation),
            Some(&allocation) => Err(FaultKind::ReadOnly { access, allocation }),
            None => Err(self.view.space.explain(access, self.view.device)),
        };
        let first = find(access.address)?;
        let mut end = first.base + first.mapped_size;
        while end - access.address < access.size.into() {
            let next = find(end)?;
            if next.backing != first.host_address(end) {
                return Err(FaultKind::OutOfBounds { access, nearest: Some(first) });
            }
            end += next.mapped_size;
        }
        Ok(first)
    }
}

/// Only an atomic faults when it is misaligned.
fn check_alignment(access: MemoryAccess) -> std::result::Result<(), FaultKind> {
    let is_fault = access.operation == Operation::Atomic && !access.address.is_multiple_of(access.size.into());
    if is_fault { Err(FaultKind::Misaligned { access }) } else { Ok(()) }
}

#[inline(always)]
pub fn permits(allocation: &Allocation, operation: Operation) -> bool {
    operation == Operation::Read || allocation.access == Access::ReadWrite
}

/// Whether each of `lanes` has `bytes` within the `size` bytes at `base`.
#[inline(always)]
fn all_within(addresses: &Addresses, lanes: u32, bytes: u64, base: u64, size: u64) -> bool {
    let Some(last) = size.checked_sub(bytes) else { return false };
    // Sizes are far below 2^63, so one of the two differences is negative just for an outsider.
    let outside = |address: u64| address.wrapping_sub(base) | (base + last).wrapping_sub(address);
    let mut signs = 0;
    if lanes == u32::MAX {
        for &address in addresses {
            signs |= outside(address);
        }
    } else {
        for (lane, &address) in addresses.iter().enumerate() {
            signs |= outside(address) & u64::from(lanes) << (63 - lane);
        }
    }
    signs >> 63 == 0
}
