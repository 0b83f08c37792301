//! Events.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};

use ffi::{Object, Owner, Table};

use super::stream::Lane;
use crate::context::Context;
use crate::prelude::*;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub hip: hip::Event,
    pub options: hip::EventOptions,
    latest: Mutex<Record>,
    /// Whether `latest` is `Queued`, so that recording the event again takes no lock.
    was_queued: AtomicBool,
}

#[derive(Clone)]
pub enum Record {
    Never,
    Queued,
    /// A point in a capture, of a type that only captures know.
    Captured(Arc<dyn Any + Send + Sync>),
}

pub static EVENTS: Table<Event> = Table::new();

impl Object for Event {
    type Handle = CUevent;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }
}

impl Event {
    pub fn create(
        context: Arc<Context>,
        hip: hip::Event,
        options: hip::EventOptions,
        latest: Record,
    ) -> Result<CUevent> {
        let (was_queued, latest) = (matches!(latest, Record::Queued).into(), Mutex::new(latest));
        Ok(EVENTS.insert(|handle| Self { handle, context, hip, options, latest, was_queued })?.handle)
    }
    #[inline]
    pub fn get(handle: CUevent) -> Result<Arc<Self>> {
        let event = EVENTS.get(handle)?;
        event.context.check_fault()?;
        Ok(event)
    }

    #[inline(always)]
    pub fn record(&self, lane: &Lane) -> Result {
        lane.hip.record(&self.hip)?;
        if !self.was_queued.load(Ordering::Relaxed) {
            self.set_latest(Record::Queued);
        }
        Ok(())
    }

    pub fn latest(&self) -> Record {
        self.latest.lock().clone()
    }

    #[cold]
    pub fn set_latest(&self, record: Record) {
        let mut latest = self.latest.lock();
        self.was_queued.store(matches!(record, Record::Queued), Ordering::Relaxed);
        *latest = record;
    }

    pub fn hold_back(&self, lane: &Lane) -> Result {
        Ok(lane.hip.wait(&self.hip)?)
    }
}
