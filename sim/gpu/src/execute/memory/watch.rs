//! What the sanitizer and the caches do with each lane's access, once it is known to be no fault.

use isa::meaning::memory::{Action, Part};
use isa::registers::{LANES, for_lanes, set_bits};

use super::transfer::transfer;
use super::{Addresses, Request};
use crate::caches::Caches;
use crate::execute::Executor;
use crate::sanitizer::Toucher;
use crate::{Allocation, FRESH_MEMORY, FaultKind, MemoryAccess, MemoryKind, Operation, Space};

impl Executor<'_, '_> {
    pub(super) fn sanitize_local(&mut self, request: &Request, access: MemoryAccess, is_within: bool, lane: usize) {
        let (pc, item) = (request.pc, self.item(lane));
        self.sanitize_alignment(pc, access, item);
        let Some(records) = &mut self.common.records else { return };
        if !is_within {
            self.findings.report(FaultKind::OutOfBounds { access, nearest: None }, pc, item);
        } else if access.space == Space::Lds {
            if request.needs_contents() && !records.lds.is_written(access) {
                self.findings.report(FaultKind::Uninitialized { access }, pc, item);
            }
            records.lds.access(access, Toucher::new(pc, self.wave.index, item), self.findings);
            if access.operation == Operation::Atomic || self.wave.has_priority {
                self.shadow.meet(&mut records.member);
            }
        }
    }

    pub(super) fn sanitize_global(
        &mut self,
        request: &Request,
        access: MemoryAccess,
        allocation: &Allocation,
        lane: usize,
    ) {
        if self.common.records.is_none() {
            return;
        }
        let (pc, item) = (request.pc, self.item(lane));
        self.sanitize_alignment(pc, access, item);
        if access.address - allocation.base + request.size() > allocation.size {
            return self.findings.report(FaultKind::OutOfBounds { access, nearest: Some(*allocation) }, pc, item);
        }
        let may_race = access.operation == Operation::Atomic || self.wave.has_priority;
        if request.needs_contents() && !self.wave.has_priority && self.is_fresh(allocation, access) {
            self.findings.report(FaultKind::Uninitialized { access }, pc, item);
        }

        let changes = self.changes_memory(request, allocation.host_address(access.address), lane);
        let Some(records) = &mut self.common.records else { return };
        if access.operation == Operation::Write && !may_race {
            records.attendance.store(self.wave.index, lane, item, pc, self.findings);
        }
        if !self.launch.dispatch.marks_racing_accesses {
            return;
        }
        if may_race {
            self.shadow.publish(&mut records.member);
        } else if let Some(race) = self.shadow.access(self.launch, &records.member, access, (pc, item), changes) {
            self.findings.report(race, pc, item);
        }
    }

    fn sanitize_alignment(&mut self, pc: u64, access: MemoryAccess, item: usize) {
        let required = self.launch.dispatch.alignment.required(access.space, access.size.into());
        if self.common.records.is_some() && !access.address.is_multiple_of(required) {
            self.findings.report(FaultKind::Misaligned { access }, pc, item);
        }
    }

    /// Whether all the words that a checked access touches still hold what fresh device memory does.
    pub(super) fn is_fresh(&self, allocation: &Allocation, access: MemoryAccess) -> bool {
        let start = allocation.host_address(access.address);
        // SAFETY: each word holds a byte of the access, so it is mapped, and the pinned view keeps it so.
        let holds_garbage = |word: u64| unsafe { ((4 * word) as *const u32).read_volatile() } == FRESH_MEMORY;
        allocation.kind == MemoryKind::Device
            && !self.launch.dispatch.is_copy
            && (start / 4..(start + u64::from(access.size)).div_ceil(4)).all(holds_garbage)
    }

    /// Whether a checked access is a store of other bytes than those at `pointer`.
    fn changes_memory(&self, request: &Request, pointer: u64, lane: usize) -> bool {
        let Action::Store(data) = request.action else { return false };
        (0..usize::from(data.bytes)).any(|byte| {
            let word = self.wave.registers.rows[request.data[0] + byte / 4][lane % LANES];
            let position = byte % 4 + if data.part == Part::High { 2 } else { 0 };
            // SAFETY: the byte is mapped, and the pinned view keeps it so.
            word.to_le_bytes()[position] != unsafe { (pointer as *const u8).add(byte).read_volatile() }
        })
    }

    pub(super) fn is_cached(&self, allocation: &Allocation, access: MemoryAccess) -> bool {
        self.common.caches.is_some()
            && matches!(allocation.kind, MemoryKind::Device | MemoryKind::CoarseHost)
            && Caches::can_hold(allocation, access.address, access.size.into())
    }

    /// Lets the caches serve `lanes`. Returns those whose access is then complete.
    pub(super) fn through_caches(&mut self, request: &Request, addresses: &Addresses, lanes: u32) -> u32 {
        let (unit, size) = (self.compute_unit(), request.size() as usize);
        let Some(caches) = self.common.caches.as_mut().filter(|_| lanes != 0) else { return 0 };
        let mut staged = [[0u8; 16]; LANES];
        for lane in set_bits(lanes) {
            match request.operation() {
                Operation::Read => {
                    caches.load(self.view, unit, request.scope, addresses[lane], &mut staged[lane][..size])
                }
                Operation::Atomic => caches.pass(self.view, unit, addresses[lane]),
                Operation::Write => {}
            }
        }
        if request.operation() == Operation::Atomic {
            return 0;
        }
        let first = staged.as_mut_ptr() as u64;
        // SAFETY: each lane has 16 bytes of `staged`, which no load or store exceeds.
        unsafe {
            transfer(
                &mut self.wave.registers,
                request,
                Space::Global,
                &for_lanes(|lane| first + 16 * lane as u64),
                lanes,
            )
        };
        for lane in set_bits(lanes).filter(|_| request.operation() == Operation::Write) {
            caches.store(self.view, unit, request.scope, addresses[lane], &staged[lane][..size]);
        }
        lanes
    }
}
