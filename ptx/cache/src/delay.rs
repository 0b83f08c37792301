//! Tells the user why a program stands still.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// One compile is announced when it has taken this long.
const PATIENCE: Duration = Duration::from_secs(2);
/// Many short ones are announced once, when they add up to this.
const TOTAL_PATIENCE: Duration = Duration::from_secs(10);
const ADVICE: &str = "later runs use the cache, which `zluda precompile` can fill ahead";

#[derive(Default)]
pub(crate) struct Delays {
    total: Mutex<Duration>,
}

impl Delays {
    pub fn watch<R>(&self, kernel: &str, compile: impl FnOnce() -> R) -> R {
        let (start, (running, ended)) = (Instant::now(), mpsc::channel::<()>());
        let result = std::thread::scope(|scope| {
            // Without a thread there is only no message.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
                if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    log::warn!(
                        "waiting for the compiler: kernel {kernel} takes more than {} s; {ADVICE}",
                        PATIENCE.as_secs()
                    );
                }
            });
            let _running = running;
            compile()
        });
        let mut total = self.total.lock();
        let before = *total;
        *total += start.elapsed();
        if before < TOTAL_PATIENCE && *total >= TOTAL_PATIENCE {
            log::warn!("waiting for the compiler: kernels have taken {} s so far; {ADVICE}", total.as_secs());
        }
        result
    }
}
