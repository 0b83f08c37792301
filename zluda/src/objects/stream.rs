//! Streams.

use std::ops::Deref;

use ffi::{Object, Owner, Table};
use hip::Patience;

use crate::context::{Context, LEAST_PRIORITY, Queue, Queues, Role};
use crate::prelude::*;

/// A queue and where it belongs. The context holds its queues, so a queue cannot hold the context.
#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    /// The context's, or those of a green context within it.
    pub queues: Arc<Queues>,
    pub queue: Arc<Queue>,
}

/// A stream of the driver's own. Its work still runs after it is dropped.
pub struct SideStream(Stream);

pub static STREAMS: Table<Stream> = Table::new();

impl Object for Stream {
    type Handle = CUstream;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }

    fn close(&self) {
        self.abandon();
    }
}

impl Deref for Stream {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

impl Stream {
    pub fn new(context: Arc<Context>, queues: Arc<Queues>, role: Role, priority: i32) -> Self {
        Self { queue: queues.add(role, priority), queues, context }
    }

    /// No more work will come. What is queued still runs.
    pub fn abandon(&self) {
        self.abandon_capture();
        self.queues.retire(self);
    }

    /// How a thread waits for it: by its own policy, or else by its context's flags.
    pub fn patience(&self) -> Patience {
        match self.attributes.lock().synchronization_policy {
            CU_SYNC_POLICY_SPIN => Patience::Spin,
            CU_SYNC_POLICY_YIELD => Patience::Yield,
            CU_SYNC_POLICY_BLOCKING_SYNC => Patience::Sleep,
            _ => self.context.patience(),
        }
    }

    /// Asks this queue, and for the legacy stream every queue that it would wait for, until one says no.
    pub fn with_implied(&self, ask: impl Fn(&Queue) -> Result<bool>) -> Result<bool> {
        self.queues.require_open()?;
        if self.role == Role::Legacy {
            for queue in self.queues.busy_blocking() {
                if !ask(&queue)? {
                    return Ok(false);
                }
            }
        }
        ask(self)
    }
}

impl SideStream {
    pub fn new(context: &Arc<Context>, queues: &Arc<Queues>) -> Self {
        Self(Stream::new(context.clone(), queues.clone(), Role::NonBlocking, LEAST_PRIORITY))
    }

    /// One for work that belongs to `stream`, and so is not held back by anything that `stream` has passed.
    pub fn beside(stream: &Stream) -> Self {
        let priority = stream.priority.load(std::sync::atomic::Ordering::Relaxed);
        let side = Stream::new(stream.context.clone(), stream.queues.clone(), Role::NonBlocking, priority);
        side.state.lock().barriers.clear();
        Self(side)
    }
}

impl Deref for SideStream {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.0
    }
}

impl Drop for SideStream {
    fn drop(&mut self) {
        self.0.abandon();
    }
}
