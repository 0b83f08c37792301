//! Who waits for which work. A thread claims what it compiles, so that no other does the same.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::key::Key;

/// How soon a thread that waits notices that its work has become wanted.
pub(crate) const GLANCE: Duration = Duration::from_millis(50);

/// Whether the program waits for a piece of work. Work that was begun ahead becomes wanted, and never the reverse.
#[derive(Default)]
pub(crate) struct Demand {
    is_wanted: AtomicBool,
    /// The work that this is a piece of.
    whole: Option<Arc<Demand>>,
}

impl Demand {
    pub fn wanted() -> Arc<Self> {
        Arc::new(Self { is_wanted: true.into(), whole: None })
    }

    pub fn ahead() -> Arc<Self> {
        Arc::default()
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Ordering::Relaxed) || self.whole.as_ref().is_some_and(|whole| whole.is_wanted())
    }
}

/// The kernels and parts that threads of this process are at.
#[derive(Default)]
pub(crate) struct Claims {
    held: Mutex<HashMap<Key, Arc<Demand>>>,
    release: Condvar,
}

pub(crate) struct Claim<'c> {
    claims: &'c Claims,
    key: Key,
    pub demand: Arc<Demand>,
}

impl Claims {
    /// If another thread has the claim, its work is from now on wanted as much as `whole`.
    pub fn try_take(&self, key: Key, whole: &Arc<Demand>) -> Option<Claim<'_>> {
        self.take_from(&mut self.held.lock(), key, whole)
    }

    pub fn take(&self, key: Key, whole: &Arc<Demand>) -> Claim<'_> {
        let mut held = self.held.lock();
        loop {
            match self.take_from(&mut held, key, whole) {
                Some(claim) => return claim,
                None => _ = self.release.wait_for(&mut held, GLANCE),
            }
        }
    }

    fn take_from(&self, held: &mut HashMap<Key, Arc<Demand>>, key: Key, whole: &Arc<Demand>) -> Option<Claim<'_>> {
        match held.entry(key) {
            Entry::Occupied(other) => {
                other.get().is_wanted.fetch_or(whole.is_wanted(), Ordering::Relaxed);
                None
            }
            Entry::Vacant(place) => {
                let demand = Arc::new(Demand { is_wanted: false.into(), whole: Some(whole.clone()) });
                Some(Claim { claims: self, key, demand: place.insert(demand).clone() })
            }
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claims.held.lock().remove(&self.key);
        self.claims.release.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_becomes_wanted_with_its_pieces_but_not_with_its_whole() {
        let (claims, [kernel, part, other]) = (Claims::default(), [1, 2, 3].map(|number| Key::of(&number)));
        let of_kernel = claims.take(kernel, &Demand::ahead());
        let [of_part, of_other] = [part, other].map(|key| claims.take(key, &of_kernel.demand));
        let wanted = || [&of_kernel, &of_part, &of_other].map(|claim| claim.demand.is_wanted());
        assert!(claims.try_take(part, &Demand::ahead()).is_none());
        assert_eq!(wanted(), [false; 3]);
        assert!(claims.try_take(part, &Demand::wanted()).is_none());
        assert_eq!(wanted(), [false, true, false]);
        assert!(claims.try_take(kernel, &Demand::wanted()).is_none());
        assert_eq!(wanted(), [true; 3]);
        drop(of_part);
        assert!(claims.try_take(part, &Demand::ahead()).is_some());
    }
}
