//! Tells the user why a program stands still: on a terminal in a line that comes and goes, and otherwise in the log.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// One compile is logged when it has taken this long.
const PATIENCE: Duration = Duration::from_secs(2);
/// Many short ones are logged once, when they add up to this.
const TOTAL_PATIENCE: Duration = Duration::from_secs(10);
const ADVICE: &str = "later runs use the cache, which `zluda precompile` can fill ahead";
/// A terminal shows the line once the waits add up to this, and anew after each such time.
const REFRESH: Duration = Duration::from_millis(500);
const LONGEST_NAME: usize = 80;

#[derive(Default)]
pub(crate) struct Delays(Mutex<Tally>);

/// Of the waits that have ended.
#[derive(Clone, Copy, Default)]
struct Tally {
    kernels: usize,
    time: Duration,
}

impl Delays {
    pub fn watch<R>(&self, kernel: &str, compile: impl FnOnce() -> R) -> R {
        let (start, (running, ended)) = (Instant::now(), mpsc::channel::<()>());
        let (before, is_shown) = (*self.0.lock(), has_terminal());
        let tell = move || if is_shown { show(kernel, before, &ended) } else { announce(kernel, &ended) };
        let result = std::thread::scope(|scope| {
            // Without a thread there is only no message.
            let _ = std::thread::Builder::new().spawn_scoped(scope, tell);
            let _running = running;
            compile()
        });
        let mut tally = self.0.lock();
        let was_patient = tally.time < TOTAL_PATIENCE;
        *tally = Tally { kernels: tally.kernels + 1, time: tally.time + start.elapsed() };
        if was_patient && tally.time >= TOTAL_PATIENCE {
            log::warn!("waiting for the compiler: kernels have taken {} s so far; {ADVICE}", tally.time.as_secs());
        }
        result
    }
}

/// One that understands escape sequences, for a user who has not silenced us.
fn has_terminal() -> bool {
    let is_able = match std::env::var_os("TERM") {
        Some(kind) => kind != "dumb",
        None => cfg!(unix) || std::env::var_os("WT_SESSION").is_some(),
    };
    is_able && log::log_enabled!(log::Level::Warn) && std::io::stderr().is_terminal()
}

fn announce(kernel: &str, ended: &Receiver<()>) {
    if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
        log::warn!("waiting for the compiler: kernel {kernel} takes more than {} s; {ADVICE}", PATIENCE.as_secs());
    }
}

/// The text goes behind the cursor, which stays where it is, so a line that the program has begun comes to no harm.
fn show(kernel: &str, before: Tally, ended: &Receiver<()>) {
    const SAVE_CURSOR_AND_STOP_WRAPPING: &str = "\x1b7\x1b[?7l";
    const WRAP_AND_RESTORE_CURSOR: &str = "\x1b[?7h\x1b8";
    const ERASE: &str = "\x1b[K";
    // A closed stderr is the host program's business.
    let write = |text: &str| _ = std::io::stderr().write_all(text.as_bytes());
    let (start, number) = (Instant::now(), before.kernels + 1);
    let (mut pause, mut is_visible) = (REFRESH.saturating_sub(before.time), false);
    while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let seconds = (before.time + start.elapsed()).as_secs();
        let text = format!("zluda: compiling kernel {number}, {seconds} s so far: {kernel:.LONGEST_NAME$}");
        write(&format!("{SAVE_CURSOR_AND_STOP_WRAPPING}{ERASE}{text}{WRAP_AND_RESTORE_CURSOR}"));
        (pause, is_visible) = (REFRESH, true);
    }
    if is_visible {
        write(ERASE);
    }
}
