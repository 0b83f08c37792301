//! Compiles into the cache, on idle cores, the kernels that a program is likely to want next.
//!
//! Each guess costs a credit, and one that comes true earns two. So a program that names thousands of kernels and launches few
//! pays for a handful.

use std::collections::{HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Service;
use crate::demand::Demand;
use crate::key::Key;
use crate::{Module, Variant, is_heavy, pool};

const FIRST_CREDIT: usize = 8;
const CREDIT_OF_HIT: usize = 2;
/// What each step of a sweep earns, since the order in which it will come to the guesses is not known.
const CREDIT_OF_SWEEP: usize = 4;

/// Why some kernels may be wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// The program has looked them up.
    Named,
    /// The program is asking about one kernel of their module after another. That never compiles a heavy one.
    Sweep,
}

struct Guess {
    /// A module that is unloaded takes its guesses with it.
    module: Weak<Module>,
    kernel: usize,
    options: Arc<ptx::Options>,
    reason: Reason,
}

pub(super) struct Ahead(Mutex<State>);

struct State {
    guesses: VecDeque<Guess>,
    threads: usize,
    credit: usize,
    /// The kernels that were paid for, and have not been wanted yet.
    unclaimed: HashSet<Key>,
}

impl Default for Ahead {
    fn default() -> Self {
        Self(Mutex::new(State {
            guesses: VecDeque::new(),
            threads: 0,
            credit: FIRST_CREDIT,
            unclaimed: HashSet::new(),
        }))
    }
}

impl Ahead {
    pub fn note_wanted(&self, key: Key) {
        let mut state = self.0.lock();
        state.credit += if state.unclaimed.remove(&key) { CREDIT_OF_HIT } else { 0 };
    }

    /// A thread that gets none must end.
    fn next(&self) -> Option<Guess> {
        let mut state = self.0.lock();
        let guess = if state.credit > 0 { state.guesses.pop_front() } else { None };
        state.threads -= usize::from(guess.is_none());
        guess
    }

    fn pay_for(&self, key: Key) -> bool {
        let mut state = self.0.lock();
        let is_paid = state.credit > 0 && state.unclaimed.insert(key);
        state.credit -= usize::from(is_paid);
        is_paid
    }
}

impl Service {
    /// Replaces the guesses with these kernels of a module, by their indices, in the form that most launches take.
    /// It returns at once, and nothing ever waits for the work but a caller that wants the same kernel.
    pub fn compile_ahead(
        &'static self,
        module: &Arc<Module>,
        kernels: &[usize],
        general: &ptx::Options,
        reason: Reason,
    ) {
        if self.cache().is_none_or(|cache| cache.has_lost_entries()) {
            return;
        }
        let (options, most_threads) = (Arc::new(general.clone()), pool::spare_workers().min(kernels.len()));
        let guess = |&kernel| Guess { module: Arc::downgrade(module), kernel, options: options.clone(), reason };
        let mut state = self.ahead.0.lock();
        state.guesses = kernels.iter().map(guess).collect();
        state.credit += if reason == Reason::Sweep { CREDIT_OF_SWEEP } else { 0 };
        while state.threads < most_threads
            && std::thread::Builder::new().name("zluda".into()).spawn(|| self.follow_guesses()).is_ok()
        {
            state.threads += 1;
        }
    }

    fn follow_guesses(&self) {
        while let Some(guess) = self.ahead.next() {
            // A failure shows if the kernel is ever wanted.
            let _ = catch_unwind(AssertUnwindSafe(|| self.follow(&guess)));
        }
    }

    fn follow(&self, guess: &Guess) -> Option<()> {
        let (module, demand) = (guess.module.upgrade()?, Demand::ahead());
        let kernel = module.info().kernels.get(guess.kernel)?;
        if guess.reason == Reason::Sweep && is_heavy(&self.outline_for(&module, &kernel.name, &demand).ok()?) {
            return None;
        }
        let options = Variant::default().options(&guess.options, kernel);
        let key = self.kernel_key(&module, &kernel.name, &options);
        let claim = self.claims.try_take(key, &demand)?;
        if self.has_compiled(&module, &kernel.name, &options) || !self.ahead.pay_for(key) {
            return None;
        }
        self.compile_claimed(&module, &kernel.name, &options, claim).ok().map(drop)
    }
}
