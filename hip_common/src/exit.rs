//! Getting HIP through `exit` without a crash.

use std::sync::mpsc;
use std::time::Duration;

use crate::{hsa, shut_down, stream, sys};

/// How long HIP gets to take a stream off its list.
const UNLISTING_TIME: Duration = Duration::from_millis(100);

/// Call it from an exit handler that was registered after [`crate::load`]. `wait` is the last that may call HIP, and
/// should return once the streams are idle.
pub fn prepare_for_exit(wait: impl FnOnce() + Send + 'static) {
    let finish = || {
        wait();
        shut_down();
        // HIP's bookkeeping runs on another thread after a wait has returned. Its destructors must not get there first.
        hsa::wait_for_handlers(Duration::from_secs(1));
    };
    let loader = crate::load().ok().and_then(|runtime| runtime.loader);
    let function = sys::API.get().and_then(|api| api.hipInit);
    let (Some(function), true) = (function, loader.is_some_and(|loader| loader != platform::thread_id())) else {
        return finish();
    };
    // Any thread but the one that loaded HIP 6 has a record in it that `exit` has freed by now, and that HIP's
    // destructors free again. So they run on a new thread, which never ends.
    let (done, is_done) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || {
        finish();
        // SAFETY: nothing calls HIP after `shut_down`, and its destructors were next in line.
        unsafe { platform::run_destructors_of(function as usize) };
        let _ = done.send(());
        loop {
            std::thread::park();
        }
    });
    let _ = is_done.recv();
}

/// Hides the streams of stopped devices from HIP, which waits for all streams when it unloads one of ROCm's libraries.
///
/// Destroying a stream takes it off HIP's list, and then waits for ever. So each is destroyed on a thread of its own.
pub fn hide_stopped_streams() {
    let stopped: Vec<_> = stream::ALL.lock().extract_if(.., |(_, device)| device.require_running().is_err()).collect();
    if stopped.is_empty() {
        return;
    }
    for (raw, _) in stopped {
        // SAFETY: HIP checks the handle of a stream in each later call, and the `Stream` no longer destroys it.
        let _ = std::thread::Builder::new().spawn(move || unsafe { call!(hipStreamDestroy(raw)) });
    }
    std::thread::sleep(UNLISTING_TIME);
}
