//! The latest errors as text, for programs that show the driver's messages themselves.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::SystemTime;

use cuda_types::*;
use parking_lot::Mutex;

use super::life;

/// CUDA's manual gives this limit.
const MAX_ENTRIES: usize = 100;

pub struct Log {
    /// How many entries there have ever been. An iterator is such a count.
    pub total: u32,
    lines: VecDeque<String>,
    pub listeners: Vec<Listener>,
}

#[derive(Clone)]
pub struct Listener {
    pub handle: CUlogsCallbackHandle,
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
}

pub static LOG: Mutex<Log> = Mutex::new(Log { total: 0, lines: VecDeque::new(), listeners: Vec::new() });

pub fn record(function: &str, code: CUresult, explanation: Option<&str>) {
    thread_local!(static IS_NOTIFYING: Cell<bool> = const { Cell::new(false) });
    // In the child of a `fork`, a thread that no longer exists may hold the lock.
    if !life::is_running() {
        return;
    }
    let cause = explanation.map_or(String::new(), |text| format!(": {text}"));
    let message = format!("{function} returned {} ({code:?}){cause}", code.0);
    let listeners = LOG.lock().push(&message);
    if !IS_NOTIFYING.replace(true) {
        listeners.iter().for_each(|listener| (listener.notify)(&message));
        IS_NOTIFYING.set(false);
    }
}

impl Log {
    fn push(&mut self, message: &str) -> Vec<Listener> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (seconds, thread) = (now.as_secs(), platform::c_thread_id());
        let time = format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
        if self.lines.len() == MAX_ENTRIES {
            self.lines.pop_front();
        }
        self.lines.push_back(format!("[{time}.{:03}][{thread}][CUDA][E] {message}\n", now.subsec_millis()));
        self.total = self.total.wrapping_add(1);
        self.listeners.clone()
    }

    /// The newest whole lines that fit, of those that came after the first `start`.
    pub fn dump(&self, start: Option<u32>, mut room: usize) -> String {
        let wanted = start.map_or(usize::MAX, |start| self.total.wrapping_sub(start) as usize);

        let fits = |line: &&String| room.checked_sub(line.len()).map(|rest| room = rest).is_some();
        let count = self.lines.iter().rev().take(wanted).take_while(fits).count();
        self.lines.range(self.lines.len() - count..).map(String::as_str).collect()
    }
}
