//! Channels: the few streams of HIP's through which all work reaches a device. Each has a hardware queue of its own.
//!
//! A hardware queue runs its work in order, so two streams that shared one would hold each other up. A channel therefore
//! has one tenant at a time. The tenant keeps it until its work is complete and another asks for it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, Weak};
use std::time::{Duration, Instant};

use hip::Patience;
use once_cell::sync::OnceCell;

use crate::base::worker;
use crate::gpu::{Gpu, PerGpu};
use crate::prelude::*;

/// Channels of normal and of high priority. A Radeon has eight hardware queues for all processes, and HIP and the
/// driver's uploads take one each.
const ON_RADEON: [usize; 2] = [4, 2];
const ON_INSTINCT: [usize; 2] = [12, 4];
const ON_PARTITION: [usize; 2] = [3, 0];
/// How long an applicant waits before the tenants are told to make way.
const FAIR_WAIT: Duration = Duration::from_millis(5);

/// Whether a device may have work on channels besides its ordinary ones.
static HAS_PARTITIONS: AtomicBool = AtomicBool::new(false);

pub trait Tenant: Send + Sync {
    /// Gives the channel up, if all of its work there is complete. It must not block.
    fn vacate(&self, channel: usize) -> bool;

    /// Whether its work is known to be complete. HIP is not asked.
    fn is_idle(&self) -> bool {
        false
    }

    /// Ends the wait that [`Channels::apply`] has begun. After a fault there is no channel.
    fn move_in(self: Arc<Self>, channel: Option<usize>);
}

pub struct Channels {
    pub device: &'static Gpu,
    /// The multiprocessors that their kernels may use, if not all.
    partition: Option<Vec<u32>>,
    /// Those of normal priority come first.
    list: Box<[Channel]>,
    normal_count: usize,
    /// Who waits for a channel, and with which priority. While there is one, a thread of ours serves them.
    applicants: Mutex<VecDeque<(Arc<dyn Tenant>, hip::Priority)>>,
    is_contended: AtomicBool,
}

#[derive(Default)]
struct Channel {
    hip: OnceCell<hip::Stream>,
    tenant: Mutex<Option<Weak<dyn Tenant>>>,
    /// Whether its work includes a wait, which occupies the hardware queue while nothing runs.
    is_parked: AtomicBool,
}

impl Channels {
    /// Those that all ordinary contexts of the device share.
    pub fn of(device: &'static Gpu) -> Arc<Self> {
        static ALL: PerGpu<OnceLock<Arc<Channels>>> = PerGpu::new();
        let make = || {
            let [normal, high] = if device.is_instinct() { ON_INSTINCT } else { ON_RADEON };
            let runtime = device.system.runtime;
            let most = runtime.hardware_queues.max(1);
            let normal = if runtime.are_queues_chosen { most } else { normal.min(most) };
            Self::new(device, None, [normal, high.min(most)])
        };
        ALL.of(device).get_or_init(make).clone()
    }

    pub fn on_partition(device: &'static Gpu, multiprocessors: Vec<u32>) -> Arc<Self> {
        HAS_PARTITIONS.store(true, Ordering::Relaxed);
        Self::new(device, Some(multiprocessors), ON_PARTITION)
    }

    fn new(device: &'static Gpu, partition: Option<Vec<u32>>, [normal_count, high]: [usize; 2]) -> Arc<Self> {
        let list = (0..normal_count + high).map(|_| Channel::default()).collect();
        Arc::new(Self {
            device,
            partition,
            list,
            normal_count,
            applicants: Mutex::default(),
            is_contended: false.into(),
        })
    }

    /// `None` for a number that names no channel.
    #[inline(always)]
    pub fn stream(&self, channel: usize) -> Option<&hip::Stream> {
        self.list.get(channel)?.hip.get()
    }

    /// Whether a tenant should give its channel up before it queues more work.
    #[inline(always)]
    pub fn is_contended(&self) -> bool {
        self.is_contended.load(Ordering::Relaxed)
    }

    /// Whether the device is known to have no work but on this channel.
    pub fn are_others_idle(&self, channel: usize) -> bool {
        let is_idle = |other: &Channel| {
            // Dropping the last reference to a tenant may release its channel, so the lock ends first.
            let tenant = other.tenant.lock().as_ref().and_then(Weak::upgrade);
            tenant.is_none_or(|tenant| tenant.is_idle())
        };
        !HAS_PARTITIONS.load(Ordering::Relaxed)
            && self.list.iter().enumerate().all(|(number, other)| number == channel || is_idle(other))
    }

    /// A channel, if one can be had at once and nobody is waiting for one.
    pub fn try_take(&self, tenant: Weak<dyn Tenant>, priority: hip::Priority) -> Result<Option<usize>> {
        if self.applicants.lock().is_empty() { self.find(&tenant, priority) } else { Ok(None) }
    }

    /// Has the tenant moved in once its turn has come.
    pub fn apply(self: &Arc<Self>, tenant: Arc<dyn Tenant>, priority: hip::Priority) {
        let mut applicants = self.applicants.lock();
        // The first one is being served.
        let is_less_urgent = |place: &usize| priority == hip::Priority::High && applicants[*place].1 != priority;
        let place = (1..applicants.len()).find(is_less_urgent).unwrap_or(applicants.len());
        applicants.insert(place, (tenant, priority));
        if applicants.len() == 1 {
            let channels = self.clone();
            worker::beside_others(move || channels.serve());
        }
    }

    /// The tenant's work there is complete.
    pub fn release(&self, channel: usize) {
        self.list[channel].is_parked.store(false, Ordering::Relaxed);
        *self.list[channel].tenant.lock() = None;
    }

    /// Whether the channel's tenant may leave a wait to the hardware. Half of the channels are kept free of waits, for
    /// the work that will end them.
    pub fn may_park(&self, channel: usize) -> bool {
        let own = &self.list[channel];
        let has_room = || self.list.iter().filter(|it| it.is_parked()).count() < self.list.len() / 2;
        if !own.is_parked() && !has_room() {
            self.list.iter().filter(|it| it.is_parked()).for_each(Channel::unpark_if_idle);
        }
        let may_park = own.is_parked() || has_room();
        own.is_parked.store(may_park, Ordering::Relaxed);
        may_park
    }

    fn serve(&self) {
        let mut next = self.applicants.lock().front().cloned();
        while let Some((tenant, priority)) = next {
            let (start, mut channel) = (Instant::now(), None);
            let outcome = Patience::Adaptive.until(|| {
                self.is_contended.store(start.elapsed() > FAIR_WAIT, Ordering::Relaxed);
                channel = self.find(&Arc::downgrade(&tenant), priority)?;
                Ok(channel.is_some() || self.device.fault.has_happened() || hip::is_shut_down())
            });
            self.is_contended.store(false, Ordering::Relaxed);
            if channel.is_none() && self.device.fault.settle().is_ok() {
                self.device.fault.raise(|| outcome.err().unwrap_or(CUDA_ERROR_DEINITIALIZED.into()));
            }
            next = {
                let mut applicants = self.applicants.lock();
                applicants.pop_front();
                applicants.front().cloned()
            };
            tenant.move_in(channel);
        }
    }

    /// A channel of the other priority is better than none. Within a priority, one without a tenant is best.
    fn find(&self, tenant: &Weak<dyn Tenant>, priority: hip::Priority) -> Result<Option<usize>> {
        let mut classes = [0..self.normal_count, self.normal_count..self.list.len()];
        if priority == hip::Priority::High {
            classes.reverse();
        }
        let claim = |class: Range<usize>, evicts: bool| {
            class.into_iter().find(|&channel| {
                let mut slot = self.list[channel].tenant.lock();
                let present = slot.as_ref().and_then(Weak::upgrade);
                let is_free = present.as_ref().is_none_or(|present| evicts && present.vacate(channel));
                if is_free {
                    *slot = Some(tenant.clone());
                }
                // Dropping the last reference to a tenant may release its channel.
                drop(slot);
                is_free
            })
        };
        let found = classes.into_iter().find_map(|class| claim(class.clone(), false).or_else(|| claim(class, true)));
        let Some(channel) = found else { return Ok(None) };
        self.list[channel].is_parked.store(false, Ordering::Relaxed);
        self.list[channel].hip.get_or_try_init(|| self.create(channel)).inspect_err(|_| self.release(channel))?;
        Ok(Some(channel))
    }

    fn create(&self, channel: usize) -> Result<hip::Stream> {
        Ok(match &self.partition {
            Some(multiprocessors) => hip::Stream::on_part(self.device.hip, multiprocessors)?,
            None if channel < self.normal_count => hip::Stream::new(self.device.hip, hip::Priority::Normal)?,
            None => hip::Stream::new(self.device.hip, hip::Priority::High)?,
        })
    }
}

impl Channel {
    fn is_parked(&self) -> bool {
        self.is_parked.load(Ordering::Relaxed)
    }

    fn unpark_if_idle(&self) {
        if self.hip.get().is_none_or(|stream| stream.is_idle() == Ok(true)) {
            self.is_parked.store(false, Ordering::Relaxed);
        }
    }
}
