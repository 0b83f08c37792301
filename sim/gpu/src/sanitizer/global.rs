//! The sanitizer's record of what one dispatch has done to global memory, from which it tells races.
//!
//! Two accesses by different waves race if one writes and nothing lies between them that could order them. Within a
//! workgroup, a barrier or an atomic on the LDS could. Between any two waves, it takes an atomic or a marked access to
//! global memory by each one's workgroup. Which words those are on is not followed, so a race can be missed, and none is
//! made up. Two stores of the same value do not race.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use crate::launch::Launch;
use crate::{FaultKind, MemoryAccess, Operation};

const PAGE: u64 = 4096;
/// The record of a page takes twelve times its size. Pages beyond 128 MiB are not watched.
const MAX_PAGES: usize = 32 << 10;

#[derive(Default)]
pub struct GlobalShadow {
    /// Counts what could order accesses.
    time: AtomicU32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    pages: HashMap<u64, Box<[History]>>,
    /// When each workgroup last synchronised through global memory.
    published: HashMap<u32, u32>,
}

/// A workgroup's part in the record.
pub struct Member {
    /// Its position in the grid.
    workgroup: u32,
    /// When it last synchronised its own waves, and when it last did so with others.
    met: u32,
    published: u32,
}

#[derive(Clone, Copy, Default)]
struct History {
    writer: Toucher,
    reader: Toucher,
}

#[derive(Clone, Copy, Default)]
struct Toucher {
    pc: u64,
    workgroup: u32,
    time: u32,
    item: u16,
    /// The bytes of the word that it touched. None stands for nobody.
    bytes: u8,
}

impl Member {
    pub fn new(workgroup: u64) -> Self {
        Self { workgroup: workgroup as u32, met: 0, published: 0 }
    }
}

impl GlobalShadow {
    /// Orders the waves of one workgroup.
    pub fn meet(&self, member: &mut Member) {
        member.met = self.time.fetch_add(1, Ordering::SeqCst).saturating_add(1);
    }

    /// Orders a workgroup with all others that do the same.
    pub fn publish(&self, member: &mut Member) {
        self.meet(member);
        member.published = member.met;
        self.state.lock().published.insert(member.workgroup, member.met);
    }

    /// Records a plain access, and gives the race that it is part of. `changes` says whether a store alters memory.
    pub fn access(
        &self,
        launch: &Launch,
        member: &Member,
        access: MemoryAccess,
        (pc, item): (u64, usize),
        changes: bool,
    ) -> Option<FaultKind> {
        let State { pages, published } = &mut *self.state.lock();
        let wave_of = |item: u16| usize::from(item) / launch.kernel.wave_size.lanes();
        let own = Toucher {
            pc,
            workgroup: member.workgroup,
            time: self.time.load(Ordering::SeqCst),
            item: item as u16,
            bytes: 0,
        };
        let is_unordered = |other: &Toucher| match other.workgroup == own.workgroup {
            true => wave_of(other.item) != wave_of(own.item) && member.met <= other.time,
            false => {
                member.published <= other.time || published.get(&other.workgroup).is_none_or(|&time| time <= other.time)
            }
        };

        let (start, end) = (access.address, access.address + u64::from(access.size));
        let mut rival = None;
        for word in start / 4..end.div_ceil(4) {
            let page = 4 * word / PAGE;
            if pages.len() == MAX_PAGES && !pages.contains_key(&page) {
                continue;
            }
            let page = pages.entry(page).or_insert_with(|| vec![History::default(); PAGE as usize / 4].into());
            let History { writer, reader } = &mut page[(word % (PAGE / 4)) as usize];
            let bytes = (0..4).map(|byte| u8::from((start..end).contains(&(4 * word + byte))) << byte).sum();
            let races = |other: &Toucher| other.bytes & bytes != 0 && is_unordered(other);
            if access.operation == Operation::Read {
                rival = rival.or(races(writer).then_some((*writer, Operation::Write)));
                // An unordered reader stays, since this wave may be about to write.
                *reader = if races(reader) { *reader } else { Toucher { bytes, ..own } };
            } else if changes {
                rival = rival.or(races(writer).then_some((*writer, Operation::Write)));
                rival = rival.or(races(reader).then_some((*reader, Operation::Read)));
                *writer = Toucher { bytes, ..own };
            }
        }
        rival.map(|(other, other_operation)| {
            let place = launch.place(other.workgroup.into());
            let (other_work_item, other_workgroup) = (place.work_item(other.item.into()), place.id);
            FaultKind::Race { access, other_operation, other_pc: other.pc, other_work_item, other_workgroup }
        })
    }
}
