//! A communicator of RCCL's on its way into being: made at once, at the end of a group, or on a thread of ours.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use shim::prelude::*;

use crate::group::Call;
use crate::rccl;

#[derive(Default)]
pub struct Start {
    state: Mutex<State>,
    has_ended: Condvar,
}

#[derive(Default)]
struct State {
    /// Within a group, RCCL may write this place until the group's end.
    twin: Raw,
    is_running: bool,
    failure: Option<Error>,
    /// The program has given up on it.
    is_abandoned: bool,
}

impl Start {
    /// `make` runs with the context's device current, now or at the end of the group.
    pub fn blocking(context: Context, make: impl Fn(&mut Raw) -> Result + 'static) -> Result<Arc<Self>> {
        let start = Arc::new(Self::default());
        let place = start.clone();
        let make = Box::new(move |_| context.on_device(|| make(&mut place.state.lock().twin)));
        Call { stream: None, make }.issue().map(|()| start)
    }

    /// Each rank has its own thread, so they meet whether or not the program starts them in a group.
    pub fn in_background(context: Context, make: impl Fn(&mut Raw) -> Result + Send + 'static) -> Result<Arc<Self>> {
        let start = Arc::new(Self::default());
        start.state.lock().is_running = true;
        let place = start.clone();
        let run = move || place.end(Raw::made_by(|twin| context.on_device(|| make(twin))));
        let thread = std::thread::Builder::new().name("zluda-nccl".into()).spawn(run);
        thread.map(|_| start).map_err(|error| Error::new(Kind::Unavailable, format!("cannot start a thread: {error}")))
    }

    fn end(&self, outcome: Result<Raw>) {
        let mut state = self.state.lock();
        match outcome {
            // Nobody is left to hear of a failure.
            Ok(twin) if state.is_abandoned => drop(rccl::ncclCommAbort(twin)),
            Ok(twin) => state.twin = twin,
            Err(error) => state.failure = Some(error),
        }
        state.is_running = false;
        self.has_ended.notify_all();
    }

    pub fn is_running(&self) -> bool {
        self.state.lock().is_running
    }

    /// Gives up on a start that is still running, and tells whether it was.
    pub fn abandon(&self) -> bool {
        let mut state = self.state.lock();
        state.is_abandoned = state.is_running;
        state.is_running
    }

    /// It waits for the thread.
    pub fn twin(&self) -> Result<Raw> {
        let mut state = self.state.lock();
        self.has_ended.wait_while(&mut state, |state| state.is_running);
        match (&state.failure, state.twin) {
            (Some(error), _) => Err(error.clone()),
            (None, Raw::NULL) => Err(Kind::UnknownHandle.into()),
            (None, twin) => Ok(twin),
        }
    }
}
