//! The memory behind `trap`, `assert`, `printf`, `malloc` and grid synchronisation. The device's half is in `runtime/`.

use std::sync::atomic::{AtomicU64, Ordering};

/// The bytes behind [`super::Hidden::GridWorkspace`].
pub const GRID_WORKSPACE_SIZE: u64 = 8;

/// One for each context, in zeroed memory that the host and the device both see.
///
/// The driver sets the buffer and the heap before the first launch that needs them.
#[derive(Clone, Copy, Debug)]
pub struct Services<'a>(&'a [AtomicU64]);

/// The words of [`Services`]. The routines of `runtime/` name them by their offsets in bytes.
#[derive(Clone, Copy)]
enum Field {
    /// 0, or the [`FaultKind`] of the first thread that failed, with its line in the upper half. Its wave has ended.
    Fault = 0,
    /// The device's address of a ring of 64-bit words, in zeroed memory that the host and the device both see.
    MessageBuffer = 8,
    /// How many words the ring has. At 24 follows how many the device has ever reserved.
    MessageCapacity = 16,
    /// How many words the host has ever taken.
    Taken = 32,
    /// How many messages found the ring full.
    MessagesLost = 40,
    /// The address of the device memory that [`HeapLayout`] describes.
    Heap = 48,
    /// [`HeapLayout::units`]. At 64 follow 32 locks of 32 bits, which 128-bit atomics take, each by its address.
    HeapUnits = 56,
    /// The bytes that `%ld` takes: those of the host's `long`, which has 4 on Windows.
    LongSize = 192,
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

impl<'a> Services<'a> {
    pub const WORDS: usize = 25;

    /// `words` has [`Self::WORDS`] elements.
    pub fn over(words: &'a [AtomicU64]) -> Self {
        Self(words)
    }

    fn field(self, field: Field) -> &'a AtomicU64 {
        &self.0[field as usize / size_of::<u64>()]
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

    /// How many messages have found the ring full since the last call.
    pub fn take_lost_count(self) -> u64 {
        self.field(Field::MessagesLost).swap(0, Ordering::Relaxed)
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

    /// Removes the finished messages from the ring, oldest first. Kernels may be running; one host thread at a time.
    pub fn take_messages(self, ring: &[AtomicU64]) -> Vec<Message> {
        let word = |index: u64| &ring[(index % ring.len() as u64) as usize];
        let mut messages = Vec::new();
        let mut next = self.field(Field::Taken).load(Ordering::Relaxed);
        while !ring.is_empty() {
            let header = word(next).load(Ordering::Acquire);
            let length = u64::from(header as u32).min(ring.len() as u64);
            if length == 0 {
                break;
            }
            let words: Vec<u64> = (next..next + length).map(|index| word(index).swap(0, Ordering::Relaxed)).collect();
            messages.extend(decode(header >> KIND_SHIFT, &words[1..]));
            next += length;
            self.field(Field::Taken).store(next, Ordering::Release);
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
