//! What a program has shown of the kernels that it will want from a module.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use cache::Reason;
use ptx::KernelInfo;

use crate::prelude::*;

/// A program that has needed the code of this many kernels, and launched none, is going through the module.
const START_OF_SWEEP: usize = 3;
/// It is not believed to go through more than this.
const LONGEST_SWEEP: usize = 256;

#[derive(Default)]
pub struct Interest {
    has_launched: AtomicBool,
    kernels: Mutex<Kernels>,
}

/// By their indices.
#[derive(Default)]
struct Kernels {
    named: BTreeSet<usize>,
    needed: BTreeSet<usize>,
}

impl Interest {
    #[inline(always)]
    pub fn note_launch(&self) {
        // Threads that only read it keep it in their caches.
        if !self.has_launched.load(Ordering::Relaxed) {
            self.has_launched.store(true, Ordering::Relaxed);
        }
    }

    pub fn note_named(&self, index: usize) {
        self.kernels.lock().named.insert(index);
    }

    /// Notes that a kernel's code is needed, and gives those that may be next. The shortest come first, as they cost
    /// the least if they are not.
    pub fn after(&self, index: usize, all: &[KernelInfo]) -> (Vec<usize>, Reason) {
        let Kernels { named, needed } = &mut *self.kernels.lock();
        needed.insert(index);
        let is_sweep =
            !self.has_launched.load(Ordering::Relaxed) && needed.len() >= START_OF_SWEEP && all.len() <= LONGEST_SWEEP;
        let (mut next, reason): (Vec<_>, _) = match is_sweep {
            true => ((0..all.len()).filter(|index| !needed.contains(index)).collect(), Reason::Sweep),
            false => (named.difference(needed).copied().collect(), Reason::Named),
        };
        next.sort_by_key(|index| all[*index].length);
        (next, reason)
    }
}
