//! The state behind a stream: where its work goes, and how far that has got.
//!
//! A queue is live or held. A live one gives its work to its channel at once. A held one keeps the work in a backlog,
//! which a thread of ours goes through. A queue is held while it waits on the host, for a host function, a value, an
//! event or a channel, so that the wait occupies no hardware queue. It is live again once the backlog is empty.
//!
//! A queue counts what it was given and what is known to be complete, so waiting for an idle one costs no call to HIP.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};

use ffi::unique_id;
use hip::Patience;

use super::attributes::Attributes;
use super::channel::{Channels, Tenant};
use super::marker::Marker;
use crate::base::worker;
use crate::gpu::Gpu;
use crate::prelude::*;

/// HIP's normal and high priority. Its low one is the driver's own.
pub const LEAST_PRIORITY: i32 = 0;
pub const GREATEST_PRIORITY: i32 = -1;
const NO_CHANNEL: usize = usize::MAX;
/// Tidying costs a round trip to the device, so it waits for this many submissions.
const TIDY_INTERVAL: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Waits for every blocking stream of its context.
    Legacy,
    /// Waits for the legacy stream.
    Blocking,
    NonBlocking,
}

/// The capture that takes a queue's work in place of the device.
pub trait CaptureSink: Any + Send + Sync {
    /// The queue is destroyed. If it began the capture, nothing else can end that.
    fn abandon(&self, queue: &Queue);
}

pub struct Queue {
    pub id: u64,
    pub role: Role,
    pub order: hip::Order,
    pub priority: AtomicI32,
    pub attributes: Mutex<Attributes>,
    pub channels: Arc<Channels>,
    /// The channel of a live queue, as `flow` has it, for the holder of `state` to read without a second lock.
    route: AtomicUsize,
    flow: Mutex<Flow>,
    pub submitted: AtomicU64,
    completed: AtomicU64,
    /// How much of this queue the legacy stream has been told to wait for.
    pub joined_by_legacy: AtomicU64,
    /// Mirrors `state.capture` for those who must not wait for the lock.
    pub is_capturing: AtomicBool,
    pub is_retired: AtomicBool,
    /// Held while work is queued. Only its holder can make the queue held, or take its channel away.
    pub state: Mutex<State>,
    pub latest_kernel: Mutex<Option<Arc<str>>>,
}

#[derive(Default)]
pub struct State {
    pub capture: Option<Arc<dyn CaptureSink>>,
    /// How much of the legacy stream this queue has been told to wait for.
    pub legacy_joined: u64,
    /// How much of this queue HIP has been told to release.
    pub tidied: u64,
    /// What `cuCtxWaitEvent` has put in front of the next work.
    pub barriers: Vec<Marker>,
    /// Where a launch assembles its kernel's argument.
    pub argument: Vec<u8>,
    /// The address of the last kernel's name, so that repeating a kernel takes no second lock.
    pub latest_kernel: usize,
    /// What ROCm's libraries record on while the queue is capturing.
    pub capture_stream: Option<hip::Stream>,
    /// The channel that takes the libraries' work while the queue is held, of a type that only a lane knows.
    pub detour: Option<Weak<dyn Any + Send + Sync>>,
}

#[derive(Default)]
struct Flow {
    channel: Option<usize>,
    is_held: bool,
    /// Whether the step that is being taken is a gate or a wait.
    is_at_gate: bool,
    backlog: VecDeque<Step>,
}

pub type Issue = Box<dyn FnOnce(&hip::Stream) -> Result + Send>;
/// It is told whether the work before it has succeeded.
pub type Gate = Box<dyn FnOnce(Result) -> Result + Send>;

/// One item of a backlog. If it fails there is no caller to tell, so its error becomes sticky.
pub enum Step {
    /// Gives the channel work. It is skipped after a fault.
    Issue(Issue),
    /// Runs on the host once the earlier work is complete. The later work waits for it.
    Gate(Gate),
    Wait(Marker),
    Mark(Marker),
}

/// The work of one lane, with all that its queue was given before.
pub struct Submission {
    pub queue: Arc<Queue>,
    pub number: u64,
}

impl Queue {
    pub fn new(channels: Arc<Channels>, role: Role, priority: i32, barriers: Vec<Marker>) -> Arc<Self> {
        Arc::new(Self {
            id: unique_id(),
            role,
            order: hip::Order::unique(),
            priority: priority.into(),
            attributes: Mutex::default(),
            channels,
            route: NO_CHANNEL.into(),
            flow: Mutex::default(),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            joined_by_legacy: AtomicU64::new(0),
            is_capturing: AtomicBool::new(false),
            is_retired: AtomicBool::new(false),
            state: Mutex::new(State { barriers, ..State::default() }),
            latest_kernel: Mutex::default(),
        })
    }

    fn device(&self) -> &'static Gpu {
        self.channels.device
    }

    pub fn hip_priority(&self) -> hip::Priority {
        if self.priority.load(Relaxed) == GREATEST_PRIORITY { hip::Priority::High } else { hip::Priority::Normal }
    }

    pub fn abandon_capture(&self) {
        let capture = self.is_capturing.load(SeqCst).then(|| self.state.lock().capture.clone());
        capture.flatten().inspect(|capture| capture.abandon(self));
    }

    /// Whether it has work that is not known to be complete.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.completed.load(SeqCst) < self.submitted.load(SeqCst)
    }

    /// The point behind all that the queue has been given.
    pub fn mark(&self) -> Result<Marker> {
        let marker = Marker::unplaced(self.device());
        self.put(&marker).map(|()| marker)
    }

    /// Makes a marker without a place that point.
    pub fn put(&self, marker: &Marker) -> Result {
        let mut flow = self.flow.lock();
        if !flow.is_held {
            return self.place(marker, flow.channel);
        }
        flow.backlog.push_back(Step::Mark(marker.clone()));
        Ok(())
    }

    pub fn wait(&self) -> Result {
        self.wait_by(|marker| marker.wait(Patience::Adaptive))
    }

    /// Waits for the work that the queue has now, in the way of `wait`. No lock is held meanwhile.
    pub fn wait_by(&self, wait: impl FnOnce(&Marker) -> Result) -> Result {
        let submitted = self.submitted.load(SeqCst);
        if self.is_busy() {
            wait(&self.mark()?)?;
            self.completed.fetch_max(submitted, SeqCst);
            self.tidy();
        }
        Ok(())
    }

    /// HIP's calls get slower while it keeps finished work. It releases that in a wait, which is safe while nothing runs.
    fn tidy(&self) {
        let Some(mut state) = self.state.try_lock() else { return };
        let (submitted, channel) = (self.submitted.load(SeqCst), self.route.load(Acquire));
        if submitted - state.tidied >= TIDY_INTERVAL && !self.is_busy() && self.channels.are_others_idle(channel) {
            state.tidied = submitted;
            // The next call meets any error again.
            let _ = self.route().map(hip::Stream::tidy);
        }
    }

    /// Whether all of its work is complete.
    pub fn poll(&self) -> Result<bool> {
        let submitted = self.submitted.load(SeqCst);
        if !self.is_busy() {
            return Ok(true);
        }
        let flow = self.flow.lock();
        let answer =
            if flow.is_held { Ok(false) } else { self.stream(flow.channel).map_or(Ok(true), hip::Stream::is_idle) };
        drop(flow);
        let is_done = self.device().fault.screen(answer)?;
        self.device().fault.settle()?;
        if is_done {
            self.completed.fetch_max(submitted, SeqCst);
        }
        Ok(is_done)
    }

    /// Whether all of its work is complete, or will never run. It settles no fault, so any lock may be held.
    pub fn is_over(&self) -> bool {
        let flow = self.flow.lock();
        let is_idle = || self.stream(flow.channel).is_none_or(|stream| stream.is_idle() != Ok(false));
        !self.is_busy() || self.device().fault.has_happened() || !flow.is_held && is_idle()
    }

    /// Whether the device has work of its own.
    pub fn is_running(&self) -> bool {
        self.stream(self.flow.lock().channel).is_some_and(|stream| stream.is_idle() == Ok(false))
    }

    /// Whether the queue is held by something that the program itself may have to end.
    pub fn is_gated(&self) -> bool {
        let flow = self.flow.lock();
        flow.is_at_gate || flow.backlog.iter().any(Step::is_gate)
    }

    /// The channel of a live queue, if it has one. The caller holds `state`.
    #[inline(always)]
    pub fn route(&self) -> Option<&hip::Stream> {
        self.channels.stream(self.route.load(Acquire))
    }

    /// The same, but a live queue without a channel takes one if it can.
    pub fn find_route(self: &Arc<Self>) -> Result<Option<&hip::Stream>> {
        let flow = self.flow.lock();
        if flow.is_held || self.device().fault.has_happened() {
            return Ok(None);
        }
        if flow.channel.is_none() {
            drop(flow);
            let channel = self.channels.try_take(Arc::<Self>::downgrade(self), self.hip_priority())?;
            self.change_flow(|flow| flow.channel = channel);
        }
        Ok(self.route())
    }

    /// Whether a live queue may leave a wait to its channel. The caller holds `state`.
    pub fn may_park(&self) -> bool {
        let channel = self.route.load(Acquire);
        channel != NO_CHANNEL && self.channels.may_park(channel)
    }

    /// Adds to the backlog, which makes the queue held, and gives the backlog's length. The caller holds `state`.
    pub fn defer(self: &Arc<Self>, step: Step) -> usize {
        self.change_flow(|flow| {
            flow.backlog.push_back(step);
            if !std::mem::replace(&mut flow.is_held, true) {
                self.resume();
            }
            flow.backlog.len()
        })
    }

    pub fn backlog_length(&self) -> usize {
        self.flow.lock().backlog.len()
    }

    fn change_flow<R>(&self, change: impl FnOnce(&mut Flow) -> R) -> R {
        let mut flow = self.flow.lock();
        let result = change(&mut flow);
        self.route.store(flow.channel.filter(|_| !flow.is_held).unwrap_or(NO_CHANNEL), Release);
        result
    }

    fn stream(&self, channel: Option<usize>) -> Option<&hip::Stream> {
        self.channels.stream(channel?).filter(|_| !self.device().fault.has_happened())
    }

    /// Without a channel, all earlier work is complete.
    fn place(&self, marker: &Marker, channel: Option<usize>) -> Result {
        let event = self.stream(channel).map(hip::Event::after).transpose()?;
        marker.place(event.map(Arc::new));
        Ok(())
    }

    fn resume(self: &Arc<Self>) {
        let queue = self.clone();
        worker::beside_others(move || {
            while let Some((step, channel)) = queue.next_step() {
                let outcome = catch_unwind(AssertUnwindSafe(|| queue.take(step, channel)));
                if let Err(error) = outcome.unwrap_or(Err(CUDA_ERROR_UNKNOWN.into())) {
                    let error = queue.device().fault.explained(error);
                    queue.device().fault.raise(|| error);
                }
            }
        });
    }

    /// `None` if the queue is live again, or has to wait for a channel.
    fn next_step(self: &Arc<Self>) -> Option<(Step, Option<usize>)> {
        self.change_flow(|flow| {
            let needs_channel = matches!(flow.backlog.front(), Some(Step::Issue(_))) && flow.channel.is_none();
            flow.is_at_gate = flow.backlog.front().is_some_and(Step::is_gate);
            if needs_channel && !self.device().fault.has_happened() {
                self.channels.apply(self.clone(), self.hip_priority());
                return None;
            }
            flow.is_held = !flow.backlog.is_empty();
            Some((flow.backlog.pop_front()?, flow.channel))
        })
    }

    fn take(&self, step: Step, channel: Option<usize>) -> Result {
        match step {
            Step::Issue(issue) => self.stream(channel).map_or(Ok(()), issue),
            Step::Mark(marker) => self.place(&marker, channel),
            Step::Gate(gate) => gate(self.leave(channel)),
            Step::Wait(marker) => match (marker.event(), self.stream(channel), channel) {
                (Some(event), Some(stream), Some(channel)) if self.channels.may_park(channel) => {
                    Ok(stream.wait(event)?)
                }
                _ => self.leave(channel).and_then(|()| marker.wait(Patience::Adaptive)),
            },
        }
    }

    /// Waits for the work on the channel, and gives the channel up.
    fn leave(&self, channel: Option<usize>) -> Result {
        let marker = Marker::unplaced(self.device());
        self.place(&marker, channel)?;
        marker.wait(Patience::Adaptive)?;
        self.flow.lock().channel = None;
        channel.inspect(|&channel| self.channels.release(channel));
        Ok(())
    }
}

impl Step {
    fn is_gate(&self) -> bool {
        matches!(self, Self::Gate(_) | Self::Wait(_))
    }
}

impl Tenant for Queue {
    fn vacate(&self, channel: usize) -> bool {
        let (Some(_state), Some(mut flow)) = (self.state.try_lock(), self.flow.try_lock()) else { return false };
        let is_idle = |stream: &hip::Stream| stream.is_idle() == Ok(true);
        let is_done = !flow.is_held && flow.channel == Some(channel) && self.stream(flow.channel).is_some_and(is_idle);
        if is_done {
            flow.channel = None;
            self.route.store(NO_CHANNEL, Release);
        }
        is_done
    }

    fn is_idle(&self) -> bool {
        !self.state.is_locked() && !self.is_busy()
    }

    fn move_in(self: Arc<Self>, channel: Option<usize>) {
        self.flow.lock().channel = channel;
        self.resume();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(stream) = self.state.get_mut().capture_stream.take() {
            self.device().return_capture_stream(stream);
        }
    }
}

impl Submission {
    /// HIP is not asked.
    pub fn is_known_to_be_complete(&self) -> bool {
        self.queue.completed.load(SeqCst) >= self.number
    }
}
