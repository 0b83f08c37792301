//! The memory through which kernels launch kernels. The device's half is `runtime/family.ptx`.
//!
//! A *family* is a grid that the host has launched, with all its descendants. Its kernels only write down requests, and
//! the driver carries those out when the kernels have ended. CUDA promises no child that it runs beside its parent.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The zeroed device memory of a family. It starts with [`COUNTERS_SIZE`] bytes: the bytes of requests so far, the number of
/// launches, and that of streams and events. Then come 65,536 places for the last errors of threads.
pub const FAMILY_STATE_SIZE: usize = COUNTERS_SIZE + (8 << 16);
pub const COUNTERS_SIZE: usize = 64;
/// [`super::Hidden::Family`] has the number of the grid above this many bits of address.
pub const FAMILY_ADDRESS_BITS: u32 = 48;

/// The words of a family's mailbox, which is zeroed memory that the host and the device both see. The routines name them
/// by their offsets in bytes.
#[derive(Clone, Copy)]
pub enum Field {
    State = 0,
    /// The offsets between which requests lie.
    First = 8,
    End = 16,
    /// The last error that any thread has had.
    Error = 24,
    Device = 32,
    RuntimeVersion = 40,
    CachePreference = 48,
    /// 8 limits and then 184 attributes of the device, each by its number, or [`Mailbox::NO_ANSWER`].
    Limits = 64,
    Attributes = 128,
    /// Rows of a code, its name from byte 8 and its meaning from byte 56. The last serves every other code.
    Texts = 1600,
    /// Rows of [`KernelRow`], up to the first request.
    Kernels = 3136,
}

/// A kernel's address; the first eight fields of its `cudaFuncAttributes`; and the blocks of 1 to 32 warps that fit on a
/// multiprocessor, without dynamic shared memory.
pub type KernelRow = [u64; 1 + 8 + 32];

const TEXT_ROW: usize = 128;
const TEXTS: [(u64, &str, &str); 12] = [
    (0, "cudaSuccess", "no error"),
    (1, "cudaErrorInvalidValue", "invalid argument"),
    (2, "cudaErrorMemoryAllocation", "out of memory"),
    (9, "cudaErrorInvalidConfiguration", "invalid configuration argument"),
    (12, "cudaErrorInvalidPitchValue", "invalid pitch argument"),
    (69, "cudaErrorLaunchPendingCountExceeded", "too many launches are pending"),
    (98, "cudaErrorInvalidDeviceFunction", "invalid device function"),
    (101, "cudaErrorInvalidDevice", "invalid device ordinal"),
    (215, "cudaErrorUnsupportedLimit", "limit is not supported on this architecture"),
    (400, "cudaErrorInvalidResourceHandle", "invalid resource handle"),
    (801, "cudaErrorNotSupported", "operation not supported"),
    (u64::MAX, "unrecognized error code", "unrecognized error code"),
];
const _: () = assert!(Field::Texts as usize + TEXTS.len() * TEXT_ROW == Field::Kernels as usize);

/// The words before a request's parameters: its size in bytes, its place in the order or 0 if it was never launched, its
/// kind with its grid's number in the upper half, its stream, its kernel or event, then seven halves for its shape.
const HEADER_WORDS: usize = 10;

#[derive(Clone, Copy)]
pub struct Mailbox<'a>(pub &'a [AtomicU64]);

/// What a thread has put on a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The number of the grid that has made it.
    pub parent: usize,
    pub stream: DeviceStream,
    pub work: DeviceWork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceStream {
    /// It runs in order, behind all other work of the grid.
    Tail,
    /// It has no order.
    FireAndForget,
    /// One that the grid has made, or a block's own.
    Ordered(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeviceWork {
    Launch {
        address: u64,
        grid: [u32; 3],
        block: [u32; 3],
        dynamic_shared: u32,
        parameters: Vec<u8>,
    },
    /// The parameters of [`COPY_KERNEL`].
    Copy(Vec<u64>),
    Record(u64),
    Wait(u64),
}

/// A module whose one kernel copies or fills a box. Its parameters are the target's address, pitch and size of a slice; the
/// same for the source, or 0, 0 and the byte to fill with; and the width, height and depth.
pub const COPY_KERNEL: &str = include_str!("../runtime/copy.ptx");

impl<'a> Mailbox<'a> {
    pub const NO_ANSWER: u64 = u64::MAX;
    pub const LIMIT_COUNT: u32 = 8;
    pub const ATTRIBUTE_COUNT: u32 = 184;

    pub fn write(self, field: Field, words: impl IntoIterator<Item = u64>) {
        self.0[field as usize / 8..].iter().zip(words).for_each(|(place, word)| place.store(word, Relaxed));
    }

    /// The bytes that come before the requests.
    pub fn size_with(kernels: &[KernelRow]) -> usize {
        (Field::Kernels as usize + size_of_val(kernels)).next_multiple_of(16)
    }

    pub fn open(self, state: u64, kernels: &[KernelRow]) {
        self.write(Field::State, [state, Self::size_with(kernels) as u64, size_of_val(self.0) as u64]);
        self.write(Field::Kernels, kernels.iter().flatten().copied());
        let row = |(code, name, meaning): &(u64, &str, &str)| {
            let mut row = [0; TEXT_ROW];
            for (at, bytes) in [(0, &code.to_le_bytes()[..]), (8, name.as_bytes()), (56, meaning.as_bytes())] {
                row[at..][..bytes.len()].copy_from_slice(bytes);
            }
            row.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect::<Vec<_>>()
        };
        self.write(Field::Texts, TEXTS.iter().flat_map(row));
    }

    /// The last error of any thread, or 0.
    pub fn take_error(self) -> u64 {
        self.0[Field::Error as usize / 8].swap(0, Relaxed)
    }

    /// The requests in the order of their launch. No kernel of the family may be running. What makes no sense is left out,
    /// since a kernel can write anything here.
    pub fn take_requests(self, first: usize) -> Vec<Request> {
        let (mut rest, mut found) = (self.0.get(first / 8..).unwrap_or_default(), Vec::new());
        while let Some(size) = rest.first().map(|size| size.load(Relaxed) as usize / 8).filter(|&it| it >= HEADER_WORDS)
        {
            let (own, later) = rest.split_at(size.min(rest.len()));
            let words: Vec<_> = own.iter().map(|word| word.swap(0, Relaxed)).collect();
            found.extend(Request::read(&words));
            rest = later;
        }
        found.sort_by_key(|(order, _)| *order);
        found.into_iter().map(|(_, request)| request).collect()
    }
}

impl Request {
    fn read(words: &[u64]) -> Option<(u64, Self)> {
        let (&[_, order, kind, stream, subject, ref shape @ ..], parameters) =
            words.split_first_chunk::<HEADER_WORDS>()?;
        let half = |index: usize| (shape[index / 2] >> (32 * (index % 2))) as u32;
        let work = match kind as u32 {
            0 => DeviceWork::Launch {
                address: subject,
                grid: [0, 1, 2].map(half),
                block: [3, 4, 5].map(half),
                dynamic_shared: half(6),
                parameters: parameters.iter().flat_map(|word| word.to_le_bytes()).collect(),
            },
            1 => DeviceWork::Copy(parameters.get(..9)?.into()),
            2 => DeviceWork::Record(subject),
            _ => DeviceWork::Wait(subject),
        };
        let stream = match stream {
            3 => DeviceStream::Tail,
            4 => DeviceStream::FireAndForget,
            key => DeviceStream::Ordered(key),
        };
        (order != 0).then_some((order, Self { parent: (kind >> 32) as usize, stream, work }))
    }
}
