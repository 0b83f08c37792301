//! Events.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};

use ffi::{Object, Owner, Table};
use hip::Patience;

use super::lane::Lane;
use super::shared_event::SharedEvent;
use crate::context::{Context, Marker};
use crate::prelude::*;

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    pub hip: Arc<hip::Event>,
    pub options: hip::EventOptions,
    /// For an event that processes share. It then has the records, in place of `hip`.
    pub shared: Option<Arc<SharedEvent>>,
    /// `CU_EVENT_BLOCKING_SYNC`
    sleeps: bool,
    latest: Mutex<Record>,
    /// Whether `latest` is `Own` and no marker has `hip`, so that recording the event again takes no lock.
    is_plain: AtomicBool,
}

#[derive(Clone)]
pub enum Record {
    Never,
    /// `hip` has it.
    Own,
    /// One that came while its stream was held, or while somebody still waited for the one before.
    Marked(Marker),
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
    pub fn create(context: Arc<Context>, flags: u32, shared: Option<Arc<SharedEvent>>) -> Result<CUevent> {
        let options = hip::EventOptions { timing: flags & CU_EVENT_DISABLE_TIMING == 0 };
        let (hip, sleeps) =
            (Arc::new(hip::Event::new(context.device.hip, options)?), flags & CU_EVENT_BLOCKING_SYNC != 0);
        let (is_plain, latest) = (AtomicBool::new(false), Mutex::new(Record::Never));
        Ok(EVENTS.insert(|handle| Self { handle, context, hip, options, shared, sleeps, latest, is_plain })?.handle)
    }

    #[inline]
    pub fn get(handle: CUevent) -> Result<Arc<Self>> {
        let event = EVENTS.get(handle)?;
        event.context.check_fault()?;
        Ok(event)
    }

    pub fn patience(&self) -> Patience {
        if self.sleeps { Patience::Sleep } else { self.context.patience() }
    }

    #[inline(always)]
    pub fn record(&self, lane: &mut Lane) -> Result {
        match lane.hip {
            Some(hip) if self.is_plain.load(Ordering::Relaxed) => Ok(hip.record(&self.hip)?),
            _ => self.record_anew(lane),
        }
    }

    #[cold]
    fn record_anew(&self, lane: &mut Lane) -> Result {
        let device = self.context.device;
        if let Some(shared) = self.shared.clone() {
            let ticket = shared.draw();
            // Even after a fault, so that no other process waits for ever.
            lane.hold(move |status| {
                shared.finish(ticket);
                status
            });
            self.set_latest(Record::Own);
            return Ok(());
        }
        // A stream without work needs no channel for this, unless the event must have a time.
        let channel = if self.options.timing { lane.live()? } else { lane.hip };
        let mut latest = self.latest.lock();
        if let Some(hip) = channel.filter(|_| Arc::strong_count(&self.hip) == 1) {
            hip.record(&self.hip)?;
            *latest = Record::Own;
            self.is_plain.store(true, Ordering::Relaxed);
            return Ok(());
        }
        drop(latest);
        let marker = if self.options.timing {
            let (event, marker) = (hip::Event::new(device.hip, self.options)?, Marker::unplaced(device));
            let placed = marker.clone();
            lane.issue(move |hip| Ok(hip.record(&event).map(|()| placed.place(Some(Arc::new(event))))?))?;
            marker
        } else {
            lane.stream.mark()?
        };
        self.set_latest(Record::Marked(marker));
        Ok(())
    }

    /// The latest record. An own one comes as a marker, which later records leave as it is.
    pub fn latest(&self) -> Record {
        match (&*self.latest.lock(), &self.shared) {
            (Record::Never | Record::Own, Some(shared)) => {
                let (shared, ticket) = (shared.clone(), shared.latest());
                Record::Marked(Marker::when(self.context.device, move || shared.is_finished(ticket)))
            }
            (Record::Own, None) => {
                self.is_plain.store(false, Ordering::Relaxed);
                Record::Marked(Marker::at(self.context.device, self.hip.clone()))
            }
            (other, _) => other.clone(),
        }
    }

    pub fn set_latest(&self, record: Record) {
        let mut latest = self.latest.lock();
        self.is_plain.store(false, Ordering::Relaxed);
        *latest = record;
    }

    /// Holds the lane's later work back until the latest record that is real work is complete.
    pub fn hold_back(&self, lane: &mut Lane) -> Result {
        match self.latest() {
            Record::Marked(marker) => lane.wait_for(&marker),
            _ => Ok(()),
        }
    }
}
