//! A point in a queue's work, which the host and other queues can wait for.

use std::sync::OnceLock;

use hip::Patience;

use crate::gpu::Gpu;
use crate::prelude::*;

#[derive(Clone)]
pub struct Marker {
    device: &'static Gpu,
    /// Set once the queue has given HIP all work before the point.
    place: Arc<OnceLock<Place>>,
}

enum Place {
    /// The work was complete by then.
    Passed,
    Event(Arc<hip::Event>),
    /// The queue is another process's, and this tells whether it has passed the point.
    Elsewhere(Box<dyn Fn() -> bool + Send + Sync>),
}

impl Marker {
    /// A point that its queue has not reached yet.
    pub fn unplaced(device: &'static Gpu) -> Self {
        Self { device, place: Arc::default() }
    }

    pub fn at(device: &'static Gpu, event: Arc<hip::Event>) -> Self {
        Self { device, place: Arc::new(Place::Event(event).into()) }
    }

    pub fn when(device: &'static Gpu, is_passed: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { device, place: Arc::new(Place::Elsewhere(Box::new(is_passed)).into()) }
    }

    /// Without an event, the work before the point is complete.
    pub fn place(&self, event: Option<Arc<hip::Event>>) {
        self.place.get_or_init(|| event.map_or(Place::Passed, Place::Event));
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.place, &other.place)
    }

    /// The event that hardware can wait for, once there is one.
    pub fn event(&self) -> Option<&hip::Event> {
        if let Place::Event(event) = self.place.get()? { Some(event) } else { None }
    }

    /// Fails once the device has faulted.
    pub fn is_complete(&self) -> Result<bool> {
        let is_complete = self.device.fault.screen(self.ask())?;
        self.device.fault.settle().map(|()| is_complete)
    }

    /// Whether it is complete. It settles no fault, so any lock may be held.
    pub fn is_over(&self) -> bool {
        self.ask() == Ok(true)
    }

    pub fn wait(&self, patience: Patience) -> Result {
        patience.until(|| self.is_complete())
    }

    fn ask(&self) -> hip::Result<bool> {
        match self.place.get() {
            None => Ok(false),
            Some(Place::Passed) => Ok(true),
            Some(Place::Event(event)) => event.is_complete(),
            Some(Place::Elsewhere(is_passed)) => Ok(is_passed()),
        }
    }
}

impl hip::Fence for Marker {
    fn is_passed(&self) -> bool {
        self.is_over()
    }

    fn wait(&self) {
        // After a fault the work will never run.
        let _ = self.wait(Patience::Sleep);
    }
}
