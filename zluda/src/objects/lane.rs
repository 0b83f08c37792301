//! The right to put work on a stream. Getting it is where the implicit order of CUDA's legacy stream is made.

use std::any::Any;
use std::hint::cold_path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::{Duration, Instant};

use hip::{Patience, Shared};
use parking_lot::MutexGuard;

use super::stream::{SideStream, Stream};
use crate::context::{Channels, Context, Marker, Queue, Role, State, Step, Tenant};
use crate::prelude::*;

/// A thread that finds this much in a backlog waits, as it would for a full queue on NVIDIA's driver.
const LONGEST_BACKLOG: usize = 1 << 16;
/// How long work that cannot be kept waits for a held stream, before it takes a detour.
const DETOUR_DELAY: Duration = Duration::from_millis(2);

/// A locked stream, already behind all that its next work must wait for. All work of one lane is one submission.
pub struct Lane<'a> {
    pub stream: &'a Stream,
    /// The stream's channel, while work can go there at once.
    pub hip: Option<&'a hip::Stream>,
    state: MutexGuard<'a, State>,
}

/// A channel on which work waits in hardware for its turn in a held stream.
struct Detour {
    channels: Arc<Channels>,
    channel: OnceLock<usize>,
    tickets: AtomicU64,
    /// The latest ticket whose turn has come.
    turn: Shared,
}

impl<'a> Lane<'a> {
    /// The stream is locked and not capturing.
    #[inline(always)]
    pub fn new(stream: &'a Stream, state: MutexGuard<'a, State>) -> Result<Self> {
        stream.queues.require_open()?;
        let mut lane = Self { stream, hip: stream.route(), state };
        if stream.channels.is_contended()
            || stream.context.device.fault.has_happened()
            || !lane.state.barriers.is_empty()
        {
            lane.prepare()?;
        }
        lane.follow_implied()?;
        Ok(lane)
    }

    pub fn of(stream: &'a SideStream) -> Result<Self> {
        Self::new(stream, stream.state.lock())
    }

    #[cold]
    fn prepare(&mut self) -> Result {
        if self.stream.context.device.fault.has_happened() {
            self.hip = None;
        } else if self.hip.is_some() && self.stream.channels.is_contended() {
            self.hold(|status| status);
        }
        std::mem::take(&mut self.state.barriers).iter().try_for_each(|barrier| self.wait_for(barrier))
    }

    #[inline(always)]
    fn follow_implied(&mut self) -> Result {
        let queues = &self.stream.queues;
        match self.stream.role {
            Role::Blocking => match queues.legacy.submitted.load(SeqCst) {
                submitted if submitted != self.state.legacy_joined => self.follow_legacy(submitted),
                _ => Ok(()),
            },
            Role::Legacy if queues.has_unjoined_work.load(SeqCst) => self.follow_blocking(),
            Role::Legacy | Role::NonBlocking => Ok(()),
        }
    }

    #[cold]
    fn follow_legacy(&mut self, submitted: u64) -> Result {
        self.follow(&self.stream.queues.legacy)?;
        self.state.legacy_joined = submitted;
        Ok(())
    }

    #[cold]
    fn follow_blocking(&mut self) -> Result {
        let queues = &self.stream.queues;
        queues.has_unjoined_work.store(false, SeqCst);
        for queue in queues.busy_blocking() {
            let submitted = queue.submitted.load(SeqCst);
            if queue.joined_by_legacy.swap(submitted, SeqCst) != submitted {
                self.follow(&queue)?;
            }
        }
        Ok(())
    }

    /// The stream's channel, unless the stream is held or no channel is free.
    #[inline(always)]
    pub fn live(&mut self) -> Result<Option<&'a hip::Stream>> {
        if self.hip.is_none() {
            cold_path();
            self.hip = self.stream.queue.find_route()?;
        }
        Ok(self.hip)
    }

    /// Has `issue` give HIP work at this point of the stream: now, or on a thread of ours.
    #[inline(always)]
    pub fn issue(&mut self, issue: impl FnOnce(&hip::Stream) -> Result + Send + 'static) -> Result {
        match self.live()? {
            Some(hip) => issue(hip),
            None => {
                self.defer(Step::Issue(Box::new(issue)));
                Ok(())
            }
        }
    }

    /// Runs `gate` on a thread of ours behind the queued work, and holds later work back until it has returned.
    pub fn hold(&mut self, gate: impl FnOnce(Result) -> Result + Send + 'static) {
        self.defer(Step::Gate(Box::new(gate)));
    }

    #[cold]
    fn defer(&mut self, step: Step) {
        self.hip = None;
        if self.stream.queue.defer(step) > LONGEST_BACKLOG {
            let has_room = || Ok::<_, Error>(self.stream.backlog_length() <= LONGEST_BACKLOG / 2);
            let _ = Patience::Sleep.until(has_room);
        }
    }

    /// The channel, if the stream may leave a wait to it.
    pub fn parking(&mut self) -> Result<Option<&'a hip::Stream>> {
        Ok(self.live()?.filter(|_| self.stream.may_park()))
    }

    /// Holds later work back until the marker is complete.
    pub fn wait_for(&mut self, marker: &Marker) -> Result {
        let event = marker.event();
        if (self.hip.is_none() || event.is_none()) && marker.is_over() {
            return Ok(());
        }
        match event.map(|_| self.parking()).transpose()?.flatten().zip(event) {
            Some((hip, event)) => hip.wait(event)?,
            None => self.defer(Step::Wait(marker.clone())),
        }
        Ok(())
    }

    /// Holds later work back until what `other` has now is complete.
    pub fn follow(&mut self, other: &Queue) -> Result {
        if other.is_busy() { self.wait_for(&other.mark()?) } else { Ok(()) }
    }

    /// Runs work that belongs to `context` at this point of the stream, on that context's device.
    pub fn within(&mut self, context: &Arc<Context>, work: impl FnOnce(&mut Lane) -> Result) -> Result {
        if context.device.ordinal == self.stream.context.device.ordinal {
            return work(self);
        }
        let side = SideStream::new(context, &context.queues);
        let mut lane = Lane::of(&side)?;
        lane.wait_for(&self.stream.mark()?)?;
        work(&mut lane)?;
        self.wait_for(&side.mark()?)
    }

    /// Waits on the host for a marker. Other threads can use the stream meanwhile.
    pub fn wait_on_host(&mut self, marker: &Marker) -> Result {
        let stream = self.stream;
        self.hip = None;
        MutexGuard::unlocked(&mut self.state, || stream.context.wait_for(marker, stream.patience()))
    }

    /// Waits on the host for all that is queued.
    pub fn drain(&mut self) -> Result {
        self.wait_on_host(&self.stream.mark()?)
    }

    /// For work that cannot be kept in a backlog, such as a call into one of ROCm's libraries: `issue` runs before this
    /// returns, and its work runs at this point of the stream.
    #[inline(always)]
    pub fn issue_now(&mut self, issue: impl FnOnce(&hip::Stream) -> Result) -> Result {
        match self.hip {
            Some(hip) => issue(hip),
            None => self.issue_on_held(issue),
        }
    }

    #[cold]
    fn issue_on_held(&mut self, issue: impl FnOnce(&hip::Stream) -> Result) -> Result {
        let known = self.state.detour.as_ref().and_then(|detour| detour.upgrade()?.downcast::<Detour>().ok());
        let (start, mut detour) = (Instant::now(), known);
        Patience::Adaptive.until(|| -> Result<bool> {
            self.stream.context.device.fault.settle()?;
            if self.live()?.is_some() || detour.is_some() {
                return Ok(true);
            }
            if self.stream.is_gated() {
                detour = if start.elapsed() > DETOUR_DELAY { Detour::open(self.stream)? } else { None };
            } else if self.stream.backlog_length() == 0 {
                // This puts the stream in line for a channel.
                self.defer(Step::Issue(Box::new(|_| Ok(()))));
            }
            Ok(detour.is_some())
        })?;
        let (None, Some(detour)) = (self.hip, detour) else { return self.hip.map_or(Ok(()), issue) };
        self.state.detour = Some(Arc::downgrade(&(detour.clone() as Arc<dyn Any + Send + Sync>)));
        let (hip, ticket) = (detour.stream()?, detour.tickets.fetch_add(1, Relaxed) + 1);
        detour.turn.span().wait(hip::Condition::AtLeast, hip::Word::U64(ticket), hip)?;
        // The gate comes first, since a library may wait for its own work.
        let (opener, end) = (detour.clone(), Marker::unplaced(self.stream.context.device));
        let awaited = end.clone();
        self.hold(move |status| {
            status?;
            opener.turn[0].store(ticket, Release);
            awaited.wait(Patience::Adaptive)
        });
        let outcome = issue(hip);
        let event = hip::Event::after(hip).map(Arc::new);
        end.place(event.as_ref().ok().cloned());
        outcome.and(event.map(drop).map_err(Error::from))
    }

    /// The number of this lane's `Submission`.
    #[inline]
    pub fn submission(&self) -> u64 {
        self.stream.submitted.load(SeqCst) + 1
    }

    /// A buffer that is kept from one launch to the next, so that a launch allocates nothing.
    #[inline]
    pub fn argument_buffer(&mut self, size: usize) -> &mut [u8] {
        self.state.argument.clear();
        self.state.argument.resize(size, 0);
        &mut self.state.argument
    }

    /// Remembers a kernel, to name it after a fault.
    #[inline]
    pub fn note_kernel(&mut self, name: &Arc<str>) {
        let address = name.as_ptr().addr();
        if std::mem::replace(&mut self.state.latest_kernel, address) != address {
            *self.stream.latest_kernel.lock() = Some(name.clone());
        }
    }

    /// Gives a buffer back to its allocator, for use behind what the stream has now.
    pub fn release(&self, buffer: &hip::Buffer) -> Result {
        buffer.release_behind(self.stream.mark()?, self.stream.order);
        Ok(())
    }
}

impl Drop for Lane<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.stream.role != Role::Blocking {
            // Only the holder of the lane writes it, and a plain store is far cheaper than an addition.
            return self.stream.submitted.store(self.submission(), Release);
        }
        self.stream.submitted.fetch_add(1, SeqCst);
        let unjoined = &self.stream.queues.has_unjoined_work;
        if !unjoined.load(SeqCst) {
            unjoined.store(true, SeqCst);
        }
    }
}

impl Detour {
    /// `None` if no channel may wait at present.
    fn open(stream: &Stream) -> Result<Option<Arc<Self>>> {
        let (channels, turn) = (stream.channels.clone(), Shared::zeroed(&stream.context.device.allocators.pinned, 1)?);
        let detour = Arc::new(Self { channels, channel: OnceLock::new(), tickets: AtomicU64::new(0), turn });
        let channel = detour.channels.try_take(Arc::<Self>::downgrade(&detour), stream.hip_priority())?;
        let may_park = channel.is_some_and(|channel| detour.channels.may_park(*detour.channel.get_or_init(|| channel)));
        Ok(may_park.then_some(detour))
    }

    fn stream(&self) -> Result<&hip::Stream> {
        self.channel.get().and_then(|&channel| self.channels.stream(channel)).ok_or(CUDA_ERROR_UNKNOWN.into())
    }
}

/// It keeps its channel until it is dropped, and never applies for one.
impl Tenant for Detour {
    fn vacate(&self, _: usize) -> bool {
        false
    }

    fn move_in(self: Arc<Self>, _: Option<usize>) {}
}
