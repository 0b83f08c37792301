//! The objects that a thread has used last. Using one again takes no lock and counts no reference.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{ALIGNMENT_BITS, Handle, Object, Table, index_of};

const PLACES: usize = 16;

/// One thread's objects of one table. A removal from that table makes them all stale.
///
/// What another thread has destroyed stays in memory until this one next uses the table, or ends.
pub struct Recent<T> {
    places: [Place<T>; PLACES],
    /// The table's count of removals when the places were last emptied.
    emptied_at: Cell<u64>,
}

struct Place<T> {
    handle: Cell<usize>,
    /// The table's count from before the look-up.
    removals: Cell<u64>,
    object: Cell<Option<Arc<T>>>,
}

impl<T: Object> Default for Recent<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Object> Recent<T> {
    pub const fn new() -> Self {
        let places =
            [const { Place { handle: Cell::new(0), removals: Cell::new(0), object: Cell::new(None) } }; PLACES];
        Self { places, emptied_at: Cell::new(0) }
    }

    /// Lends the object of a handle. It comes from `look_up`, unless one is kept for that handle and `still_fits`.
    #[inline(always)]
    pub fn lend<R>(
        &self,
        table: &Table<T>,
        handle: T::Handle,
        still_fits: impl FnOnce(&T) -> bool,
        look_up: impl FnOnce() -> Result<Arc<T>, T::Error>,
        work: impl FnOnce(&T) -> Result<R, T::Error>,
    ) -> Result<R, T::Error> {
        let (handle, removals) = (handle.bits(), table.removals.load(Ordering::Acquire));
        let place = &self.places[place_of(handle)];
        // The object stays out of its place meanwhile, since a nested call may put another there.
        let object = match place.object.take() {
            Some(kept) if place.handle.get() == handle && place.removals.get() == removals && still_fits(&kept) => kept,
            unfit => self.replace(unfit, removals, look_up)?,
        };
        let result = work(&object);
        place.handle.set(handle);
        place.removals.set(removals);
        place.object.set(Some(object));
        result
    }

    pub fn clear(&self) {
        self.places.iter().for_each(|place| place.object.set(None));
    }

    #[cold]
    fn replace(
        &self,
        unfit: Option<Arc<T>>,
        removals: u64,
        look_up: impl FnOnce() -> Result<Arc<T>, T::Error>,
    ) -> Result<Arc<T>, T::Error> {
        drop(unfit);
        if self.emptied_at.replace(removals) != removals {
            self.clear();
        }
        look_up()
    }
}

/// A table's handles fill the places from the first on. An API's built-in ones, such as 1 and 2, take the last.
#[inline]
fn place_of(handle: usize) -> usize {
    index_of(handle).wrapping_sub(handle % (1 << ALIGNMENT_BITS)) % PLACES
}

#[cfg(test)]
mod tests {
    use super::super::tests::Item;
    use super::*;
    use crate::Refusal;

    static TABLE: Table<Item> = Table::new();

    fn with<R>(
        recent: &Recent<Item>,
        handle: u64,
        work: impl FnOnce(&Item) -> Result<R, Refusal>,
    ) -> Result<R, Refusal> {
        recent.lend(&TABLE, handle, |_| true, || TABLE.get(handle), work)
    }

    #[test]
    fn a_removed_object_is_neither_lent_nor_kept() {
        let recent = Recent::new();
        let items: Vec<_> = (0..3 * PLACES).map(|_| TABLE.insert(Item).unwrap()).collect();
        for item in items.iter().chain(&items) {
            assert_eq!(with(&recent, item.0, |found| Ok(found.0)).unwrap(), item.0);
        }

        let (removed, other) = (&items[items.len() - 1], items[0].0);
        let remove_and_go_on = |_: &Item| TABLE.remove(removed.0).and_then(|()| with(&recent, other, |_| Ok(())));
        with(&recent, removed.0, remove_and_go_on).unwrap();
        assert!(with(&recent, removed.0, |_| Ok(())).is_err());
        assert_eq!(Arc::strong_count(removed), 1);

        let kept = &items[1];
        with(&recent, kept.0, |_| Ok(())).unwrap();
        TABLE.remove(kept.0).unwrap();
        with(&recent, other, |_| Ok(())).unwrap();
        assert_eq!(Arc::strong_count(kept), 1);
    }
}
