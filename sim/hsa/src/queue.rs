//! AQL queues. Each has a thread that takes its packets in order, so queues run beside each other and the host.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use gpu::{Alignment, Dispatch, Gpu, MemoryKind};
use parking_lot::RwLock;

use crate::clock;
use crate::executable::Loader;
use crate::ids::Agent;
use crate::memory::{Block, Memory};
use crate::report::Reporter;
use crate::signal::{Condition, Signal, Waker};
use crate::status::{Result, Status};

/// The start of `amd_queue_t`, which is the handle. HIP and kernels read it directly.
#[repr(C)]
pub struct Header {
    kind: u32,
    features: u32,
    ring: u64,
    doorbell: u64,
    size: u64,
    id: u64,
    _reserved: [u64; 2],
    pub write_index: AtomicU64,
    lds_aperture_high: u32,
    scratch_aperture_high: u32,
    _unused: [u64; 7],
    pub read_index: AtomicU64,
}

const _: () =
    assert!(std::mem::offset_of!(Header, write_index) == 56 && std::mem::offset_of!(Header, read_index) == 128);

pub const MAX_QUEUE_SIZE: u32 = 1 << 17;
/// The ring follows the whole `amd_queue_t`.
const RING_OFFSET: u64 = 256;
const QUEUE_COOPERATIVE: u32 = 2;
const FEATURE_KERNEL_DISPATCH: u32 = 1;

/// A packet as 16 words. The low byte of the first is its type.
type Slot = [AtomicU32; 16];

/// AMD's barrier that waits for a signal to have some value: a packet of the vendor's type, with 2 in its third byte.
const PACKET_VENDOR: u8 = 0;
const BARRIER_VALUE: u8 = 2;
const PACKET_INVALID: u8 = 1;
const PACKET_DISPATCH: u8 = 2;
const PACKET_BARRIER_AND: u8 = 3;
const PACKET_BARRIER_OR: u8 = 5;

/// HIP's own aborts the process.
#[derive(Clone, Copy)]
pub struct ErrorCallback {
    pub function: extern "C" fn(Status, queue: u64, data: *mut c_void),
    pub data: usize,
}

/// What a queue works with.
#[derive(Clone, Copy)]
pub struct Device {
    pub agent: Agent,
    pub gpu: &'static Gpu,
    pub memory: &'static Memory,
    pub loader: &'static Loader,
    pub reporter: &'static Reporter,
}

pub struct Queue {
    device: Device,
    block: Block,
    size: u64,
    is_cooperative: bool,
    /// A bit for each that its workgroups may use.
    pub compute_units: AtomicU32,
    doorbell: &'static Signal,
    on_error: Option<ErrorCallback>,
    waker: Arc<Waker>,
    is_destroyed: Arc<AtomicBool>,
}

/// The live queues. A queue's handle is the address of its header, since HIP reads that.
#[derive(Default)]
pub struct Queues(RwLock<HashMap<u64, Arc<Queue>>>);

impl Queues {
    pub fn create(&self, device: Device, size: u32, kind: u32, on_error: Option<ErrorCallback>) -> Result<u64> {
        let queue = Queue::create(device, size, kind, on_error)?;
        let handle = queue.handle();
        self.0.write().insert(handle, queue);
        Ok(handle)
    }

    pub fn get(&self, handle: u64) -> Result<Arc<Queue>> {
        self.0.read().get(&handle).cloned().ok_or(Status::INVALID_QUEUE)
    }

    pub fn destroy(&self, handle: u64) -> Result {
        self.0.write().remove(&handle).map(|queue| queue.destroy()).ok_or(Status::INVALID_QUEUE)
    }
}

impl Queue {
    fn create(device: Device, size: u32, kind: u32, on_error: Option<ErrorCallback>) -> Result<Arc<Queue>> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        if !size.is_power_of_two() || size > MAX_QUEUE_SIZE {
            return Err(Status::INVALID_ARGUMENT);
        }
        let size = u64::from(size);
        let block = device.memory.block(RING_OFFSET + size * size_of::<Slot>() as u64, MemoryKind::Host)?;
        let doorbell = Signal::create(device.memory, 0)?;
        let header = Header {
            kind,
            features: FEATURE_KERNEL_DISPATCH,
            ring: block.address() + RING_OFFSET,
            doorbell: doorbell.handle(),
            size,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            _reserved: [0; 2],
            write_index: AtomicU64::new(0),
            lds_aperture_high: (isa::apertures::LDS_APERTURE >> 32) as u32,
            scratch_aperture_high: (isa::apertures::SCRATCH_APERTURE >> 32) as u32,
            _unused: [0; 7],
            read_index: AtomicU64::new(0),
        };
        // SAFETY: the block is new, page-aligned and larger than the header.
        unsafe { (block.address() as *mut Header).write(header) };

        let is_cooperative = kind == QUEUE_COOPERATIVE;
        let queue = Arc::new(Queue {
            device,
            block,
            size,
            is_cooperative,
            compute_units: AtomicU32::new(u32::MAX),
            doorbell,
            on_error,
            waker: Waker::new(),
            is_destroyed: Arc::default(),
        });
        (0..size).for_each(|index| queue.slot(index)[0].store(PACKET_INVALID.into(), Ordering::Relaxed));
        let served = queue.clone();
        std::thread::Builder::new().name("sim-queue".into()).spawn(move || served.serve())?;
        Ok(queue)
    }

    /// Abandons what is queued or running. The thread frees the queue when it has noticed.
    fn destroy(&self) {
        self.is_destroyed.store(true, Ordering::SeqCst);
        self.waker.wake();
    }

    pub fn handle(&self) -> u64 {
        self.block.address()
    }

    pub fn header(&self) -> &Header {
        // SAFETY: `create` wrote the header, and it lives as long as the block.
        unsafe { &*(self.handle() as *const Header) }
    }

    fn raise(&self, status: Status) {
        if let Some(ErrorCallback { function, data }) = self.on_error {
            function(status, self.handle(), data as *mut c_void);
        }
    }

    fn slot(&self, index: u64) -> &Slot {
        // SAFETY: the block holds `size` slots after the header, and any bits are valid atomics.
        unsafe { &*((self.handle() + RING_OFFSET) as *const Slot).add((index % self.size) as usize) }
    }

    /// A queue that has stopped completes nothing more, not even the packet that it was at.
    fn is_stopped(&self) -> bool {
        self.is_destroyed.load(Ordering::SeqCst) || self.device.reporter.is_evicted(self.device.agent)
    }

    fn serve(&self) {
        for index in 0.. {
            let slot = self.slot(index);
            // HIP writes the body, then the header, then the doorbell.
            if !self.wait(&[self.doorbell], || slot[0].load(Ordering::Acquire) as u8 != PACKET_INVALID) {
                return;
            }
            if self.is_stopped() {
                return;
            }
            let packet = Packet(slot.each_ref().map(|word| word.load(Ordering::Relaxed)));
            let start_time = self.process(&packet, index);
            if self.is_stopped() {
                return;
            }
            slot[0].store(PACKET_INVALID.into(), Ordering::Release);
            self.header().read_index.store(index + 1, Ordering::Release);
            if let Ok(completion) = Signal::from_handle(self.device.memory, packet.quadword(7)) {
                completion.complete(start_time);
            }
        }
    }

    /// Gives the time at which the packet's work began.
    fn process(&self, packet: &Packet, index: u64) -> u64 {
        let Device { agent, gpu, memory, reporter, .. } = self.device;
        let start_time = clock::timestamp();
        match packet.0[0] as u8 {
            PACKET_DISPATCH => {
                let dispatch = self.dispatch(packet, index);
                let outcome = memory.while_in_use(|| gpu.run(&dispatch));
                if !self.is_stopped()
                    && let Err(status) = reporter.dispatch_done(agent, &dispatch, &outcome)
                {
                    self.raise(status);
                }
                start_time
            }
            kind @ (PACKET_BARRIER_AND | PACKET_BARRIER_OR) => {
                let all: Vec<_> = (1..=5)
                    .filter_map(|at| Signal::from_handle(self.device.memory, packet.quadword(at)).ok())
                    .collect();
                let mut pending = all.clone();
                self.wait(&all, || {
                    pending.retain(|signal| signal.load() != 0);
                    pending.is_empty() || (kind == PACKET_BARRIER_OR && pending.len() < all.len())
                });
                clock::timestamp()
            }
            PACKET_VENDOR if (packet.0[0] >> 16) as u8 == BARRIER_VALUE => {
                if let Ok(signal) = Signal::from_handle(memory, packet.quadword(1)) {
                    let condition = Condition { comparison: packet.0[8], operand: packet.quadword(2) as i64 };
                    self.wait_for_value(signal, condition, packet.quadword(3) as i64);
                }
                clock::timestamp()
            }
            kind => {
                log::error!("the software GPU got an AQL packet of type {kind}, which it does not know");
                self.raise(Status::INVALID_PACKET_FORMAT);
                start_time
            }
        }
    }

    fn dispatch(&self, packet: &Packet, index: u64) -> Dispatch {
        let (Packet(words), origin) = (packet, Origin::of(self.device, packet.quadword(4)));
        Dispatch {
            workgroup_size: [words[1] as u16, (words[1] >> 16) as u16, words[2] as u16],
            grid_size: [words[3], words[4], words[5]],
            private_segment_size: words[6],
            group_segment_size: words[7],
            kernel_object: packet.quadword(4),
            kernarg_address: packet.quadword(5),
            packet_address: std::ptr::from_ref(self.slot(index)) as u64,
            queue_address: self.handle(),
            dispatch_id: index,
            cooperative: self.is_cooperative,
            cancel: vec![self.is_destroyed.clone(), self.device.reporter.eviction(self.device.agent).clone()],
            alignment: if origin.is_aligned { Alignment::Natural } else { Alignment::Any },
            marks_racing_accesses: origin.marks_racing_accesses,
            is_copy: origin.is_copy,
            is_profiled: self.device.reporter.keeps_stats(),
            compute_units: Some(self.compute_units.load(Ordering::Relaxed)),
        }
    }

    /// Kernels and the host may store to this signal as to plain memory, which wakes nobody, so it is also polled.
    fn wait_for_value(&self, signal: &'static Signal, condition: Condition, mask: i64) {
        const POLL: Duration = Duration::from_millis(1);
        let is_done = || self.is_stopped() || condition.holds(signal.load() & mask);
        while !is_done() {
            self.waker.sleep_until([signal], Some(Instant::now() + POLL), is_done);
        }
    }

    /// Gives `false` if the queue was destroyed meanwhile.
    fn wait(&self, signals: &[&'static Signal], mut is_done: impl FnMut() -> bool) -> bool {
        let is_destroyed = || self.is_destroyed.load(Ordering::SeqCst);
        if !is_done() {
            self.waker.sleep_until(signals, None, || is_destroyed() || is_done());
        }
        !is_destroyed()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // It fails only if HIP has destroyed the doorbell itself.
        let _ = self.doorbell.destroy(self.device.memory);
    }
}

/// What the sanitizer must know of a kernel.
#[derive(Default)]
struct Origin {
    /// Whether its code object promises, by defining a symbol, that no accesses were merged into one that is less aligned.
    is_aligned: bool,
    /// Whether it promises in the same way to raise its priority around each access that may race.
    marks_racing_accesses: bool,
    /// Whether it is one of those with which HIP copies and fills.
    is_copy: bool,
}

impl Origin {
    fn of(device: Device, kernel_object: u64) -> Origin {
        let object = device.gpu.config().sanitize.then(|| device.loader.object_at(kernel_object)).flatten();
        let has = |prefix: &str| {
            object.iter().flat_map(|object| &object.symbols).any(|symbol| symbol.name.starts_with(prefix))
        };
        Origin {
            is_aligned: has("natural_alignment"),
            marks_racing_accesses: has("marks_racing_accesses"),
            is_copy: has("__amd_rocclr_"),
        }
    }
}

struct Packet([u32; 16]);

impl Packet {
    fn quadword(&self, index: usize) -> u64 {
        u64::from(self.0[2 * index]) | u64::from(self.0[2 * index + 1]) << 32
    }
}
