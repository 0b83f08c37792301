//! A GPU as CUDA programs see it, with what all of its contexts share.

mod attributes;
mod fault;
mod order;
mod peer;
mod queries;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use config::settings;
use once_cell::sync::OnceCell;

use self::fault::Fault;
pub use self::fault::note_memory_fault;
use self::order::Identity;
use crate::context::Context;
use crate::context::primary::Primary;
use crate::driver;
use crate::graph::MemoryCounters;
use crate::memory::Allocators;
use crate::memory::pool::Pools;
use crate::prelude::*;

pub mod entries {
    pub use super::attributes::*;
    pub use super::peer::*;
    pub use super::queries::*;
}

pub struct Device {
    pub ordinal: CUdevice,
    pub hip: hip::Device,
    pub identity: Identity,
    pub name: String,
    /// What its kernels are compiled with.
    pub options: ptx::Options,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// The bytes of shared memory that a multiprocessor has, and that one block can opt in to.
    pub shared_memory: u32,
    pub fault: Fault,
    pub primary: Primary,
    pub allocators: Allocators,
    pub pools: Pools,
    pub graph_memory: MemoryCounters,
    /// Those that are alive.
    pub contexts: RwLock<Vec<Arc<Context>>>,
    /// Whether work on another device has been able to use this one's memory.
    is_shared: AtomicBool,
    stack_size: AtomicUsize,
    utility_stream: OnceCell<hip::Stream>,
    /// Idle streams. Destroying one in HIP waits for whatever shares its hardware queue, so they are used again.
    spare_streams: Mutex<Vec<(hip::Priority, hip::Stream)>>,
}

/// How many spare streams outlast a context.
const SPARE_STREAMS: usize = 16;

pub fn get(ordinal: CUdevice) -> Result<&'static Device> {
    driver::get()?.devices.get(ordinal as usize).ok_or(CUDA_ERROR_INVALID_DEVICE.into())
}

/// The devices that the program may see, in CUDA's order.
pub fn discover(runtime: &hip::Runtime) -> Result<Vec<Device>> {
    let mut usable = Vec::new();
    let mut complaint = String::new();
    for &hip in &runtime.devices {
        match hip.architecture()?.parse::<ptx::Target>() {
            Ok(target) => usable.push((Identity::of(hip)?, (hip, target))),
            Err(unknown) => {
                complaint = unknown.to_string();
                log::info!("leaving out a GPU: {complaint}");
            }
        }
    }
    if usable.is_empty() {
        return Err(Error::new(CUDA_ERROR_NO_DEVICE, complaint));
    }
    let by_bus = std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID");
    let list = std::env::var_os("CUDA_VISIBLE_DEVICES").filter(|_| !runtime.was_loaded);
    let visible = order::arrange(usable, by_bus, list.as_ref().map(|list| list.to_string_lossy()).as_deref())?;
    let make = |(ordinal, (identity, (hip, target)))| Device::new(ordinal, hip, identity, target);
    (0..).zip(visible).map(make).collect()
}

impl Device {
    fn new(ordinal: CUdevice, hip: hip::Device, identity: Identity, target: ptx::Target) -> Result<Self> {
        let name = hip.name()?;
        log::info!("device {ordinal} is {name} ({target})");
        Ok(Self {
            ordinal,
            hip,
            identity,
            name,
            options: cache::options_from_settings(target),
            multiprocessors: hip.attribute(hip::Attribute::MultiprocessorCount)? as u32,
            threads_per_multiprocessor: hip.attribute(hip::Attribute::MaxThreadsPerMultiProcessor)? as u32,
            shared_memory: hip.attribute(hip::Attribute::MaxSharedMemoryPerBlock)? as u32,
            fault: Fault::default(),
            primary: Primary::default(),
            allocators: if settings::SANITIZE.get() { Allocators::exact(hip) } else { Allocators::caching(hip) },
            pools: Pools::default(),
            graph_memory: MemoryCounters::default(),
            contexts: RwLock::default(),
            is_shared: AtomicBool::new(false),
            stack_size: AtomicUsize::new(0),
            utility_stream: OnceCell::new(),
            spare_streams: Mutex::default(),
        })
    }

    /// The stream for the driver's own uploads. No stream of the program has its priority, so it never waits for one.
    pub fn utility_stream(&self) -> Result<&hip::Stream> {
        Ok(self.utility_stream.get_or_try_init(|| hip::Stream::new(self.hip, hip::Priority::Low))?)
    }

    pub fn take_stream(&self, priority: hip::Priority) -> Result<hip::Stream> {
        let mut spare = self.spare_streams.lock();
        match spare.iter().rposition(|(own, _)| *own == priority) {
            Some(index) => Ok(spare.remove(index).1),
            None => {
                drop(spare);
                Ok(hip::Stream::new(self.hip, priority)?)
            }
        }
    }

    pub fn return_stream(&self, priority: hip::Priority, stream: hip::Stream) {
        self.spare_streams.lock().push((priority, stream));
    }

    /// Gives HIP back what is kept for reuse, if the last context is gone.
    pub fn tidy_if_unused(&self) {
        if self.contexts.read().is_empty() {
            self.allocators.flush();
            let mut spare = self.spare_streams.lock();
            let kept = spare.len().min(SPARE_STREAMS);
            let _surplus = spare.split_off(kept);
            drop(spare);
        }
    }

    /// HIP has one stack size for the device, so it is the largest that any context has wanted.
    pub fn grow_stack(&self, size: usize) -> Result {
        if self.stack_size.fetch_max(size, Ordering::Relaxed) < size {
            self.hip.set_stack_size(self.stack_size.load(Ordering::Relaxed))?;
        }
        Ok(())
    }

    /// Whether all work on the device is known to be complete. HIP is not asked.
    pub fn is_idle(&self) -> bool {
        self.contexts.read().iter().all(|context| context.queues.are_idle())
    }

    /// Asks HIP whether all work is complete, and prints what that work has printed. Work that has failed is over too.
    pub fn has_finished(&self) -> bool {
        let contexts = self.contexts.read().clone();
        let is_done = |context: &Arc<Context>| {
            let is_done = context.queues.busy().iter().all(|queue| queue.poll().unwrap_or(true));
            context.services.collect();
            is_done
        };
        contexts.iter().all(is_done) && self.utility_stream.get().is_none_or(|stream| stream.is_idle() != Ok(false))
    }

    /// Waits for all work that could use this device's memory.
    pub fn wait_for_users(&self) -> Result {
        if self.is_shared.load(Ordering::Relaxed) { wait_for_all() } else { self.wait() }
    }

    /// Notes that another device may use this one's memory.
    pub fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    fn wait(&self) -> Result {
        if self.is_idle() {
            return Ok(());
        }
        let contexts = self.contexts.read().clone();
        contexts.iter().try_for_each(|context| context.queues.wait())
    }
}

/// Waits for all work on every device.
pub fn wait_for_all() -> Result {
    driver::get()?.devices.iter().try_for_each(Device::wait)
}
