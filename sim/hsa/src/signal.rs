//! Signals, and waiting for them without using the CPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use crate::clock;
use crate::memory::Memory;
use crate::status::{Result, Status};

/// `amd_signal_t`. Its address is the handle: HIP and kernels read the fields directly.
#[repr(C, align(64))]
pub struct Signal {
    kind: AtomicI64,
    pub value: AtomicI64,
    /// Null, so kernels that change the value send no interrupt. HIP's one such wait, for hostcalls, has a timeout.
    _mailbox: [AtomicU64; 2],
    start_time: AtomicU64,
    end_time: AtomicU64,
    _reserved: [AtomicU64; 2],
}

const KIND_USER: i64 = 1;

/// `hsa_signal_condition_t` and the value to compare with.
#[derive(Clone, Copy)]
pub struct Condition {
    pub comparison: u32,
    pub operand: i64,
}

impl Condition {
    pub fn holds(self, value: i64) -> bool {
        match self.comparison {
            0 => value == self.operand,
            1 => value != self.operand,
            2 => value < self.operand,
            _ => value >= self.operand,
        }
    }
}

/// Those who wait, by the handle of their signal.
type Watchers = Mutex<Vec<(u64, Arc<Waker>)>>;

impl Signal {
    pub fn create(memory: &'static Memory, value: i64) -> Result<&'static Signal> {
        let signal = Signal::from_handle(memory, memory.take_cell([0; 16])?)?;
        signal.kind.store(KIND_USER, Ordering::Relaxed);
        signal.value.store(value, Ordering::Relaxed);
        Ok(signal)
    }

    pub fn destroy(&self, memory: &Memory) -> Result {
        memory.give_back_cell(self.handle())
    }

    pub fn from_handle(memory: &'static Memory, handle: u64) -> Result<&'static Signal> {
        let cell = memory.cell(handle).ok_or(Status::INVALID_SIGNAL)?;
        // SAFETY: a cell has this size and alignment and is never unmapped, and any bits are valid atomics.
        Ok(unsafe { &*std::ptr::from_ref(cell).cast() })
    }

    pub fn handle(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    pub fn load(&self) -> i64 {
        self.value.load(Ordering::SeqCst)
    }

    pub fn store(&self, value: i64) {
        self.value.store(value, Ordering::SeqCst);
        self.notify();
    }

    pub fn add(&self, amount: i64) {
        self.value.fetch_add(amount, Ordering::SeqCst);
        self.notify();
    }

    /// Marks work as done that began at `start_time`. HIP's events take their times from here.
    pub fn complete(&self, start_time: u64) {
        self.start_time.store(start_time, Ordering::Relaxed);
        self.end_time.store(clock::timestamp(), Ordering::Relaxed);
        self.add(-1);
    }

    pub fn times(&self) -> [u64; 2] {
        [&self.start_time, &self.end_time].map(|time| time.load(Ordering::Relaxed))
    }

    /// Gives the value that was last seen, which at the deadline may not meet the condition.
    pub fn wait(&'static self, condition: Condition, deadline: Option<Instant>) -> i64 {
        let mut value = self.load();
        if !condition.holds(value) {
            Waker::new().sleep_until([self], deadline, || {
                value = self.load();
                condition.holds(value)
            });
        }
        value
    }

    fn notify(&self) {
        self.watchers()
            .lock()
            .iter()
            .filter(|(handle, _)| *handle == self.handle())
            .for_each(|(_, waker)| waker.wake());
    }

    /// Kept apart from the signal, where a kernel with a wild pointer could reach them.
    fn watchers(&self) -> &'static Watchers {
        static SHARDS: [Watchers; 64] = [const { Mutex::new(Vec::new()) }; 64];
        &SHARDS[self.handle() as usize / size_of::<Signal>() % SHARDS.len()]
    }
}

/// What one thread sleeps on.
#[derive(Default)]
pub struct Waker {
    is_woken: Mutex<bool>,
    woken: Condvar,
}

impl Waker {
    pub fn new() -> Arc<Waker> {
        Arc::default()
    }

    pub fn wake(&self) {
        *self.is_woken.lock() = true;
        self.woken.notify_one();
    }

    /// Sleeps until `is_done` or the deadline. It is asked again when one of `signals` changes, and on [`Waker::wake`].
    pub fn sleep_until(
        self: &Arc<Self>,
        signals: impl AsRef<[&'static Signal]>,
        deadline: Option<Instant>,
        mut is_done: impl FnMut() -> bool,
    ) {
        for signal in signals.as_ref() {
            signal.watchers().lock().push((signal.handle(), self.clone()));
        }
        while !is_done() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let mut is_woken = self.is_woken.lock();
            match deadline {
                _ if *is_woken => {}
                Some(deadline) => drop(self.woken.wait_until(&mut is_woken, deadline)),
                None => self.woken.wait(&mut is_woken),
            }
            *is_woken = false;
        }
        for signal in signals.as_ref() {
            signal.watchers().lock().retain(|(_, waker)| !Arc::ptr_eq(waker, self));
        }
    }
}
