//! The memory behind `trap`, `assert`, `printf`, `malloc` and grid synchronisation. The device's half is in `runtime/`.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// The bytes behind [`super::Hidden::GridWorkspace`].
pub const GRID_WORKSPACE_SIZE: u64 = 8;

/// One for each context, in zeroed memory that the host and the device both see.
///
/// The driver sets the buffer and the heap before the first launch that needs them.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Services {
    /// 0, or the [`FaultKind`] of the first thread that failed. Its wave has ended.
    fault_kind: AtomicU32,
    fault_line: AtomicU32,
    /// The device's address of a ring of 64-bit words, in zeroed memory that the host and the device both see.
    pub message_buffer: AtomicU64,
    /// How many words the ring has.
    pub message_capacity: AtomicU64,
    /// How many words the device has ever reserved.
    reserved: AtomicU64,
    /// How many words the host has ever taken.
    taken: AtomicU64,
    /// How many messages found the ring full. The driver may reset it.
    pub messages_lost: AtomicU64,
    /// The address of the device memory that [`HeapLayout`] describes.
    pub heap: AtomicU64,
    /// [`HeapLayout::units`]
    pub heap_units: AtomicU64,
    /// Taken by 128-bit atomics, each by its address.
    locks: [AtomicU32; 32],
    /// The bytes that `%ld` takes: those of the host's `long`, which has 4 on Windows.
    pub long_size: AtomicU64,
}

/// The routines of `runtime/` name the fields by these offsets.
const _: () = {
    assert!(offset_of!(Services, fault_kind) == 0 && offset_of!(Services, fault_line) == 4);
    assert!(offset_of!(Services, message_buffer) == 8 && offset_of!(Services, message_capacity) == 16);
    assert!(offset_of!(Services, reserved) == 24 && offset_of!(Services, taken) == 32);
    assert!(offset_of!(Services, messages_lost) == 40 && offset_of!(Services, heap) == 48);
    assert!(offset_of!(Services, heap_units) == 56 && offset_of!(Services, locks) == 64);
    assert!(offset_of!(Services, long_size) == 192);
};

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

/// What one thread printed.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// The arguments are those that the format consumes, in order, `*` widths and precisions included.
    Print {
        format: Vec<u8>,
        arguments: Vec<Argument>,
    },
    Assertion(Assertion),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// An `int` in the low 32 bits, or the 64 bits of a `long`, `double` or pointer. A null `%s` is a 0 of this kind.
    Bits(u64),
    /// The text of a `%s`.
    Text(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assertion {
    pub condition: String,
    pub file: String,
    pub function: String,
    pub line: u32,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

/// A message's first word, which is written last, has its length in words below this bit and its kind above.
/// Items follow: a word with 0 and then the bits, or a word with the length plus one and then the padded text.
const KIND_SHIFT: u32 = 32;
const PRINT: u64 = 1;

impl Services {
    pub fn fault(&self) -> Option<Fault> {
        let kind = match self.fault_kind.load(Ordering::Acquire) {
            0 => return None,
            2 => FaultKind::Assertion,
            3 => FaultKind::StackOverflow,
            4 => FaultKind::BadCall,
            5 => FaultKind::OutsideSurface,
            _ => FaultKind::Trap,
        };
        Some(Fault { kind, line: self.fault_line.load(Ordering::Relaxed) })
    }

    /// Removes the finished messages from the ring, oldest first. Kernels may be running; one host thread at a time.
    pub fn take_messages(&self, ring: &[AtomicU64]) -> Vec<Message> {
        let word = |index: u64| &ring[(index % ring.len() as u64) as usize];
        let mut messages = Vec::new();
        let mut next = self.taken.load(Ordering::Relaxed);
        while !ring.is_empty() {
            let header = word(next).load(Ordering::Acquire);
            let length = u64::from(header as u32).min(ring.len() as u64);
            if length == 0 {
                break;
            }
            let words: Vec<u64> = (next..next + length).map(|index| word(index).swap(0, Ordering::Relaxed)).collect();
            messages.extend(decode(header >> KIND_SHIFT, &words[1..]));
            next += length;
            self.taken.store(next, Ordering::Release);
        }
        messages
    }
}

/// `None` if a wild store has damaged the message.
fn decode(kind: u64, mut words: &[u64]) -> Option<Message> {
    let mut items = Vec::new();
    while let Some((&tag, rest)) = words.split_first() {
        let length = usize::try_from(tag).ok()?.checked_sub(1);
        let (payload, rest) = rest.split_at_checked(length.map_or(1, |length| length.div_ceil(8)))?;
        items.push(match length {
            None => Argument::Bits(payload[0]),
            Some(length) => Argument::Text(payload.iter().flat_map(|word| word.to_le_bytes()).take(length).collect()),
        });
        words = rest;
    }
    if kind == PRINT {
        let mut items = items.into_iter();
        let Argument::Text(format) = items.next()? else { return None };
        return Some(Message::Print { format, arguments: items.collect() });
    }
    let text = |index: usize| match items.get(index)? {
        Argument::Text(bytes) => Some(String::from_utf8_lossy(bytes).into_owned()),
        Argument::Bits(_) => Some(String::new()),
    };
    let number = |index: usize| match items.get(index)? {
        Argument::Bits(bits) => Some(*bits),
        Argument::Text(_) => None,
    };
    // Each axis has the block's index in its low half and the thread's in its high half.
    let axes = [number(4)?, number(5)?, number(6)?];
    Some(Message::Assertion(Assertion {
        condition: text(0)?,
        file: text(1)?,
        function: text(2)?,
        line: number(3)? as u32,
        block: axes.map(|axis| axis as u32),
        thread: axes.map(|axis| (axis >> 32) as u32),
    }))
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
