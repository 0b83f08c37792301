//! Handle tables. A handle is looked up, never dereferenced, and a look-up locks only that handle's slot.
//!
//! A handle holds the slot's index and a serial number that no other handle of any table has. So a stale handle, or
//! one of another kind, finds nothing.

mod owner;
mod recent;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{MappedRwLockReadGuard, Mutex, RwLock, RwLockReadGuard};

use self::owner::AnyTable;
pub use self::owner::Owner;
pub use self::recent::Recent;

/// What the caller holds for an object. Zero is the null handle.
pub trait Handle: Copy {
    fn from_bits(bits: usize) -> Self;
    fn bits(self) -> usize;
}

impl Handle for u64 {
    fn from_bits(bits: usize) -> Self {
        bits as u64
    }

    fn bits(self) -> usize {
        self as usize
    }
}

/// Why a table cannot do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The handle names no object of this table.
    Unknown,
    /// The table holds 2^24 objects.
    Full,
    /// The new object's owner has ended.
    OwnerEnded,
}

/// What a [`Table`] holds.
pub trait Object: Send + Sync + 'static {
    type Handle: Handle;
    type Error: From<Refusal>;

    /// The answer to a handle that names no such object, where the API has one for each kind.
    fn unknown() -> Self::Error {
        Refusal::Unknown.into()
    }

    /// The owner whose end destroys this object.
    fn owner(&self) -> Option<&Owner> {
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

/// A number above 0 that nothing else in this library has.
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
    pub fn insert(&'static self, make: impl FnOnce(T::Handle) -> T) -> Result<Arc<T>, T::Error> {
        let index = self.indices.lock().take();
        let (chunk, place) = position(index);
        let slots = self.chunks.get(chunk).ok_or(Refusal::Full)?;
        let slots = slots.get_or_init(|| (0..FIRST_CHUNK << chunk).map(|_| Slot::default()).collect());
        let handle = ((unique_id() as usize) << INDEX_BITS | index) << ALIGNMENT_BITS;
        let object = Arc::new(make(T::Handle::from_bits(handle)));
        *slots[place].write() = Some((handle, object.clone()));
        if object.owner().is_some_and(|owner| !owner.adopt(handle, self)) {
            self.destroy(handle);
            return Err(Refusal::OwnerEnded.into());
        }
        Ok(object)
    }

    /// An `Arc`, so that no lock is held across HIP and a racing destroy frees nothing that is in use.
    #[inline]
    pub fn get(&self, handle: T::Handle) -> Result<Arc<T>, T::Error> {
        self.borrow(handle).map(|object| Arc::clone(&object))
    }

    /// Lends the object, at half the cost of [`Self::get`]. Removing this one handle waits meanwhile.
    #[inline(always)]
    pub fn borrow(&self, handle: T::Handle) -> Result<MappedRwLockReadGuard<'_, Arc<T>>, T::Error> {
        let found = RwLockReadGuard::try_map(self.slot(handle.bits())?.read_recursive(), |slot| {
            slot.as_ref().filter(|(held, _)| *held == handle.bits()).map(|(_, object)| object)
        });
        found.map_err(|_| T::unknown())
    }

    /// Makes the handle invalid and closes its object.
    pub fn remove(&self, handle: T::Handle) -> Result<(), T::Error> {
        let handle = handle.bits();
        // A stale handle must not wait for the users of its slot's new one.
        drop(self.borrow(T::Handle::from_bits(handle))?);
        let taken = self.slot(handle)?.write().take_if(|(held, _)| *held == handle);
        let (_, object) = taken.ok_or_else(T::unknown)?;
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

    /// The objects that have a handle now.
    pub fn all(&self) -> Vec<Arc<T>> {
        let slots = self.chunks.iter().filter_map(OnceLock::get).flatten();
        slots.filter_map(|slot| slot.read_recursive().as_ref().map(|(_, object)| object.clone())).collect()
    }

    #[inline]
    fn slot(&self, handle: usize) -> Result<&Slot<T>, T::Error> {
        let (chunk, place) = position(index_of(handle));
        let slots = self.chunks.get(chunk).and_then(OnceLock::get).ok_or_else(T::unknown)?;
        Ok(&slots[place])
    }
}

impl<T: Object> Default for Table<T> {
    fn default() -> Self {
        Self::new()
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

    pub(super) struct Item(pub u64);

    impl Object for Item {
        type Handle = u64;
        type Error = Refusal;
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
        assert_eq!(index_of(successor.bits()), index_of(handles[0].bits()));
        for handle in [handles[0], foreign, 0, 1, u64::MAX] {
            assert!(FIRST.get(handle).is_err() && FIRST.remove(handle).is_err(), "{handle:?}");
        }
        assert!(FIRST.get(successor).is_ok());
        assert_eq!(FIRST.all().len(), 1000);
    }

    #[test]
    fn an_owner_ends_its_handles_and_takes_no_more() {
        struct Tenant(u64, Arc<Owner>);

        impl Object for Tenant {
            type Handle = u64;
            type Error = Refusal;

            fn owner(&self) -> Option<&Owner> {
                Some(&self.1)
            }
        }

        static TABLE: Table<Tenant> = Table::new();
        let (ending, lasting) = (Arc::new(Owner::default()), Arc::new(Owner::default()));
        let join = |owner: &Arc<Owner>| TABLE.insert(|handle| Tenant(handle, owner.clone())).map(|tenant| tenant.0);
        let (gone, kept) = (join(&ending).unwrap(), join(&lasting).unwrap());
        ending.end();
        assert!(TABLE.get(gone).is_err() && TABLE.get(kept).is_ok());
        assert_eq!((join(&ending), TABLE.all().len()), (Err(Refusal::OwnerEnded), 1));
    }
}
