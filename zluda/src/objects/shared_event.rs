//! The state of an event that processes share.
//!
//! HIP's own such events cannot be used: under HIP 6.3 one counts as complete while the work before it is still waiting.
//! Here each record draws a ticket from a counter in shared memory, and its stream marks that ticket when it gets there.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use once_cell::sync::OnceCell;
use platform::SharedWords;

use crate::prelude::*;

/// A process has one file for all of its events. The first slot holds a number that tells this file from any other.
const SLOTS: usize = 1 << 16;
/// The counter of tickets, and then the highest finished ticket of each remainder. Records on several streams can finish
/// out of order.
const SLOT_WORDS: usize = 32;

pub struct SharedEvent {
    words: Arc<SharedWords>,
    name: Name,
}

/// What a `CUipcEventHandle` holds.
#[derive(Clone, Copy)]
struct Name {
    process: u64,
    descriptor: u64,
    file: u64,
    slot: u64,
}

static OWN_FILE: OnceCell<Arc<SharedWords>> = OnceCell::new();
/// The slots of the own file that have been used and are free again, and the highest that has been used.
static OWN_SLOTS: Mutex<(Vec<u64>, u64)> = Mutex::new((Vec::new(), 0));

impl SharedEvent {
    pub fn new() -> Result<Arc<Self>> {
        let create = || -> Result<_> {
            let refuse = |error| Error::new(CUDA_ERROR_NOT_SUPPORTED, format!("cannot share an event: {error}"));
            let words = SharedWords::create(SLOTS * SLOT_WORDS).map_err(refuse)?;
            words[0].store(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64, Ordering::Relaxed);
            Ok(Arc::new(words))
        };
        let words = OWN_FILE.get_or_try_init(create)?.clone();
        let (free, highest) = &mut *OWN_SLOTS.lock();
        let slot = free.pop().unwrap_or(*highest + 1);
        if slot >= SLOTS as u64 {
            return Err(Error::new(
                CUDA_ERROR_OUT_OF_MEMORY,
                format!("a process can share {} events; destroy some", SLOTS - 1),
            ));
        }
        *highest = slot.max(*highest);
        let (process, descriptor) = (std::process::id().into(), words.descriptor().unwrap_or_default() as u64);
        let name = Name { process, descriptor, file: words[0].load(Ordering::Relaxed), slot };
        Ok(Arc::new(Self { words, name }))
    }

    pub fn open(handle: [u64; 8]) -> Result<Arc<Self>> {
        let [process, descriptor, file, slot, ..] = handle;
        require((1..SLOTS as u64).contains(&slot))?;
        if process == std::process::id().into() {
            return Err(CUDA_ERROR_INVALID_CONTEXT.into());
        }
        let words = SharedWords::open(process as u32, descriptor as i32, SLOTS * SLOT_WORDS).map_err(|error| {
            let remedy = "it must still run, as the same user and in the same namespace of process ids";
            Error::new(CUDA_ERROR_MAP_FAILED, format!("cannot open the event of process {process}: {error}; {remedy}"))
        })?;
        require(words[0].load(Ordering::Relaxed) == file)?;
        Ok(Arc::new(Self { words: Arc::new(words), name: Name { process, descriptor, file, slot } }))
    }

    pub fn handle(&self) -> [u64; 8] {
        let Name { process, descriptor, file, slot } = self.name;
        [process, descriptor, file, slot, 0, 0, 0, 0]
    }

    /// The ticket of a new record.
    pub fn draw(&self) -> u64 {
        self.word(0).fetch_add(1, Ordering::AcqRel) + 1
    }

    /// The ticket of the latest record, or 0, which counts as finished.
    pub fn latest(&self) -> u64 {
        self.word(0).load(Ordering::Acquire)
    }

    pub fn finish(&self, ticket: u64) {
        self.finished(ticket).fetch_max(ticket, Ordering::Release);
    }

    pub fn is_finished(&self, ticket: u64) -> bool {
        self.finished(ticket).load(Ordering::Acquire) >= ticket
    }

    fn finished(&self, ticket: u64) -> &AtomicU64 {
        self.word(1 + ticket as usize % (SLOT_WORDS - 1))
    }

    fn word(&self, index: usize) -> &AtomicU64 {
        &self.words[self.name.slot as usize * SLOT_WORDS + index]
    }
}

impl Drop for SharedEvent {
    fn drop(&mut self) {
        if self.words.descriptor().is_some() {
            OWN_SLOTS.lock().0.push(self.name.slot);
        }
    }
}
