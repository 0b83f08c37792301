//! `calls.jsonl`. The program's thread only copies a call's values; a thread of ours writes them out soon after.

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cuda_types::{CUresult, Value};
use parking_lot::{Condvar, Mutex};
use quanta::Clock;

/// The most that a killed program's list can lack.
const DELAY: Duration = Duration::from_millis(20);
/// A program that gets this far ahead of the writer writes for itself.
const BACKLOG: usize = 50_000;

pub struct Signature {
    pub name: &'static str,
    pub arguments: &'static [&'static str],
    pub is_per_thread: bool,
}

/// When the driver was called and when it returned, by [`CallLog::now`], and what it said.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub start: u64,
    pub end: u64,
    pub result: CUresult,
}

pub struct CallLog {
    /// The processor's own counter, which is cheaper to read than the system's clock.
    clock: Clock,
    began: u64,
    pending: Mutex<Batch>,
    has_arrived: Condvar,
    writer: Mutex<Writer>,
    /// Whether each call is written at once, because our thread cannot be relied on.
    is_immediate: AtomicBool,
}

#[derive(Default)]
struct Batch {
    calls: Vec<Entry>,
    /// Each call's arguments, one call after another.
    values: Vec<Value>,
}

struct Entry {
    signature: &'static Signature,
    thread: u32,
    outcome: Outcome,
}

struct Writer {
    /// `None` once a write has failed.
    file: Option<File>,
    batch: Batch,
    text: Vec<u8>,
}

impl CallLog {
    pub fn new(file: File) -> CallLog {
        let clock = Clock::new();
        CallLog {
            began: clock.raw(),
            clock,
            pending: Mutex::default(),
            has_arrived: Condvar::new(),
            writer: Mutex::new(Writer { file: Some(file), batch: Batch::default(), text: Vec::new() }),
            is_immediate: AtomicBool::new(false),
        }
    }

    /// In the clock's own ticks.
    pub fn now(&self) -> u64 {
        self.clock.raw()
    }

    pub fn start_writer(&'static self) {
        let serve = || loop {
            self.has_arrived.wait_while(&mut self.pending.lock(), |pending| pending.calls.is_empty());
            std::thread::sleep(DELAY);
            self.flush();
        };
        if std::thread::Builder::new().name("zluda-dump".into()).spawn(serve).is_err() {
            self.write_immediately();
        }
    }

    /// From now on, as when the process is exiting.
    pub fn write_immediately(&self) {
        self.is_immediate.store(true, Ordering::Relaxed);
        self.flush();
    }

    pub fn push(&self, signature: &'static Signature, outcome: Outcome, arguments: &dyn Fn(&mut Vec<Value>)) {
        if self.is_abandoned() {
            return;
        }
        let mut pending = self.pending.lock();
        arguments(&mut pending.values);
        pending.calls.push(Entry { signature, thread: thread_id(), outcome });
        let waiting = pending.calls.len();
        prefetch_end(&pending.calls);
        prefetch_end(&pending.values);
        drop(pending);
        if waiting >= BACKLOG || self.is_immediate.load(Ordering::Relaxed) {
            self.flush();
        } else if waiting == 1 {
            self.has_arrived.notify_one();
        }
    }

    /// Whether the system has ended a thread that held one of the locks.
    fn is_abandoned(&self) -> bool {
        platform::is_exiting() && (self.pending.is_locked() || self.writer.is_locked())
    }

    pub fn flush(&self) {
        if self.is_abandoned() {
            return;
        }
        let Writer { file, batch, text } = &mut *self.writer.lock();
        std::mem::swap(batch, &mut self.pending.lock());
        let mut values = batch.values.as_slice();
        for Entry { signature, thread, outcome: Outcome { start, end, result } } in batch.calls.drain(..) {
            let since = |earlier, later| Value::Unsigned(self.clock.delta_as_nanos(earlier, later));
            let numbers = [
                Value::Unsigned(thread.into()),
                since(self.began, start),
                since(start, end),
                Value::Unsigned(result.0.into()),
            ];
            for piece in ["{\"function\":\"", signature.name, "\","] {
                text.extend(piece.as_bytes());
            }
            write_fields(text, &["thread", "start", "duration", "result"], &numbers);
            text.extend(b",\"arguments\":{");
            write_fields(text, signature.arguments, values.split_off(..signature.arguments.len()).unwrap_or_default());
            text.extend(b"}}\n");
        }
        batch.values.clear();
        if let Some(Err(error)) = file.as_mut().map(|file| file.write_all(text)) {
            log::warn!("the dump's list of calls ends here: {error}");
            *file = None;
        }
        text.clear();
    }
}

/// The writer's core touched this memory last, and unlocking would wait for the next calls' stores to fetch it.
fn prefetch_end<T>(items: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for ahead in [128, 192] {
        let address = items.as_ptr_range().end.wrapping_byte_add(ahead);
        // SAFETY: a prefetch accepts any address and changes nothing.
        unsafe { std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nostack, preserves_flags)) };
    }
}

thread_local! {
    /// Asking the system each time would cost more than the rest of a call's record.
    static THREAD_ID: Cell<u32> = Cell::new(platform::thread_id());
}

/// The operating system's number for the thread, as other tools show it.
fn thread_id() -> u32 {
    THREAD_ID.get()
}

/// The thread that forks has another number in the child.
pub fn renew_thread_id() {
    THREAD_ID.set(platform::thread_id());
}

fn write_fields(text: &mut Vec<u8>, names: &[&str], values: &[Value]) {
    let shown = names.iter().zip(values).filter(|(name, _)| !name.starts_with("reserved"));
    for (index, (name, value)) in shown.enumerate() {
        text.extend(if index == 0 { &b"\""[..] } else { b",\"" });
        text.extend(name.strip_prefix("r#").unwrap_or(name).as_bytes());
        text.extend(b"\":");
        write_value(text, value);
    }
}

fn write_value(text: &mut Vec<u8>, value: &Value) {
    let mut write_json = |value: serde_json::Value| text.extend(value.to_string().bytes());
    match value {
        Value::Real(number) => write_json((*number).into()),
        Value::Enumerator(number, name) => {
            write_json(name(*number).map_or((*number).into(), |name| name.to_string_lossy().into()))
        }
        Value::Text(string) => write_json(string.to_string_lossy().into()),
        Value::Union => text.extend(b"null"),
        Value::Unsigned(number) => text.extend(itoa::Buffer::new().format(*number).as_bytes()),
        Value::Signed(number) => text.extend(itoa::Buffer::new().format(*number).bytes()),
        Value::List(items) => {
            text.push(b'[');
            for (index, item) in items.iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write_value(text, item);
            }
            text.push(b']');
        }
        Value::Fields(names, values) => {
            text.push(b'{');
            write_fields(text, names, values);
            text.push(b'}');
        }
    }
}
