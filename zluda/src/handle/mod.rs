//! Handle tables. A handle is looked up, never dereferenced, and a look-up locks only that handle's slot.
//!
//! A handle holds the slot's index and a serial number that no other handle of any table has. So a stale handle, or
//! one of another kind, finds nothing.

mod recent;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{MappedRwLockReadGuard, RwLockReadGuard};

pub use self::recent::Recent;
use crate::context::Context;
use crate::prelude::*;

/// What a [`Table`] holds.
pub trait Object: Send + Sync + 'static {
    type Handle: Handle;

    /// The answer to a handle that names no such object.
    const UNKNOWN: CUresult = CUDA_ERROR_INVALID_HANDLE;

    /// The context whose end destroys this object.
    fn owner(&self) -> Option<&Context> {
        None
    }

    /// Runs once, when the handle has become invalid. Other references to the object may remain.
    fn close(&self) {}
}

pub struct Table<T> {
    /// Each chunk is twice as long as the one before, and none ever moves.
    chunks: [OnceLock<Box<[Slot<T>]>>; CHUNKS],
    indices: Mutex<Indices>,
    /// Grows after each removal, for [`Recent`].
    removals: AtomicU64,
}

/// A table as the owning context sees it.
pub trait AnyTable: Sync {
    fn destroy(&self, handle: usize);
}

type Slot<T> = RwLock<Option<(usize, Arc<T>)>>;

struct Indices {
    unused_from: usize,
    free: Vec<usize>,
}

/// Handles look like aligned pointers, and are never 0, 1 or 2.
const ALIGNMENT_BITS: u32 = 4;
const INDEX_BITS: u32 = 24;
const FIRST_CHUNK: usize = 64;
const CHUNKS: usize = (INDEX_BITS - FIRST_CHUNK.ilog2()) as usize;

/// A number above 0 that nothing else in this process has.
pub fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The chunk of an index, and the place in it.
fn position(index: usize) -> (usize, usize) {
    let chunk = (index / FIRST_CHUNK + 1).ilog2() as usize;
    (chunk, index + FIRST_CHUNK - (FIRST_CHUNK << chunk))
}

#[inline]
fn index_of(handle: usize) -> usize {
    handle >> ALIGNMENT_BITS & ((1 << INDEX_BITS) - 1)
}

impl<T: Object> Table<T> {
    pub const fn new() -> Self {
        Self {
            chunks: [const { OnceLock::new() }; CHUNKS],
            indices: Mutex::new(Indices { unused_from: 0, free: Vec::new() }),
            removals: AtomicU64::new(0),
        }
    }

    /// Adds the object that `make` builds around its handle.
    pub fn insert(&'static self, make: impl FnOnce(T::Handle) -> T) -> Result<Arc<T>> {
        let index = self.indices.lock().take();
        let (chunk, place) = position(index);
        let slots = self.chunks.get(chunk).ok_or(CUDA_ERROR_OUT_OF_MEMORY)?;
        let slots = slots.get_or_init(|| (0..FIRST_CHUNK << chunk).map(|_| Slot::default()).collect());
        let handle = ((unique_id() as usize) << INDEX_BITS | index) << ALIGNMENT_BITS;
        let object = Arc::new(make(T::Handle::from_bits(handle)));
        *slots[place].write() = Some((handle, object.clone()));
        if let Some(owner) = object.owner() {
            owner.adopt(handle, self).inspect_err(|_| self.destroy(handle))?;
        }
        Ok(object)
    }

    /// An `Arc`, so that no lock is held across HIP and a racing destroy frees nothing that is in use.
    #[inline]
    pub fn get(&self, handle: T::Handle) -> Result<Arc<T>> {
        self.borrow(handle).map(|object| Arc::clone(&object))
    }

    /// Lends the object, at half the cost of [`Self::get`]. Removing this one handle waits meanwhile.
    #[inline(always)]
    pub fn borrow(&self, handle: T::Handle) -> Result<MappedRwLockReadGuard<'_, Arc<T>>> {
        let found = RwLockReadGuard::try_map(self.slot(handle.bits())?.read_recursive(), |slot| {
            slot.as_ref().filter(|(held, _)| *held == handle.bits()).map(|(_, object)| object)
        });
        found.map_err(|_| T::UNKNOWN.into())
    }

    /// Makes the handle invalid and closes its object.
    pub fn remove(&self, handle: T::Handle) -> Result {
        let handle = handle.bits();
        // A stale handle must not wait for the users of its slot's new one.
        drop(self.borrow(T::Handle::from_bits(handle))?);
        let taken = self.slot(handle)?.write().take_if(|(held, _)| *held == handle);
        let (_, object) = taken.ok_or(T::UNKNOWN)?;
        self.removals.fetch_add(1, Ordering::Release);
        self.indices.lock().free.push(index_of(handle));
        if let Some(owner) = object.owner() {
            owner.disown(handle);
        }
        object.close();
        Ok(())
    }

    /// As [`Self::remove`], for a handle that may be gone already.
    pub fn discard(&self, handle: T::Handle) {
        let _ = self.remove(handle);
    }

    #[inline]
    fn slot(&self, handle: usize) -> Result<&Slot<T>> {
        let (chunk, place) = position(index_of(handle));
        let slots = self.chunks.get(chunk).and_then(OnceLock::get).ok_or(T::UNKNOWN)?;
        Ok(&slots[place])
    }
}

impl<T: Object> AnyTable for Table<T> {
    fn destroy(&self, handle: usize) {
        self.discard(T::Handle::from_bits(handle));
    }
}

impl Indices {
    fn take(&mut self) -> usize {
        self.free.pop().unwrap_or_else(|| {
            self.unused_from += 1;
            self.unused_from - 1
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) struct Item(pub CUevent);

    impl Object for Item {
        type Handle = CUevent;
    }

    #[test]
    fn stale_and_foreign_handles_find_nothing() {
        static FIRST: Table<Item> = Table::new();
        static SECOND: Table<Item> = Table::new();
        let handles: Vec<_> = (0..1000).map(|_| FIRST.insert(Item).unwrap().0).collect();
        let foreign = SECOND.insert(Item).unwrap().0;
        assert!(handles.iter().all(|&handle| FIRST.get(handle).unwrap().0 == handle));

        FIRST.remove(handles[0]).unwrap();
        let successor = FIRST.insert(Item).unwrap().0;
        assert_eq!(index_of(successor.0), index_of(handles[0].0));
        for handle in [handles[0], foreign, CUevent(0), CUevent(1), CUevent(usize::MAX)] {
            assert!(FIRST.get(handle).is_err() && FIRST.remove(handle).is_err(), "{handle:?}");
        }
        assert!(FIRST.get(successor).is_ok());
    }
}
