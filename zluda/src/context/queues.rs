//! The queues of a context, or of a green context within it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use ffi::unique_id;

use super::channel::Channels;
use super::marker::Marker;
use super::queue::{LEAST_PRIORITY, Queue, Role, Submission};
use crate::gpu::Gpu;
use crate::prelude::*;

pub struct Queues {
    pub id: u64,
    pub legacy: Arc<Queue>,
    others: RwLock<Vec<Arc<Queue>>>,
    /// Whether a blocking stream may have work that the legacy stream has not been told to wait for.
    pub has_unjoined_work: AtomicBool,
    /// What `cuCtxWaitEvent` has put in front of all later work, for the queues that are still to come.
    barriers: Mutex<Vec<Marker>>,
    /// Oldest first.
    leftovers: Mutex<VecDeque<Leftover>>,
    pub green: Option<Green>,
    /// The queues of its green contexts. They count as its own, except for the order around the legacy stream.
    greens: RwLock<Vec<Arc<Queues>>>,
}

/// What sets a green context apart from the primary context, with which it shares all else.
pub struct Green {
    pub handle: CUcontext,
    pub multiprocessors: Vec<u32>,
    has_ended: AtomicBool,
}

/// Something that the program has destroyed, and the work that may still use it.
struct Leftover {
    users: Vec<Submission>,
    _value: Arc<dyn Send + Sync>,
}

impl Queues {
    pub fn new(device: &'static Gpu) -> Arc<Self> {
        Self::over(Channels::of(device), None)
    }

    fn over(channels: Arc<Channels>, green: Option<Green>) -> Arc<Self> {
        Arc::new(Self {
            id: unique_id(),
            legacy: Queue::new(channels, Role::Legacy, LEAST_PRIORITY, Vec::new()),
            others: RwLock::default(),
            has_unjoined_work: AtomicBool::new(false),
            barriers: Mutex::default(),
            leftovers: Mutex::default(),
            green,
            greens: RwLock::default(),
        })
    }

    pub fn add_green(&self, handle: CUcontext, multiprocessors: Vec<u32>) -> Arc<Self> {
        let channels = Channels::on_partition(self.legacy.channels.device, multiprocessors.clone());
        let queues = Self::over(channels, Some(Green { handle, multiprocessors, has_ended: false.into() }));
        self.greens.write().push_mut(queues).clone()
    }

    /// Its work is complete.
    pub fn remove_green(&self, green: &Self) {
        green.all().iter().for_each(|queue| queue.abandon_capture());
        green.clear();
        let _removed: Vec<_> = self.greens.write().extract_if(.., |other| other.id == green.id).collect();
    }

    /// A stream of a green context outlasts it, and can then only be destroyed.
    #[inline(always)]
    pub fn require_open(&self) -> Result {
        let has_ended = self.green.as_ref().is_some_and(|green| green.has_ended.load(SeqCst));
        if has_ended { Err(CUDA_ERROR_CONTEXT_IS_DESTROYED.into()) } else { Ok(()) }
    }

    pub fn add(&self, role: Role, priority: i32) -> Arc<Queue> {
        let queue = Queue::new(self.legacy.channels.clone(), role, priority, self.barriers.lock().clone());
        let mut others = self.others.write();
        others.retain(|other| !(other.is_retired.load(SeqCst) && other.is_over()));
        others.push_mut(queue).clone()
    }

    /// The queue stays until its work is complete, since the context must still wait for that.
    pub fn retire(&self, queue: &Queue) {
        queue.is_retired.store(true, SeqCst);
        if !queue.is_busy() {
            self.others.write().retain(|other| other.id != queue.id);
        }
    }

    /// Holds all later work back until the marker is complete.
    pub fn hold_behind(&self, marker: &Marker) {
        let add = |barriers: &mut Vec<Marker>| {
            barriers.retain(|earlier| !earlier.is_over());
            barriers.push(marker.clone());
        };
        add(&mut self.barriers.lock());
        self.own(|_| true).iter().for_each(|queue| add(&mut queue.state.lock().barriers));
        self.greens.read().iter().for_each(|green| green.hold_behind(marker));
    }

    /// Keeps `value` alive until the work that is queued now is complete, without waiting for that.
    pub fn drop_after_queued_work(&self, value: Arc<dyn Send + Sync>) {
        let latest = |queue: Arc<Queue>| Submission { number: queue.submitted.load(SeqCst), queue };
        let users = self.busy().into_iter().map(latest).collect();
        let is_done = |user: &Submission| user.is_known_to_be_complete() || user.queue.is_over();
        let mut leftovers = self.leftovers.lock();
        leftovers.push_back(Leftover { users, _value: value });
        while leftovers.pop_front_if(|oldest| oldest.users.iter().all(is_done)).is_some() {}
    }

    pub fn clear(&self) {
        self.green.as_ref().inspect(|green| green.has_ended.store(true, SeqCst));
        self.leftovers.lock().clear();
        let _others = std::mem::take(&mut *self.others.write());
        std::mem::take(&mut *self.greens.write()).iter().for_each(|green| green.clear());
    }

    /// A copy, so that no lock is held during a wait.
    fn own(&self, is_wanted: impl Fn(&Queue) -> bool) -> Vec<Arc<Queue>> {
        let others = self.others.read();
        others.iter().chain([&self.legacy]).filter(|queue| is_wanted(queue)).cloned().collect()
    }

    fn select(&self, is_wanted: impl Fn(&Queue) -> bool) -> Vec<Arc<Queue>> {
        let mut queues = self.own(&is_wanted);
        queues.extend(self.greens.read().iter().flat_map(|green| green.own(&is_wanted)));
        queues
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        self.select(|_| true)
    }

    pub fn busy(&self) -> Vec<Arc<Queue>> {
        self.select(Queue::is_busy)
    }

    /// The busy ones that the legacy stream waits for.
    pub fn busy_blocking(&self) -> Vec<Arc<Queue>> {
        self.own(|queue| queue.role == Role::Blocking && queue.is_busy())
    }

    pub fn are_idle(&self) -> bool {
        !self.legacy.is_busy()
            && self.others.read().iter().all(|queue| !queue.is_busy())
            && self.greens.read().iter().all(|green| green.are_idle())
    }

    pub fn wait(&self) -> Result {
        self.busy().iter().try_for_each(|queue| queue.wait())
    }
}
