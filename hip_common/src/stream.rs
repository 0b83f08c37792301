//! Streams, and the work that can be queued on them. No stream here waits for another unless it is told to.

use parking_lot::Mutex;

use crate::error::readiness;
use crate::sys::{self, Raw};
use crate::{Attribute, Device, Error, Event, Order, Result};

/// Dropping a stream waits for its work.
#[derive(Debug)]
pub struct Stream {
    pub(crate) raw: Raw,
    device: Device,
    pub(crate) order: Order,
}

/// HIP gives each stream a hardware queue of its own, until a priority has [`crate::Runtime::hardware_queues`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    High = -1,
    Normal = 0,
    Low = 1,
}

/// What a stream writes to memory, or waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    U32(u32),
    U64(u64),
}

/// What a fill repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    U8(u8),
    U16(u16),
    U32(u32),
}

/// When the wait for a word in memory ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Condition {
    /// As unsigned numbers.
    AtLeast = sys::hipStreamWaitValueGte,
    Equal = sys::hipStreamWaitValueEq,
    /// `memory & value` is not zero.
    And = sys::hipStreamWaitValueAnd,
    /// `!(memory | value)` is not zero.
    Nor = sys::hipStreamWaitValueNor,
}

/// The start of a rectangle in memory, and the distance between its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    pub address: u64,
    pub pitch: usize,
}

/// The streams that have not been destroyed.
pub(crate) static ALL: Mutex<Vec<(Raw, Device)>> = Mutex::new(Vec::new());

impl Word {
    pub fn value(self) -> u64 {
        match self {
            Self::U32(value) => value.into(),
            Self::U64(value) => value,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::U32(_) => 4,
            Self::U64(_) => 8,
        }
    }
}

impl Pattern {
    pub fn size(self) -> usize {
        match self {
            Self::U8(_) => 1,
            Self::U16(_) => 2,
            Self::U32(_) => 4,
        }
    }

    pub fn value(self) -> u32 {
        match self {
            Self::U8(value) => value.into(),
            Self::U16(value) => value.into(),
            Self::U32(value) => value,
        }
    }

    fn repeated_byte(self) -> Option<u8> {
        let bytes = self.value().to_le_bytes();
        bytes[..self.size()].iter().all(|&byte| byte == bytes[0]).then_some(bytes[0])
    }
}

impl Stream {
    pub fn new(device: Device, priority: Priority) -> Result<Self> {
        device.select()?;
        // SAFETY: the result is a handle.
        let raw = unsafe { query!(hipStreamCreateWithPriority(sys::hipStreamNonBlocking, priority as i32)) }?;
        Ok(Self::listed(raw, device))
    }

    /// A stream with a hardware queue of its own, whose kernels run only on these multiprocessors.
    pub fn on_part(device: Device, multiprocessors: &[u32]) -> Result<Self> {
        let count = device.attribute(Attribute::MultiprocessorCount)? as u32;
        let mut mask = vec![0_u32; count.div_ceil(u32::BITS) as usize];
        for number in multiprocessors {
            *mask.get_mut((number / u32::BITS) as usize).ok_or(Error::OutOfRange)? |= 1 << (number % u32::BITS);
        }
        device.select()?;
        // SAFETY: the mask has that many words, and the result is a handle.
        let raw = unsafe { query!(hipExtStreamCreateWithCUMask(mask.len() as u32, mask.as_ptr())) }?;
        Ok(Self::listed(raw, device))
    }

    fn listed(raw: Raw, device: Device) -> Self {
        ALL.lock().push((raw, device));
        Self { raw, device, order: Order::unique() }
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// HIP's handle, with the stream's device selected.
    #[inline]
    pub(crate) fn selected(&self) -> Result<Raw> {
        self.device.select().map(|()| self.raw)
    }

    pub fn is_idle(&self) -> Result<bool> {
        self.device.require_running()?;
        // SAFETY: the stream is live.
        readiness(unsafe { call!(hipStreamQuery(self.selected()?)) })
    }

    /// Waits for the work that is queued now.
    pub fn synchronize(&self) -> Result<()> {
        self.device.require_running()?;
        Event::after(self)?.synchronize()
    }

    /// Has HIP release what it keeps of an idle stream's work, which it does only within a wait of its own. If the
    /// device faults meanwhile, HIP 6 never returns.
    pub fn tidy(&self) -> Result<()> {
        self.device.require_running()?;
        // SAFETY: the stream is live.
        unsafe { call!(hipStreamSynchronize(self.selected()?)) }
    }

    /// The event must belong to the stream's device.
    #[inline]
    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(hipEventRecord(event.raw, self.selected()?)) }
    }

    /// Holds later work back until the event's latest record is complete.
    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { call!(hipStreamWaitEvent(self.selected()?, event.raw, 0)) }
    }

    /// # Safety
    /// The device can read the word at `address` until the wait has ended.
    pub unsafe fn wait_value(&self, address: u64, condition: Condition, value: Word) -> Result<()> {
        let (stream, flags) = (self.selected()?, condition as u32);
        // SAFETY: the caller's contract.
        unsafe {
            match value {
                Word::U32(value) => call!(hipStreamWaitValue32(stream, address, value, flags, !0)),
                Word::U64(value) => call!(hipStreamWaitValue64(stream, address, value, flags, !0)),
            }
        }
    }

    /// # Safety
    /// The device can write the word at `address` until it has done so.
    pub unsafe fn write_value(&self, address: u64, value: Word) -> Result<()> {
        let stream = self.selected()?;
        // SAFETY: the caller's contract.
        unsafe {
            match value {
                Word::U32(value) => call!(hipStreamWriteValue32(stream, address, value, 0)),
                Word::U64(value) => call!(hipStreamWriteValue64(stream, address, value, 0)),
            }
        }
    }

    /// Copies between memory of any kinds. With pageable memory, HIP may wait for the stream.
    ///
    /// # Safety
    /// Both ranges are valid until the copy is complete, and each lies within one allocation.
    #[inline]
    pub unsafe fn copy(&self, target: u64, source: u64, size: usize) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(hipMemcpyAsync(target, source, size, sys::hipMemcpyDefault, self.selected()?)) }
    }

    /// Copies `height` rows of `width` bytes.
    ///
    /// # Safety
    /// As for [`Self::copy`].
    pub unsafe fn copy_2d(&self, target: Rows, source: Rows, width: usize, height: usize) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if height == 1 || (target.pitch == width && source.pitch == width) {
                return self.copy(target.address, source.address, width * height);
            }
            let (kind, stream) = (sys::hipMemcpyDefault, self.selected()?);
            let (Rows { address: to, pitch: to_pitch }, Rows { address: from, pitch }) = (target, source);
            call!(hipMemcpy2DAsync(to, to_pitch, from, pitch, width, height, kind, stream))
        }
    }

    /// Writes `pattern` `count` times.
    ///
    /// # Safety
    /// The range lies within one of HIP's allocations until the fill is complete.
    pub unsafe fn fill(&self, target: u64, pattern: Pattern, count: usize) -> Result<()> {
        let stream = self.selected()?;
        // SAFETY: the caller's contract.
        unsafe {
            match pattern {
                Pattern::U8(value) => call!(hipMemsetD8Async(target, value, count, stream)),
                Pattern::U16(value) => call!(hipMemsetD16Async(target, value, count, stream)),
                Pattern::U32(value) => call!(hipMemsetD32Async(target, value, count, stream)),
            }
        }
    }

    /// Writes `pattern` `count` times in each of `height` rows.
    ///
    /// # Safety
    /// As for [`Self::fill`].
    pub unsafe fn fill_2d(&self, target: Rows, pattern: Pattern, count: usize, height: usize) -> Result<()> {
        let width = count * pattern.size();
        // SAFETY: the caller's contract.
        unsafe {
            if height == 1 || target.pitch == width {
                return self.fill(target.address, pattern, count * height);
            }
            if let Some(byte) = pattern.repeated_byte() {
                let (Rows { address, pitch }, stream) = (target, self.selected()?);
                return call!(hipMemset2DAsync(address, pitch, byte.into(), width, height, stream));
            }
            // HIP fills rectangles with bytes only. So fill one row, then keep doubling the rows that are done.
            self.fill(target.address, pattern, count)?;
            let mut done = 1;
            while done < height {
                let rest = Rows { address: target.address + (done * target.pitch) as u64, ..target };
                self.copy_2d(rest, target, width, done.min(height - done))?;
                done *= 2;
            }
        }
        Ok(())
    }

    /// Moves managed memory to a device, or to the host.
    pub fn prefetch(&self, address: u64, size: usize, target: Option<Device>) -> Result<()> {
        let target = target.map_or(-1, |device| device.ordinal);
        // SAFETY: HIP looks the range up, and its contents do not change.
        unsafe { call!(hipMemPrefetchAsync(address, size, target, self.selected()?)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.device.require_running().is_ok() {
            ALL.lock().retain(|(raw, _)| *raw != self.raw);
            // SAFETY: this is the last use of the stream.
            unsafe { release!(hipStreamDestroy(self.raw)) }
        }
    }
}
