//! The exported symbols, generated from the table of functions.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use config::settings;
use cuda_types::*;
use dump::driver::{Driver, default_driver};
use ffi::{Argument, BadPointer, Out, Plain};

use crate::call_log::{Outcome, Signature};
use crate::recorder::Recorder;
use crate::tracker::Tracker;

/// Keeps the layer from taking a copy of itself for the driver.
#[unsafe(no_mangle)]
static zluda_dump_layer: u8 = 1;

/// A call of the program's, on its way to the driver.
pub struct Call<'a> {
    pub driver: &'static Driver,
    pub recorder: Option<&'static Recorder>,
    /// Whether the null stream means the thread's own.
    is_per_thread: bool,
    real: &'a dyn Fn() -> CUresult,
    /// `None` until the driver has been called.
    done: Cell<Option<Outcome>>,
}

/// A symbol and its two addresses.
pub struct Counterpart {
    pub symbol: &'static str,
    pub in_driver: usize,
    pub in_layer: usize,
}

impl Call<'_> {
    /// Makes the call as the program did.
    pub fn forward(&self) -> CUresult {
        self.instead(self.real)
    }

    /// Does something else that stands for the call.
    pub fn instead(&self, work: impl FnOnce() -> CUresult) -> CUresult {
        let now = || self.recorder.map_or(0, |recorder| recorder.calls.now());
        let start = now();
        let result = work();
        self.done.set(Some(Outcome { start, end: now(), result }));
        result
    }

    /// Forwards the call, and has the tracker take note if it succeeds.
    pub fn then(&self, note: impl FnOnce(&'static Tracker)) {
        if let (CUDA_SUCCESS, Some(tracker)) = (self.forward(), self.tracker()) {
            note(tracker);
        }
    }

    /// As [`Self::then`], with what the call has written to `out`.
    pub fn then_with<T: Copy>(&self, out: Out<T>, note: impl FnOnce(&'static Tracker, T)) {
        self.then(|tracker| {
            if let Some(value) = out.optional() {
                note(tracker, value);
            }
        });
    }

    /// `None` unless launches are being recorded.
    pub fn tracker(&self) -> Option<&'static Tracker> {
        self.recorder?.tracker.as_ref()
    }

    /// The stream as the driver's ordinary functions name it.
    pub fn stream(&self, stream: CUstream) -> CUstream {
        if self.is_per_thread && stream == CUstream::NULL { CU_STREAM_PER_THREAD } else { stream }
    }
}

fn driver() -> Option<&'static Driver> {
    static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
    let open = || {
        config::logger::init();
        let Some(path) = settings::DUMP_DRIVER.get().or_else(default_driver) else {
            log::error!("the dump layer found no CUDA driver to stand in front of; name one with ZLUDA_DUMP_DRIVER");
            return None;
        };
        Driver::open(&path).inspect_err(|error| log::error!("{error}")).ok()
    };
    DRIVER.get_or_init(open).as_ref()
}

/// A hook that has not made the call, because it has nothing to do or has panicked, has it made here.
#[inline(never)]
fn enter(
    driver: &'static Driver,
    signature: &'static Signature,
    real: &dyn Fn() -> CUresult,
    hook: &dyn Fn(&Call),
    arguments: &dyn Fn(bool, &mut Vec<Value>),
) -> CUresult {
    let recorder = catch_unwind(|| Recorder::get(driver)).unwrap_or(None);
    let call = Call { driver, recorder, is_per_thread: signature.is_per_thread, real, done: Cell::new(None) };
    let _ = catch_unwind(AssertUnwindSafe(|| hook(&call)));
    if call.done.get().is_none() {
        call.forward();
    }
    let Some(outcome) = call.done.get() else { return CUDA_ERROR_UNKNOWN };
    if let Some(recorder) = recorder {
        let has_succeeded = outcome.result == CUDA_SUCCESS;
        let log = || recorder.calls.push(signature, outcome, &|values| arguments(has_succeeded, values));
        let _ = catch_unwind(AssertUnwindSafe(log));
    }
    outcome.result
}

/// Whether an argument of this name is an array of options or dependencies. An empty one may point anywhere.
const fn may_be_empty(name: &str) -> bool {
    mentions(name, "option") || mentions(name, "depend")
}

/// Whether `text` holds `part`, in either case.
const fn mentions(text: &str, part: &str) -> bool {
    let mut rest = text.as_bytes();
    while let Some((start, _)) = rest.split_at_checked(part.len()) {
        if start.eq_ignore_ascii_case(part.as_bytes()) {
            return true;
        }
        rest = rest.split_at(1).1;
    }
    false
}

macro_rules! export {
    ($symbol:ident, $hook:ident, $is_per_thread:literal, ($($argument:ident: $type:ty),*)) => {
        /// # Safety
        /// The arguments are as CUDA's manual requires.
        #[unsafe(no_mangle)]
        #[allow(unused)]
        unsafe extern "system" fn $symbol($($argument: $type),*) -> CUresult {
            static SIGNATURE: Signature =
                Signature { name: stringify!($symbol), arguments: &[$(stringify!($argument)),*], is_per_thread: $is_per_thread };
            let Some(driver) = driver() else { return CUDA_ERROR_NO_DEVICE };
            let Some(real) = driver.exports.$symbol else { return CUDA_ERROR_NOT_SUPPORTED };
            // The inner import wins where both have the name.
            use no_hooks::*;
            // SAFETY: these are the program's arguments.
            unsafe {
                use crate::hooks::*;
                enter(driver, &SIGNATURE, &|| real($($argument),*), &|call| $hook(call, $(Argument($argument).accept::<BadPointer>()),*), &|has_succeeded, values| {
                    $(values.push(if has_succeeded && const { !may_be_empty(stringify!($argument)) } { Inspect::inspect_deeply(&$argument) } else { Inspect::inspect(&$argument) });)*
                })
            }
        }
    };
}

macro_rules! exports {
    ($($name:ident ($($argument:ident: $type:ty),*) $(since $since:literal)? $(, $twin:ident since $twin_since:literal)?;)*) => {
        mod no_hooks {
            use super::Call;

            $(#[allow(unused)] pub fn $name(_: &Call, $($argument: impl Sized),*) {})*
        }

        exports!(@each $($name ($($argument: $type),*) $($twin)?;)*);
    };
    (@each $($name:ident $arguments:tt $($twin:ident)?;)*) => {
        $(
            export!($name, $name, false, $arguments);
            $(export!($twin, $name, true, $arguments);)?
        )*

        pub fn counterparts(driver: &Driver) -> Vec<Counterpart> {
            vec![$(exports!(@counterpart driver, $name), $(exports!(@counterpart driver, $twin),)?)*]
        }
    };
    (@counterpart $driver:ident, $symbol:ident) => {
        Counterpart {
            symbol: stringify!($symbol),
            in_driver: $driver.exports.$symbol.map_or(0, |function| function as usize),
            in_layer: $symbol as *const () as usize,
        }
    };
}

cuda_functions!(exports);
