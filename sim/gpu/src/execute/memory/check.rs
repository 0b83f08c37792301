//! Checks the lanes' addresses in each of the three spaces, and then makes the access.
//!
//! A whole wave within one allocation passes with one vectorised test. Anything else, and all that
//! the sanitizer watches, is examined lane by lane.

use isa::registers::{LANES, for_lanes, set_bits};

use super::transfer::transfer;
use super::{Addresses, Request, clear_loaded};
use crate::execute::{Executor, Result, WaveFault};
use crate::sanitizer::Toucher;
use crate::{Access, Allocation, FaultKind, MemoryAccess, Operation, Space};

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
        let is_plain = self.findings.is_none() && request.operation() != Operation::Atomic;
        let size = request.size();
        match space {
            Space::Global => {
                let allocation = self.view.find(addresses[first]).filter(|found| permits(found, request.operation()));
                let (base, limit) = allocation.map_or((0, 0), |found| (found.base, found.mapped_size));
                if !(is_plain && all_within(addresses, lanes, size, base, limit)) {
                    self.examine_lanes(request, space, addresses, lanes)?;
                }
            }
            Space::Lds => {
                if !(is_plain && all_within(addresses, lanes, size, 0, self.lds.allocated_size())) {
                    lanes = self.examine_lanes(request, space, addresses, lanes)?;
                }
                let base = self.lds.base();
                *addresses = for_lanes(|lane| addresses[lane].wrapping_add(base));
            }
            Space::Scratch => {
                let stride = self.wave.scratch.allocated_size();
                if !(is_plain && all_within(addresses, lanes, size, 0, stride)) {
                    self.examine_lanes(request, space, addresses, lanes)?;
                }
                let used = |lane: usize| if lanes & (1 << lane) != 0 { addresses[lane] as u32 } else { 0 };
                let base = self.wave.scratch.base(u64::from((0..LANES).map(used).fold(0, u32::max)) + size);
                for (lane, address) in ((request.half * LANES) as u64..).zip(addresses.iter_mut()) {
                    *address = address.wrapping_add(base + lane * stride);
                }
            }
        }
        // SAFETY: each of `lanes` has been checked, and the pinned view keeps the allocations alive.
        unsafe { transfer(&mut self.wave.registers, request, space, addresses, lanes) };
        if request.is_poll {
            self.wave.polls.record(request.pc, addresses[first], self.wave.registers.rows[request.loaded][first]);
        }
        Ok(())
    }

    /// Returns the lanes that may go ahead.
    #[inline(never)]
    fn examine_lanes(&mut self, request: &Request, space: Space, addresses: &Addresses, lanes: u32) -> Result<u32> {
        let mut allowed = 0;
        for index in set_bits(lanes) {
            let (access, lane) = (request.access(space, addresses[index]), request.half * LANES + index);
            allowed |= u32::from(self.examine(request, access, lane)?) << index;
        }
        if allowed != lanes {
            clear_loaded(&mut self.wave.registers, request);
        }
        Ok(allowed)
    }

    /// Whether one lane's access may go ahead.
    fn examine(&mut self, request: &Request, access: MemoryAccess, lane: usize) -> Result<bool> {
        let MemoryAccess { space, operation, address, .. } = access;
        let (pc, size) = (request.pc, request.size());
        let fail = |kind| Box::new(WaveFault { kind, pc, lane });
        let nearest = if space == Space::Global { Some(self.allocation_for(access).map_err(fail)?) } else { None };
        let (base, wanted, allocated) = match nearest {
            Some(allocation) => (allocation.base, allocation.size, u64::MAX),
            None if space == Space::Lds => (0, self.lds.size, self.lds.allocated_size()),
            None => (0, self.wave.scratch.size, self.wave.scratch.allocated_size()),
        };
        let end = (address - base).saturating_add(size);
        if end > allocated && space == Space::Scratch {
            return Err(fail(FaultKind::OutOfBounds { access, nearest }));
        }
        if operation == Operation::Atomic && !address.is_multiple_of(size) {
            return Err(fail(FaultKind::Misaligned { access }));
        }

        if let Some(findings) = self.findings.as_deref_mut() {
            let item = self.wave.index * self.wave.registers.size.lanes() + lane;
            if !address.is_multiple_of(findings.alignment.required(space, size)) {
                findings.report(FaultKind::Misaligned { access }, pc, item);
            }
            if end > wanted {
                findings.report(FaultKind::OutOfBounds { access, nearest }, pc, item);
            } else if let Some(shadow) = self.lds.shadow.as_mut().filter(|_| space == Space::Lds) {
                if request.needs_contents() && !shadow.is_written(access) {
                    findings.report(FaultKind::Uninitialized { access }, pc, item);
                }
                shadow.access(access, Toucher::new(pc, self.wave.index, item), findings);
            }
        }
        Ok(end <= allocated)
    }

    /// The allocation in which a global access starts. It may run on into an adjacent one.
    pub(super) fn allocation_for(&mut self, access: MemoryAccess) -> std::result::Result<Allocation, FaultKind> {
        let mut find = |address| match self.view.find(address) {
            Some(&allocation) if permits(&allocation, access.operation) => Ok(allocation),
            Some(&allocation) => Err(FaultKind::ReadOnly { access, allocation }),
            None => Err(self.view.space.explain(access)),
        };
        let first = find(access.address)?;
        let mut end = first.base + first.mapped_size;
        while end - access.address < access.size.into() {
            end += find(end)?.mapped_size;
        }
        Ok(first)
    }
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
