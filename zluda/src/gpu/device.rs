//! A GPU as CUDA programs see it, with what all of its contexts share.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use config::{ComputeCapability, settings};
use once_cell::sync::OnceCell;

use super::allocators::Allocators;
use super::fault::Fault;
use super::order::Identity;
use crate::prelude::*;

pub struct Gpu {
    pub ordinal: CUdevice,
    /// How many devices the program sees.
    pub device_count: usize,
    /// The compute capability that it reports.
    pub capability: ComputeCapability,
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

    pub allocators: Allocators,

    /// Whether work on another device has been able to use this one's memory.
    is_shared: AtomicBool,
    stack_size: AtomicUsize,
    utility_stream: OnceCell<hip::Stream>,
    /// Idle streams. Destroying one in HIP waits for whatever shares its hardware queue, so they are used again.
    spare_streams: Mutex<Vec<(hip::Priority, hip::Stream)>>,
}

/// What a higher layer keeps for each GPU.
pub struct PerGpu<T>(OnceLock<Box<[T]>>);

/// How many spare streams outlast a context.
const SPARE_STREAMS: usize = 16;

impl Gpu {
    pub fn new(
        ordinal: CUdevice,
        device_count: usize,
        hip: hip::Device,
        identity: Identity,
        target: ptx::Target,
    ) -> Result<Self> {
        let name = hip.name()?;
        log::info!("device {ordinal} is {name} ({target})");
        Ok(Self {
            ordinal,
            device_count,
            capability: settings::CC.get(),
            hip,
            identity,
            name,
            options: cache::options_from_settings(target),
            multiprocessors: hip.attribute(hip::Attribute::MultiprocessorCount)? as u32,
            threads_per_multiprocessor: hip.attribute(hip::Attribute::MaxThreadsPerMultiProcessor)? as u32,
            shared_memory: hip.attribute(hip::Attribute::MaxSharedMemoryPerBlock)? as u32,
            fault: Fault::default(),

            allocators: if settings::SANITIZE.get() { Allocators::exact(hip) } else { Allocators::caching(hip) },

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

    /// Gives HIP back what is kept for reuse, once the last context is gone.
    pub fn tidy(&self) {
        self.allocators.flush();
        let mut spare = self.spare_streams.lock();
        let kept = spare.len().min(SPARE_STREAMS);
        let _surplus = spare.split_off(kept);
        drop(spare);
    }

    /// Whether the driver's own uploads are complete, or have failed.
    pub fn has_finished_uploads(&self) -> bool {
        self.utility_stream.get().is_none_or(|stream| stream.is_idle() != Ok(false))
    }

    /// HIP has one stack size for the device, so it is the largest that any context has wanted.
    pub fn grow_stack(&self, size: usize) -> Result {
        if self.stack_size.fetch_max(size, Ordering::Relaxed) < size {
            self.hip.set_stack_size(self.stack_size.load(Ordering::Relaxed))?;
        }
        Ok(())
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    pub fn can_access(&self, peer: &Gpu) -> Result<bool> {
        Ok(self.ordinal != peer.ordinal && self.hip.can_access(peer.hip)?)
    }

    /// HIP grants access between whole devices, and we never take it back.
    pub fn enable_access(&self, peer: &Gpu) -> Result {
        if !self.can_access(peer)? {
            return Err(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED.into());
        }
        peer.share();
        Ok(self.hip.enable_access(peer.hip)?)
    }

    pub fn has_atomics_to(&self, peer: &Gpu) -> Result<bool> {
        Ok(self.can_access(peer)? && self.hip.has_atomics_to(peer.hip)?)
    }
    /// Notes that another device may use this one's memory.
    pub fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }
}

impl<T: Default> PerGpu<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn of(&self, device: &Gpu) -> &T {
        &self.0.get_or_init(|| (0..device.device_count).map(|_| T::default()).collect())[device.ordinal as usize]
    }
}
