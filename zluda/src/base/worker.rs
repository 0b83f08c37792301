//! Jobs that run in order on a thread of ours, which exists only while it has work.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cuda_types::CUDA_ERROR_OPERATING_SYSTEM;
use parking_lot::{Condvar, Mutex};

use super::error::{Error, Result};

/// How long a thread waits for its next job before it ends.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Worker {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    has_thread: bool,
}

/// Runs a job that frees things. Freeing can wait for the whole device, so nothing else may wait for the job.
pub fn in_background(job: impl FnOnce() + Send + 'static) {
    static JANITOR: LazyLock<Arc<Worker>> = LazyLock::new(Arc::default);
    if let Err(error) = JANITOR.push(job) {
        error.report("cleaning up");
    }
}

impl Worker {
    /// If no thread can be started, the job stays queued for the next attempt.
    pub fn push(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> Result {
        let mut state = self.state.lock();
        state.jobs.push_back(Box::new(job));
        if !state.has_thread {
            let worker = self.clone();
            std::thread::Builder::new()
                .name("zluda".into())
                .spawn(move || worker.run())
                .map_err(|error| Error::new(CUDA_ERROR_OPERATING_SYSTEM, format!("cannot start a thread: {error}")))?;
            state.has_thread = true;
        }
        self.wake.notify_one();
        Ok(())
    }

    fn run(&self) {
        while let Some(job) = self.next() {
            // The panic has been printed, and the jobs behind it must still run.
            let _ = catch_unwind(AssertUnwindSafe(job));
        }
    }

    fn next(&self) -> Option<Box<dyn FnOnce() + Send>> {
        let mut state = self.state.lock();
        self.wake.wait_while_for(&mut state, |state| state.jobs.is_empty(), LINGER);
        state.has_thread = !state.jobs.is_empty();
        state.jobs.pop_front()
    }
}
