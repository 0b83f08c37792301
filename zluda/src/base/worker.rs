//! Threads of ours. Each exists only while it has work.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// How long a thread waits for its next job before it ends.
const LINGER: Duration = Duration::from_millis(500);

type Job = Box<dyn FnOnce() + Send>;

struct Workers {
    most_threads: usize,
    state: Mutex<State>,
    wake: Condvar,
}

struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    idle_threads: usize,
}

/// Runs a job that frees things, behind the earlier ones. Freeing can wait for the whole device, so nothing else may
/// wait for the job.
pub fn in_background(job: impl FnOnce() + Send + 'static) {
    static JANITOR: Workers = Workers::new(1);
    JANITOR.push(Box::new(job));
}

/// Runs a job beside all others, so it may block for as long as it likes.
pub fn beside_others(job: impl FnOnce() + Send + 'static) {
    static POOL: Workers = Workers::new(usize::MAX);
    POOL.push(Box::new(job));
}

impl Workers {
    const fn new(most_threads: usize) -> Self {
        let state = Mutex::new(State { jobs: VecDeque::new(), threads: 0, idle_threads: 0 });
        Self { most_threads, state, wake: Condvar::new() }
    }

    /// If no thread can be started, the job stays queued for the next that is free.
    fn push(&'static self, job: Job) {
        let mut state = self.state.lock();
        state.jobs.push_back(job);
        if state.jobs.len() > state.idle_threads && state.threads < self.most_threads {
            match std::thread::Builder::new().name("zluda".into()).spawn(|| self.run()) {
                Ok(_) => state.threads += 1,
                Err(error) => log::error!("cannot start a thread: {error}; raise the limit on threads"),
            }
        }
        self.wake.notify_one();
    }

    fn run(&self) {
        while let Some(job) = self.next() {
            // The panic has been printed, and the jobs behind it must still run.
            let _ = catch_unwind(AssertUnwindSafe(job));
        }
    }

    fn next(&self) -> Option<Job> {
        let mut state = self.state.lock();
        state.idle_threads += 1;
        self.wake.wait_while_for(&mut state, |state| state.jobs.is_empty(), LINGER);
        state.idle_threads -= 1;
        state.threads -= usize::from(state.jobs.is_empty());
        state.jobs.pop_front()
    }
}
