//! Buffers, and the allocator that keeps freed ones for the next request of their size.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::memory::Block;
use crate::{Device, Error, Event, HostSpan, IpcHandle, MemoryKind, Result, Span, Stream};

/// Hands out [`Buffer`]s of one kind on one device, and keeps those that come back. Any thread may use it.
///
/// Each block is one allocation of HIP's, whose size is the request rounded up by at most a quarter. A block is
/// handed out again only when no queued work can use it, and never after [`Buffer::export`]. When any allocation
/// of this crate runs out of memory, every cache is flushed and the allocation is tried again.
#[derive(Debug)]
pub struct CachingAllocator {
    device: Device,
    kind: MemoryKind,
    cap: usize,
    state: Mutex<State>,
}

/// The bytes of an allocator's blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Handed out.
    pub live: usize,
    /// Waiting for a request.
    pub cached: usize,
}

#[derive(Debug, Default)]
struct State {
    /// By size, oldest first.
    spare: BTreeMap<usize, VecDeque<Spare>>,
    usage: Usage,
}

#[derive(Debug)]
struct Spare {
    block: Block,
    last_use: Option<LastUse>,
}

/// A point behind the last work that may use a block.
pub trait Fence: Send + Sync {
    fn is_passed(&self) -> bool;

    /// Returns once the work is complete, or will never run.
    fn wait(&self);
}

/// Names a sequence of work that runs in order, such as a stream's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order(u64);

struct LastUse {
    fence: Box<dyn Fence>,
    order: Order,
}

/// Memory of exactly the size that was asked for.
///
/// By default, dropping it waits for the device and frees it. After [`Self::release_after`] or
/// [`Self::release_now`], dropping it gives it back to its allocator without a wait.
#[derive(Debug)]
pub struct Buffer {
    /// `None` only while it is dropped.
    block: Option<Block>,
    address: u64,
    size: usize,
    home: Option<Arc<CachingAllocator>>,
    fate: Mutex<Fate>,
}

#[derive(Debug)]
enum Fate {
    Free,
    Reuse(Option<LastUse>),
    Exported,
}

impl Fence for Event {
    fn is_passed(&self) -> bool {
        self.is_complete() == Ok(true)
    }

    fn wait(&self) {
        let _ = self.synchronize();
    }
}

impl Order {
    pub fn unique() -> Self {
        Self(ffi::unique_id())
    }
}

impl std::fmt::Debug for LastUse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.order.fmt(f)
    }
}

static ALLOCATORS: Mutex<Vec<Weak<CachingAllocator>>> = Mutex::new(Vec::new());

/// Runs an allocation, and once more with all caches empty if memory has run out.
pub(crate) fn flushing_on_shortage<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    match allocate() {
        Err(error) if error.is_out_of_memory() => {
            let allocators: Vec<_> = ALLOCATORS.lock().iter().filter_map(Weak::upgrade).collect();
            allocators.iter().for_each(|allocator| allocator.flush());
            allocate()
        }
        result => result,
    }
}

/// There are four sizes of block between one power of two and the next.
fn block_size(request: usize) -> Option<usize> {
    let step = (1 << request.max(1).ilog2() >> 2).max(256);
    request.max(1).checked_next_multiple_of(step)
}

impl CachingAllocator {
    /// The cache keeps at most `cap` bytes that no work uses. With a cap of 0 it is off, and blocks have exact sizes.
    pub fn new(device: Device, kind: MemoryKind, cap: usize) -> Arc<Self> {
        let allocator = Arc::new(Self { device, kind, cap, state: Mutex::default() });
        let mut allocators = ALLOCATORS.lock();
        allocators.retain(|other| other.strong_count() > 0);
        allocators.push(Arc::downgrade(&allocator));
        allocator
    }

    /// A buffer that the host and any stream may use at once.
    pub fn allocate(self: &Arc<Self>, size: usize) -> Result<Buffer> {
        self.allocate_for(size, None)
    }

    /// A buffer for work that is queued on `stream` from now on. Earlier work of that stream may still be using it.
    pub fn allocate_on(self: &Arc<Self>, size: usize, stream: &Stream) -> Result<Buffer> {
        self.allocate_in(size, stream.order)
    }

    /// The same for any sequence of work.
    pub fn allocate_in(self: &Arc<Self>, size: usize, order: Order) -> Result<Buffer> {
        self.allocate_for(size, Some(order))
    }

    pub fn usage(&self) -> Usage {
        self.state.lock().usage
    }

    /// Frees every cached block. If there is one, this waits for the device.
    pub fn flush(&self) {
        self.evict(0, |_| true);
    }

    /// Frees cached blocks that no work uses, largest first, until at most `keep` bytes are cached.
    /// If it frees one, it waits for the device.
    pub fn trim(&self, keep: usize) {
        self.evict(keep, Spare::is_unused);
    }

    fn allocate_for(self: &Arc<Self>, size: usize, order: Option<Order>) -> Result<Buffer> {
        let rounded = if self.cap == 0 { size } else { block_size(size).ok_or(Error::OUT_OF_MEMORY)? };
        let cached = self.state.lock().take(rounded, order);
        let block = match cached {
            Some(block) => block,
            None => {
                self.trim(self.cap);
                let block = Block::new(self.device, self.kind, rounded)?;
                self.state.lock().usage.live += rounded;
                block
            }
        };
        Ok(Buffer::over(block, size, Some(self.clone())))
    }

    fn evict(&self, keep: usize, may_go: impl Fn(&Spare) -> bool) {
        let mut evicted = Vec::new();
        let mut guard = self.state.lock();
        let State { spare, usage } = &mut *guard;
        for (size, blocks) in spare.iter_mut().rev() {
            while usage.cached > keep
                && let Some(index) = blocks.iter().position(&may_go)
            {
                evicted.extend(blocks.remove(index));
                usage.cached -= size;
            }
        }
        // HIP's free waits, so it must not be under the lock.
        drop(guard);
        // HIP's wait covers only the work that it has been given.
        evicted.iter().flat_map(|spare: &Spare| &spare.last_use).for_each(|it| it.fence.wait());
    }

    fn take_back(&self, block: Block, fate: Fate) {
        let mut state = self.state.lock();
        state.usage.live -= block.size;
        let Fate::Reuse(last_use) = fate else { return drop(state) };
        // A release in stream order must not wait, so the next miss does its trimming.
        let may_wait = last_use.is_none();
        state.usage.cached += block.size;
        state.spare.entry(block.size).or_default().push_back(Spare { block, last_use });
        if may_wait && state.usage.cached > self.cap {
            drop(state);
            self.trim(self.cap);
        }
    }
}

impl Drop for CachingAllocator {
    fn drop(&mut self) {
        self.flush();
    }
}

impl State {
    fn take(&mut self, size: usize, order: Option<Order>) -> Option<Block> {
        let blocks = self.spare.get_mut(&size)?;
        let in_order = |spare: &Spare| spare.last_use.as_ref().is_none_or(|it| Some(it.order) == order);
        // Asking HIP is the costly way, and the oldest block is the likeliest to be done.
        let index = blocks.iter().rposition(in_order).or_else(|| blocks.front()?.is_unused().then_some(0))?;
        self.usage.cached -= size;
        self.usage.live += size;
        blocks.remove(index).map(|spare| spare.block)
    }
}

impl Spare {
    fn is_unused(&self) -> bool {
        self.last_use.as_ref().is_none_or(|it| it.fence.is_passed())
    }
}

impl Buffer {
    /// An allocation of its own, which no cache will keep.
    pub fn new(device: Device, kind: MemoryKind, size: usize) -> Result<Self> {
        Ok(Self::over(Block::new(device, kind, size)?, size, None))
    }

    fn over(block: Block, size: usize, home: Option<Arc<CachingAllocator>>) -> Self {
        Self { address: block.address, block: Some(block), size, home, fate: Mutex::new(Fate::Free) }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn span(&self) -> Span<'_> {
        // SAFETY: dropping the buffer waits for its work, or follows a release that names that work.
        unsafe { Span::new(self.address, self.size) }
    }

    /// Fails for device memory.
    pub fn on_host(&self) -> Result<HostSpan<'_>> {
        self.block.as_ref().filter(|block| block.kind != MemoryKind::Device).ok_or(Error::OutOfRange)?;
        // SAFETY: the host can use the other kinds at the same address.
        Ok(unsafe { HostSpan::new(self.address, self.size) })
    }

    /// States that every use of the buffer is queued on `stream` by now, or ordered before that.
    pub fn release_after(&self, stream: &Stream) -> Result<()> {
        self.release_behind(Event::after(stream)?, stream.order);
        Ok(())
    }

    /// States that every use of the buffer lies before `fence`, which is the latest point of `order`.
    pub fn release_behind(&self, fence: impl Fence + 'static, order: Order) {
        self.set_fate(Fate::Reuse(Some(LastUse { fence: Box::new(fence), order })));
    }

    /// States that every use of the buffer is complete.
    pub fn release_now(&self) {
        self.set_fate(Fate::Reuse(None));
    }

    /// Takes back a release, because there is new work.
    pub(crate) fn keep(&self) {
        self.set_fate(Fate::Free);
    }

    /// A handle with which another process can open the buffer.
    pub fn export(&self) -> Result<IpcHandle> {
        self.set_fate(Fate::Exported);
        // SAFETY: the address starts one of HIP's allocations.
        unsafe { query!(hipIpcGetMemHandle(self.address)) }
    }

    fn set_fate(&self, new: Fate) {
        let mut fate = self.fate.lock();
        if !matches!(*fate, Fate::Exported) {
            *fate = new;
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let (Some(block), Some(home)) = (self.block.take(), &self.home) {
            home.take_back(block, std::mem::replace(self.fate.get_mut(), Fate::Free));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::block_size;

    #[test]
    fn blocks_waste_at_most_a_quarter() {
        assert_eq!([0, 1, 256, 257, 4096, 4097].map(block_size), [256, 256, 256, 512, 4096, 5120].map(Some));
        for request in (1024..1 << 22).step_by(997) {
            assert!((request..=request + request / 4).contains(&block_size(request).unwrap()));
        }
        assert_eq!(block_size(usize::MAX), None);
    }
}
