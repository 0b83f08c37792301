//! The memory behind `trap`, `assert`, `printf`, `malloc` and grid synchronisation. The device's half is in `runtime/`.

use std::sync::atomic::{AtomicU64, Ordering};

use super::messages::{Messages, Ring};

/// The bytes behind [`super::Hidden::GridWorkspace`].
pub const GRID_WORKSPACE_SIZE: u64 = 8;

/// All that the routines update atomically: the position at which the next message starts, and from byte 64 on, the 32
/// locks of 32 bits that 128-bit atomics take, each by its address.
pub const DEVICE_STATE_SIZE: usize = 192;

/// One for each context, in zeroed memory that the host and the device both see. The device only loads and stores
/// there, since atomics on host memory do nothing where the bus lacks them.
///
/// The driver sets the buffer and the heap before the first launch that needs them.
#[derive(Clone, Copy, Debug)]
pub struct Services<'a>(&'a [AtomicU64]);

/// The words of [`Services`]. The routines of `runtime/` name them by their offsets in bytes.
#[derive(Clone, Copy)]
enum Field {
    /// 0, or the [`FaultKind`] of a thread that failed, with its line in the upper half.
    Fault = 0,
    /// The device's address of a ring of 64-bit words, in zeroed memory that the host and the device both see.
    MessageBuffer = 8,
    /// How many words the ring has.
    MessageCapacity = 16,
    /// The address of [`DEVICE_STATE_SIZE`] zeroed bytes of device memory.
    DeviceState = 24,
    /// The position up to which the host has taken messages.
    Taken = 32,
    /// Not 0 if a message has been written over one that the host had not taken, or was too long for the ring.
    Overflow = 40,
    /// The address of the device memory that [`HeapLayout`] describes.
    Heap = 48,
    /// [`HeapLayout::units`]
    HeapUnits = 56,
    /// 0, or an address that a failed thread reads, so that the page fault stops all work on the GPU.
    StopAddress = 64,
    /// The bytes that `%ld` takes: those of the host's `long`, which has 4 on Windows.
    LongSize = 72,
}

/// Why a kernel stopped itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The PTX line, or 0 for an assertion, whose message says where it is.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum FaultKind {
    /// `trap` or `brkpt`: `CUDA_ERROR_LAUNCH_FAILED`.
    Trap = 1,
    /// `assert`: `CUDA_ERROR_ASSERT`.
    Assertion = 2,
    /// `alloca` ran out of stack: `CUDA_ERROR_HARDWARE_STACK_ERROR`.
    StackOverflow = 3,
    /// A call through a pointer to no function that fits: `CUDA_ERROR_INVALID_PC`.
    BadCall = 4,
    /// A surface access with `.trap` left its bounds: `CUDA_ERROR_ILLEGAL_ADDRESS`.
    OutsideSurface = 5,
}

impl<'a> Services<'a> {
    pub const WORDS: usize = 10;

    /// `words` has [`Self::WORDS`] elements.
    pub fn over(words: &'a [AtomicU64]) -> Self {
        Self(words)
    }

    fn field(self, field: Field) -> &'a AtomicU64 {
        &self.0[field as usize / size_of::<u64>()]
    }

    pub fn set_device_state(self, address: u64) {
        self.field(Field::DeviceState).store(address, Ordering::Release);
    }

    /// Without it, a thread that fails ends only its own wave.
    pub fn set_stop_address(self, address: u64) {
        self.field(Field::StopAddress).store(address, Ordering::Release);
    }

    pub fn set_messages(self, ring: u64, words: usize) {
        self.field(Field::MessageBuffer).store(ring, Ordering::Release);
        self.field(Field::MessageCapacity).store(words as u64, Ordering::Release);
        self.field(Field::LongSize).store(size_of::<std::ffi::c_long>() as u64, Ordering::Release);
    }

    pub fn set_heap(self, address: u64, layout: HeapLayout) {
        self.field(Field::Heap).store(address, Ordering::Release);
        self.field(Field::HeapUnits).store(layout.units, Ordering::Release);
    }

    pub fn fault(self) -> Option<Fault> {
        let record = self.field(Field::Fault).load(Ordering::Acquire);
        let kind = match record as u32 {
            0 => return None,
            2 => FaultKind::Assertion,
            3 => FaultKind::StackOverflow,
            4 => FaultKind::BadCall,
            5 => FaultKind::OutsideSurface,
            _ => FaultKind::Trap,
        };
        Some(Fault { kind, line: (record >> 32) as u32 })
    }

    /// Takes the finished messages from the ring. Kernels may be running; one host thread at a time.
    pub fn take_messages(self, ring: &[AtomicU64]) -> Messages {
        let (ring, start) = (Ring(ring), self.field(Field::Taken).load(Ordering::Relaxed));
        let has_overflowed = self.field(Field::Overflow).swap(0, Ordering::Acquire) != 0;
        // After a fault, an unfinished message stays so for good.
        let has_gaps = has_overflowed || self.fault().is_some();
        let (mut messages, end) = if has_gaps { ring.search(start) } else { ring.follow(start) };
        if has_gaps {
            messages.are_some_lost = has_overflowed && (messages.are_some_lost || messages.list.is_empty());
        }
        self.field(Field::Taken).store(end, Ordering::Release);
        messages
    }
}

/// The device heap: a cursor, a bitmap with one bit for each unit of 32 bytes, then the units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapLayout {
    /// The bytes of device memory to allocate.
    pub size: u64,
    /// How many bytes at its start must be zero.
    pub zeroed: u64,
    pub units: u64,
}

impl HeapLayout {
    /// The layout for `CU_LIMIT_MALLOC_HEAP_SIZE`.
    pub fn new(limit: u64) -> Self {
        let units = limit.div_ceil(32).next_multiple_of(128);
        let zeroed = 16 + units / 8;
        Self { size: zeroed.saturating_add(units.saturating_mul(32)), zeroed, units }
    }
}
