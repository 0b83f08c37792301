//! What the driver keeps for each thread of the program.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use crate::context::ContextCell;
use crate::prelude::*;
use crate::stream::Stream;

pub struct ThreadState {
    /// The current context is the last.
    pub contexts: RefCell<Vec<Arc<ContextCell>>>,
    /// The per-thread stream in each context that has used it.
    pub streams: RefCell<Vec<Stream>>,
    /// The legacy stream that the thread used last, which it can lend itself again without a lock.
    pub legacy_stream: RefCell<Option<Rc<Stream>>>,
    /// What the null stream means in the call that is running.
    pub default_stream: Cell<CUstream>,
    pub capture_mode: Cell<CUstreamCaptureMode>,
    pub is_in_host_function: Cell<bool>,
}

thread_local! {
    // It has no destructor, because exit handlers run after those. `release_at_end` empties it instead.
    static STATE: ManuallyDrop<ThreadState> = const {
        ManuallyDrop::new(ThreadState {
            contexts: RefCell::new(Vec::new()),
            streams: RefCell::new(Vec::new()),
            legacy_stream: RefCell::new(None),
            default_stream: Cell::new(CU_STREAM_LEGACY),
            capture_mode: Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL),
            is_in_host_function: Cell::new(false),
        })
    };
}

#[inline]
pub fn with<R>(action: impl FnOnce(&ThreadState) -> R) -> R {
    STATE.with(|state| action(state))
}

/// Call it on putting something into the thread's lists.
pub fn release_at_end() {
    platform::at_thread_end(|| {
        if crate::driver::get().is_ok() {
            let (_contexts, _legacy, streams) =
                with(|state| (state.contexts.take(), state.legacy_stream.take(), state.streams.take()));
            streams.iter().for_each(Stream::abandon);
        }
    });
}
