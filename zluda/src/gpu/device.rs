//! A GPU as CUDA programs see it, with what all of its contexts share.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use config::{ComputeCapability, settings};
use once_cell::sync::OnceCell;

use super::allocators::Allocators;
use super::fault::Fault;
use super::order::Identity;
use crate::base::limits::shared_memory_of;
use crate::prelude::*;

pub struct Gpu {
    pub ordinal: CUdevice,
    pub system: System,
    /// The compute capability that it reports.
    pub capability: ComputeCapability,
    pub hip: hip::Device,
    pub identity: Identity,
    pub name: String,
    /// What its kernels are compiled with.
    pub options: ptx::Options,
    pub multiprocessors: u32,
    pub threads_per_multiprocessor: u32,
    /// The bytes of shared memory that the hardware gives one block.
    pub shared_memory: u32,
    /// The bytes that a block can opt in to. What the hardware lacks of them is kept in global memory.
    pub promised_shared_memory: u32,
    pub fault: Fault,

    pub allocators: Allocators,

    /// Whether work on another device has been able to use this one's memory.
    is_shared: AtomicBool,
    utility_stream: OnceCell<hip::Stream>,
    /// Streams that HIP's captures have used. Destroying one waits for whatever shares its hardware queue.
    capture_streams: Mutex<Vec<hip::Stream>>,
    /// How many grants let this device use each other one's memory, by its ordinal.
    grants: Mutex<BTreeMap<CUdevice, usize>>,
}

/// What a higher layer keeps for each GPU.
pub struct PerGpu<T>(OnceLock<Box<[T]>>);

/// What holds for all devices.
#[derive(Clone, Copy)]
pub struct System {
    /// How many the program sees.
    pub device_count: usize,
    pub runtime: &'static hip::Runtime,
    /// Whether a page fault is reported to us, so that a kernel may cause one to stop the device.
    pub sees_page_faults: bool,
}

/// Lets one device use another's memory, until all such grants are dropped.
pub struct PeerGrant {
    guest: &'static Gpu,
    owner: &'static Gpu,
}

/// Whether a kernel has ever been able to reach memory across PCIe: the host's, or another device's.
static HAS_REMOTE_MEMORY: AtomicBool = AtomicBool::new(false);

pub fn note_remote_memory() {
    HAS_REMOTE_MEMORY.store(true, Ordering::Relaxed);
}

#[inline]
pub fn has_remote_memory() -> bool {
    HAS_REMOTE_MEMORY.load(Ordering::Relaxed)
}

impl Gpu {
    pub fn new(
        ordinal: CUdevice,
        system: System,
        hip: hip::Device,
        identity: Identity,
        target: ptx::Target,
        capability: ComputeCapability,
    ) -> Result<Self> {
        let name = hip.name()?;
        let shared_memory = hip.attribute(hip::Attribute::MaxSharedMemoryPerBlock)? as u32;
        log::info!("device {ordinal} is {name} ({target})");
        Ok(Self {
            ordinal,
            system,
            capability,
            hip,
            identity,
            name,
            options: cache::options_from_settings(target),
            multiprocessors: hip.attribute(hip::Attribute::MultiprocessorCount)? as u32,
            threads_per_multiprocessor: hip.attribute(hip::Attribute::MaxThreadsPerMultiProcessor)? as u32,
            shared_memory,
            promised_shared_memory: shared_memory.max(shared_memory_of(capability)),
            fault: Fault::default(),

            allocators: if settings::SANITIZE.get() { Allocators::exact(hip) } else { Allocators::caching(hip) },

            is_shared: AtomicBool::new(false),
            utility_stream: OnceCell::new(),
            capture_streams: Mutex::default(),
            grants: Mutex::default(),
        })
    }

    /// The stream for the driver's own uploads. It has a hardware queue of its own, so it never waits for the program's work.
    pub fn utility_stream(&self) -> Result<&hip::Stream> {
        Ok(self.utility_stream.get_or_try_init(|| hip::Stream::new(self.hip, hip::Priority::Low))?)
    }

    /// A stream that only ever records. Its priority keeps it from taking a hardware queue that work could have had.
    pub fn take_capture_stream(&self) -> Result<hip::Stream> {
        let spare = self.capture_streams.lock().pop();
        spare.map_or_else(|| Ok(hip::Stream::new(self.hip, hip::Priority::Low)?), Ok)
    }

    pub fn return_capture_stream(&self, stream: hip::Stream) {
        self.capture_streams.lock().push(stream);
    }

    /// A block's shared memory is given out in multiples of this.
    pub fn shared_memory_unit(&self) -> u32 {
        match self.shared_memory {
            // gfx950
            163_840 => 1280,
            _ if self.is_instinct() => 512,
            _ => 1024,
        }
    }

    /// Whether it is one of the data centre's GPUs, whose waves have 64 lanes.
    pub fn is_instinct(&self) -> bool {
        self.hip.attribute(hip::Attribute::WarpSize) == Ok(64)
    }

    /// Whether the driver's own uploads are complete, or have failed.
    pub fn has_finished_uploads(&self) -> bool {
        self.fault.has_happened() || self.utility_stream.get().is_none_or(|stream| stream.is_idle() != Ok(false))
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Relaxed)
    }

    pub fn can_access(&self, peer: &Gpu) -> Result<bool> {
        Ok(self.ordinal != peer.ordinal && self.hip.can_access(peer.hip)?)
    }

    /// HIP grants access between whole devices.
    pub fn grant_access(&'static self, owner: &'static Gpu) -> Result<PeerGrant> {
        if !self.can_access(owner)? {
            return Err(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED.into());
        }
        owner.share();
        let mut grants = self.grants.lock();
        self.hip.enable_access(owner.hip)?;
        *grants.entry(owner.ordinal).or_default() += 1;
        Ok(PeerGrant { guest: self, owner })
    }

    pub fn has_atomics_to(&self, peer: &Gpu) -> Result<bool> {
        Ok(self.can_access(peer)? && self.hip.has_atomics_to(peer.hip)?)
    }
    /// Notes that another device may use this one's memory.
    pub fn share(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
        note_remote_memory();
    }
}

impl Drop for PeerGrant {
    fn drop(&mut self) {
        let mut grants = self.guest.grants.lock();
        let count = grants.entry(self.owner.ordinal).or_insert(1);
        *count -= 1;
        if *count == 0
            && let Err(error) = self.guest.hip.disable_access(self.owner.hip)
        {
            log::debug!("{error}");
        }
    }
}

impl<T: Default> PerGpu<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn of(&self, device: &Gpu) -> &T {
        &self.0.get_or_init(|| (0..device.system.device_count).map(|_| T::default()).collect())[device.ordinal as usize]
    }
}
