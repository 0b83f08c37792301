//! Waiting for the device by asking it, and what changes once a fault has stopped it.
//!
//! HIP's own waits cannot be used. HIP 7.2 holds a stream's lock during one, which locks every other thread out of the
//! stream. And HIP 6 never returns from one after a page fault, since the kernel driver has then stopped the queues.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::{Device, Error, Result};

/// What a thread does between two questions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    Spin,
    Yield,
    /// Yields for as long as a short kernel takes, and then sleeps.
    Adaptive,
    Sleep,
}

/// Even the shortest sleep takes about 60 µs, which would be felt in anything shorter.
const SHORT_KERNEL: Duration = Duration::from_millis(2);
/// A sleep is this fraction of the wait so far, which bounds how much it can lengthen the wait.
const SLEEP_FRACTION: u32 = 32;
const SHORTEST_SLEEP: Duration = Duration::from_micros(10);
const LONGEST_SLEEP: Duration = Duration::from_millis(5);

/// A bit for each device that has stopped.
static STOPPED: AtomicU64 = AtomicU64::new(0);

impl Patience {
    /// Asks until the answer is yes, or an error.
    pub fn until<E>(self, mut is_done: impl FnMut() -> std::result::Result<bool, E>) -> std::result::Result<(), E> {
        let start = Instant::now();
        while !is_done()? {
            match (self, start.elapsed()) {
                (Self::Spin, _) => std::hint::spin_loop(),
                (Self::Yield, _) => std::thread::yield_now(),
                (Self::Adaptive, waited) if waited < SHORT_KERNEL => std::thread::yield_now(),
                (_, waited) => std::thread::sleep((waited / SLEEP_FRACTION).clamp(SHORTEST_SLEEP, LONGEST_SLEEP)),
            }
        }
        Ok(())
    }
}

impl Device {
    /// States that the device's queues will never run again. From then on, waits for it fail, and what HIP would wait
    /// before releasing is never released.
    pub fn mark_stopped(self) {
        STOPPED.fetch_or(self.bit(), Ordering::SeqCst);
    }

    pub(crate) fn require_running(self) -> Result<()> {
        if STOPPED.load(Ordering::SeqCst) & self.bit() == 0 { Ok(()) } else { Err(Error::Stopped) }
    }

    fn bit(self) -> u64 {
        1 << self.ordinal.min(63)
    }
}

pub(crate) fn has_any_stopped() -> bool {
    STOPPED.load(Ordering::SeqCst) != 0
}
