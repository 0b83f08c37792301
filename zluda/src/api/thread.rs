//! What the driver keeps for each thread of the program.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use ffi::Recent;

use crate::base::life;
use crate::context::{ContextCell, Role};
use crate::objects::event::Event;
use crate::objects::memory::RecentAllocations;
use crate::objects::stream::Stream;
use crate::prelude::*;

pub struct ThreadState {
    /// The current context is the last.
    pub contexts: RefCell<Vec<Arc<ContextCell>>>,
    /// The legacy and the per-thread stream of each context in which this thread has used them.
    pub built_in_streams: RefCell<Vec<Arc<Stream>>>,
    pub recent_streams: Recent<Stream>,
    pub recent_events: Recent<Event>,
    pub recent_allocations: RecentAllocations,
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
            built_in_streams: RefCell::new(Vec::new()),
            recent_streams: Recent::new(),
            recent_events: Recent::new(),
            recent_allocations: RecentAllocations::new(),
            default_stream: Cell::new(CU_STREAM_LEGACY),
            capture_mode: Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL),
            is_in_host_function: Cell::new(false),
        })
    };
}

impl ThreadState {
    pub fn forget_ended_contexts(&self) {
        self.recent_streams.clear();
        self.built_in_streams
            .borrow_mut()
            .retain(|stream| !stream.context.has_ended() && stream.queues.require_open().is_ok());
    }
}

#[inline(always)]
pub fn with<R>(action: impl FnOnce(&ThreadState) -> R) -> R {
    // `action` stays outside `LocalKey::with`, which is not inlined around a large one.
    let state = STATE.with(|state| &raw const **state);
    // SAFETY: the state has no destructor, so it lasts as long as this thread.
    action(unsafe { &*state })
}

/// Call it on putting something into the thread's lists.
pub fn release_at_end() {
    platform::at_thread_end(|| {
        if life::is_running() {
            with(|state| {
                let _contexts = state.contexts.take();
                state.recent_events.clear();
                state.recent_streams.clear();
                let streams = state.built_in_streams.take();
                streams.iter().filter(|stream| stream.role != Role::Legacy).for_each(|stream| stream.abandon());
            });
        }
    });
}
