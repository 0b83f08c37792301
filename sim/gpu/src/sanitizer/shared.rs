//! The sanitizer's record of a workgroup's LDS.
//!
//! Races are found with a vector clock for each wave. A barrier orders all waves. So does an atomic
//! on a word, for the waves that later update or read that word; this is how kernels build locks
//! and barriers of their own. An atomic therefore races only with a plain write.

use std::collections::HashMap;

use crate::findings::Findings;
use crate::{FaultKind, MemoryAccess, Operation};

/// The most waves in a workgroup.
const MAX_WAVES: usize = 32;

/// For each wave, the latest of its periods that is known to have happened.
type Clock = [u32; MAX_WAVES];

/// Who touched a byte. Period 0 stands for nobody.
#[derive(Clone, Copy, Default)]
pub struct Toucher {
    pub pc: u64,
    period: u32,
    item: u16,
    wave: u8,
    is_atomic: bool,
}

impl Toucher {
    pub fn new(pc: u64, wave: usize, item: usize) -> Self {
        Self { pc, period: 0, item: item as u16, wave: wave as u8, is_atomic: false }
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    writer: Toucher,
    /// The last reader, and the last one before it from another wave.
    readers: [Toucher; 2],
}

pub struct SharedShadow {
    bytes: Vec<History>,
    clocks: Vec<Clock>,
    /// What the atomics on each word have published.
    published: HashMap<u64, Clock>,
}

impl SharedShadow {
    pub fn new(size: u32, waves: usize) -> Self {
        let mut shadow = Self {
            bytes: vec![History::default(); size as usize],
            clocks: vec![[0; MAX_WAVES]; waves],
            published: HashMap::new(),
        };
        shadow.barrier();
        shadow
    }

    pub fn barrier(&mut self) {
        let mut all = [0; MAX_WAVES];
        self.clocks.iter().for_each(|clock| join(&mut all, clock));
        for (wave, clock) in self.clocks.iter_mut().enumerate() {
            *clock = all;
            clock[wave] += 1;
        }
    }

    /// Whether the workgroup has written all the bytes of an access within the LDS.
    pub fn is_written(&self, access: MemoryAccess) -> bool {
        self.bytes[access.address as usize..][..access.size as usize].iter().all(|byte| byte.writer.period != 0)
    }

    /// Records an access within the LDS, and reports a race.
    pub fn access(&mut self, access: MemoryAccess, mut toucher: Toucher, findings: &mut Findings) {
        let (wave, operation) = (usize::from(toucher.wave), access.operation);
        let clock = &mut self.clocks[wave];
        let bytes = &mut self.bytes[access.address as usize..][..access.size as usize];
        if operation != Operation::Write
            && bytes[0].writer.is_atomic
            && let Some(published) = self.published.get(&access.address)
        {
            join(clock, published);
        }
        (toucher.period, toucher.is_atomic) = (clock[wave], operation == Operation::Atomic);

        let is_unordered = |other: &Toucher| other.period > clock[usize::from(other.wave)];
        let mut rival = None;
        for History { writer, readers } in bytes {
            if is_unordered(writer) && (operation == Operation::Write || !writer.is_atomic) {
                rival = Some((*writer, if writer.is_atomic { Operation::Atomic } else { Operation::Write }));
            }
            if operation == Operation::Write
                && let Some(reader) = readers.iter().find(|reader| is_unordered(reader))
            {
                rival = Some((*reader, Operation::Read));
            }
            match operation {
                Operation::Read if readers[0].wave == toucher.wave => readers[0] = toucher,
                Operation::Read => *readers = [toucher, readers[0]],
                _ => *writer = toucher,
            }
        }

        if operation == Operation::Atomic {
            join(self.published.entry(access.address).or_default(), clock);
            clock[wave] += 1;
        }
        if let Some((other, other_operation)) = rival {
            let other_work_item = findings.place.work_item(other.item.into());
            let kind = FaultKind::Race {
                access,
                other_operation,
                other_pc: other.pc,
                other_work_item,
                other_workgroup: findings.place.id,
            };
            findings.report(kind, toucher.pc, toucher.item.into());
        }
    }
}

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}
