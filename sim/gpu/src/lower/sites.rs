//! Deals out the executor's places of call among the operations, so that few common ones share one.

use std::hash::BuildHasher;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// More sites cost more branches than they save.
const COUNT: usize = 8;

pub static OF_KERNELS: Sites = Sites::new();
pub static OF_SCALARS: Sites = Sites::new();

pub struct Sites(Mutex<Dealt>);

struct Dealt {
    by_operation: FxHashMap<u64, u8>,
    /// The steps that have been lowered for each site.
    steps: [u64; COUNT],
}

impl Sites {
    const fn new() -> Self {
        Self(Mutex::new(Dealt { by_operation: FxHashMap::with_hasher(FxBuildHasher), steps: [0; COUNT] }))
    }

    /// A new operation gets the site that is used least. Only speed depends on the answer.
    pub fn of<T: ?Sized>(&self, operation: &'static T) -> u8 {
        let Dealt { by_operation, steps } = &mut *self.0.lock();
        let least_used = || (0..COUNT).min_by_key(|&site| steps[site]).unwrap_or(0) as u8;
        let site =
            *by_operation.entry(FxBuildHasher.hash_one(std::ptr::from_ref(operation))).or_insert_with(least_used);
        steps[usize::from(site)] += 1;
        site
    }
}
