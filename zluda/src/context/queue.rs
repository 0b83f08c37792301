//! The state behind a stream, and the set of them that a context has.
//!
//! A queue counts what it was given and what is known to be complete, so waiting for an idle one costs no call to HIP.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ffi::unique_id;
use hip::Shared;
use once_cell::sync::OnceCell;

use super::attributes::Attributes;
use crate::base::worker::Worker;
use crate::gpu::Gpu;
use crate::prelude::*;

/// HIP's normal and high priority. Its low one is the driver's own.
pub const LEAST_PRIORITY: i32 = 0;
pub const GREATEST_PRIORITY: i32 = -1;

/// The capture that takes a queue's work in place of the device.
pub trait CaptureSink: Any + Send + Sync {
    /// The queue is destroyed. If it began the capture, nothing else can end that.
    fn abandon(&self, queue: &Queue);
}

pub struct HostFunctions {
    pub worker: Arc<Worker>,
    pub queued: u64,
    pub finished: Arc<Shared>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Waits for every blocking stream of its context.
    Legacy,
    /// Waits for the legacy stream.
    Blocking,
    NonBlocking,
}

pub struct Queue {
    pub id: u64,
    pub role: Role,
    pub priority: i32,
    pub attributes: Mutex<Attributes>,
    device: &'static Gpu,
    /// Taken at the first work.
    pub hip: OnceCell<hip::Stream>,
    pub submitted: AtomicU64,
    completed: AtomicU64,
    /// How much of this queue the legacy stream has been told to wait for.
    pub joined_by_legacy: AtomicU64,
    /// Mirrors `state.capture` for those who must not wait for the lock.
    pub is_capturing: AtomicBool,
    is_retired: AtomicBool,
    /// Held while work is queued, which can be long: HIP waits in copies from pageable memory.
    pub state: Mutex<State>,
    pub latest_kernel: Mutex<Option<Arc<str>>>,
}

#[derive(Default)]
pub struct State {
    pub capture: Option<Arc<dyn CaptureSink>>,
    /// How much of the legacy stream this queue has been told to wait for.
    pub legacy_joined: u64,
    /// The event through which this queue waits for others.
    pub link: Option<hip::Event>,
    /// Where a launch assembles its kernel's argument.
    pub argument: Vec<u8>,
    /// The address of `latest_kernel`'s text, so that repeating a kernel takes no second lock.
    pub latest_kernel: usize,
    pub host_functions: Option<HostFunctions>,
}

pub struct Queues {
    pub legacy: Arc<Queue>,
    others: RwLock<Vec<Arc<Queue>>>,
    /// Whether a blocking stream may have work that the legacy stream has not been told to wait for.
    pub has_unjoined_work: AtomicBool,
    /// What `cuCtxWaitEvent` has put in front of all later work.
    pub barrier: Mutex<Option<hip::Event>>,
    /// Oldest first.
    leftovers: Mutex<VecDeque<Leftover>>,
}

/// The work of one lane, with all that its queue was given before.
pub struct Submission {
    pub queue: Arc<Queue>,
    pub number: u64,
}

/// Something that the program has destroyed, and the work that may still use it.
struct Leftover {
    users: Vec<Submission>,
    _value: Arc<dyn Send + Sync>,
}

impl Queue {
    fn new(device: &'static Gpu, role: Role, priority: i32) -> Arc<Self> {
        Arc::new(Self {
            id: unique_id(),
            role,
            priority,
            attributes: Mutex::default(),
            device,
            hip: OnceCell::new(),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            joined_by_legacy: AtomicU64::new(0),
            is_capturing: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
            state: Mutex::default(),
            latest_kernel: Mutex::default(),
        })
    }

    pub fn hip_priority(&self) -> hip::Priority {
        if self.priority == GREATEST_PRIORITY { hip::Priority::High } else { hip::Priority::Normal }
    }

    /// HIP's stream, if it has work that is not known to be complete.
    #[inline]
    pub fn pending(&self) -> Option<&hip::Stream> {
        self.hip.get().filter(|_| self.completed.load(SeqCst) < self.submitted.load(SeqCst))
    }

    pub fn abandon_capture(&self) {
        let capture = self.is_capturing.load(SeqCst).then(|| self.state.lock().capture.clone());
        capture.flatten().inspect(|capture| capture.abandon(self));
    }

    /// Holds the queue's later work back until the event is complete, with no implicit order.
    pub fn hold_behind(&self, event: &hip::Event) -> Result {
        Ok(self.hip.get().map_or(Ok(()), |stream| stream.wait(event))?)
    }

    pub fn wait(&self) -> Result {
        self.settle(|stream| stream.synchronize().map(|()| true)).map(drop)
    }

    pub fn poll(&self) -> Result<bool> {
        self.settle(hip::Stream::is_idle)
    }

    fn settle(&self, is_done: impl FnOnce(&hip::Stream) -> hip::Result<bool>) -> Result<bool> {
        let submitted = self.submitted.load(SeqCst);
        let Some(stream) = self.pending() else { return Ok(true) };
        let is_done = self.device.fault.screen(is_done(stream))?;
        if is_done {
            self.completed.fetch_max(submitted, SeqCst);
        }
        Ok(is_done)
    }
}

impl Submission {
    /// HIP is not asked.
    pub fn is_known_to_be_complete(&self) -> bool {
        self.queue.completed.load(SeqCst) >= self.number
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(stream) = self.hip.take() {
            self.device.return_stream(self.hip_priority(), stream);
        }
    }
}

impl Queues {
    pub fn new(device: &'static Gpu) -> Self {
        Self {
            legacy: Queue::new(device, Role::Legacy, LEAST_PRIORITY),
            others: RwLock::default(),
            has_unjoined_work: AtomicBool::new(false),
            barrier: Mutex::default(),
            leftovers: Mutex::default(),
        }
    }

    pub fn add(&self, role: Role, priority: i32) -> Arc<Queue> {
        let queue = Queue::new(self.legacy.device, role, priority);
        let mut others = self.others.write();
        others.retain(|other| !(other.is_retired.load(SeqCst) && other.poll().unwrap_or(true)));
        others.push(queue.clone());
        queue
    }

    /// The queue stays until its work is complete, since the context must still wait for that.
    pub fn retire(&self, queue: &Queue) {
        queue.is_retired.store(true, SeqCst);
        if queue.pending().is_none() {
            self.others.write().retain(|other| other.id != queue.id);
        }
    }

    /// Keeps `value` alive until the work that is queued now is complete, without waiting for that.
    pub fn drop_after_queued_work(&self, value: Arc<dyn Send + Sync>) {
        let latest = |queue: Arc<Queue>| Submission { number: queue.submitted.load(SeqCst), queue };
        let users = self.busy().into_iter().map(latest).collect();
        let is_done = |user: &Submission| user.is_known_to_be_complete() || user.queue.poll().unwrap_or(true);
        let mut leftovers = self.leftovers.lock();
        leftovers.push_back(Leftover { users, _value: value });
        while leftovers.pop_front_if(|oldest| oldest.users.iter().all(is_done)).is_some() {}
    }

    pub fn clear(&self) {
        self.leftovers.lock().clear();
        let _others = std::mem::take(&mut *self.others.write());
    }

    /// A copy, so that no lock is held during a wait.
    fn select(&self, is_wanted: impl Fn(&Queue) -> bool) -> Vec<Arc<Queue>> {
        let others = self.others.read();
        others.iter().chain([&self.legacy]).filter(|queue| is_wanted(queue)).cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        self.select(|_| true)
    }

    pub fn busy(&self) -> Vec<Arc<Queue>> {
        self.select(|queue| queue.pending().is_some())
    }

    /// Those that have ever had work.
    pub fn started(&self) -> Vec<Arc<Queue>> {
        self.select(|queue| queue.hip.get().is_some())
    }

    pub fn are_idle(&self) -> bool {
        self.legacy.pending().is_none() && self.others.read().iter().all(|queue| queue.pending().is_none())
    }

    pub fn wait(&self) -> Result {
        self.busy().iter().try_for_each(|queue| queue.wait())
    }

    /// The name of the last kernel of each queue.
    pub fn latest_kernels(&self) -> Vec<Arc<str>> {
        let mut names: Vec<_> = self.started().iter().filter_map(|queue| queue.latest_kernel.lock().clone()).collect();
        names.sort();
        names.dedup();
        names
    }
}
