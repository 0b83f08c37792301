//! `cuLogs*`: the latest errors as text, for programs that show the driver's messages themselves.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::SystemTime;

use crate::driver;
use crate::prelude::*;
use ffi::unique_id;

/// CUDA's manual gives both limits.
const MAX_ENTRIES: usize = 100;
const MAX_DUMP_SIZE: usize = 25600;

struct Log {
    /// How many entries there have ever been. An iterator is such a count.
    total: u32,
    lines: VecDeque<String>,
    listeners: Vec<Listener>,
}

#[derive(Clone, Copy)]
struct Listener {
    handle: CUlogsCallbackHandle,
    function: unsafe extern "system" fn(*mut c_void, CUlogLevel, *mut c_char, usize),
    data: usize,
}

static LOG: Mutex<Log> = Mutex::new(Log { total: 0, lines: VecDeque::new(), listeners: Vec::new() });

pub fn record(function: &str, code: CUresult, explanation: Option<&str>) {
    thread_local!(static IS_NOTIFYING: Cell<bool> = const { Cell::new(false) });
    // In the child of a `fork`, a thread that no longer exists may hold the lock.
    if driver::get().is_err() {
        return;
    }
    let cause = explanation.map_or(String::new(), |text| format!(": {text}"));
    let message = format!("{function} returned {} ({code:?}){cause}", code.0);
    let listeners = LOG.lock().push(&message);
    if !IS_NOTIFYING.replace(true) {
        let mut text = format!("{message}\0").into_bytes();
        for Listener { function, data, .. } in listeners {
            // SAFETY: the program has registered this function for such calls.
            unsafe { function(data as _, CU_LOG_LEVEL_ERROR, text.as_mut_ptr().cast(), message.len()) };
        }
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

    /// The newest whole lines from the iterator on that fit. The iterator moves to the end.
    fn dump(&self, iterator: Out<CUlogIterator>, mut room: usize) -> String {
        let wanted = iterator.optional().map_or(usize::MAX, |start| self.total.wrapping_sub(start) as usize);
        iterator.offer(self.total);
        let fits = |line: &&String| room.checked_sub(line.len()).map(|rest| room = rest).is_some();
        let count = self.lines.iter().rev().take(wanted).take_while(fits).count();
        self.lines.range(self.lines.len() - count..).map(String::as_str).collect()
    }
}

pub fn cuLogsRegisterCallback(function: CUlogsCallback, data: Out<c_void>, out: Out<CUlogsCallbackHandle>) -> Result {
    let function = function.ok_or(CUDA_ERROR_INVALID_VALUE)?;
    let handle = CUlogsCallbackHandle(unique_id() as usize);
    LOG.lock().listeners.push(Listener { handle, function, data: data.address() as usize });
    out.offer(handle);
    Ok(())
}

pub fn cuLogsUnregisterCallback(handle: CUlogsCallbackHandle) -> Result {
    let removed = LOG.lock().listeners.extract_if(.., |listener| listener.handle == handle).count();
    require(removed > 0)
}

pub fn cuLogsCurrent(out: Out<CUlogIterator>, _flags: u32) -> Result {
    out.write(LOG.lock().total)
}

pub fn cuLogsDumpToFile(iterator: Out<CUlogIterator>, path: In<c_char>, flags: u32) -> Result {
    require(flags == 0)?;
    let path = platform::path(path.text()?);
    let text = LOG.lock().dump(iterator, usize::MAX);
    std::fs::write(&path, text)
        .map_err(|error| Error::new(CUDA_ERROR_INVALID_VALUE, format!("cannot write {}: {error}", path.display())))
}

pub fn cuLogsDumpToMemory(iterator: Out<CUlogIterator>, buffer: Out<c_char>, size: Out<usize>, flags: u32) -> Result {
    let capacity = size.read()?.min(MAX_DUMP_SIZE);
    require(flags == 0 && !buffer.is_null() && capacity > 0)?;
    let text = LOG.lock().dump(iterator, capacity - 1);
    size.write(buffer.offer_text(&text, capacity))
}
