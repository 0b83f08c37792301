//! Events: points in a stream that the host and other streams can wait for.

use crate::error::readiness;
use crate::sys::{self, Raw};
use crate::{Device, Patience, Result, Stream};

#[derive(Debug)]
pub struct Event {
    pub(crate) raw: Raw,
    device: Device,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct EventOptions {
    pub timing: bool,
}

impl Event {
    pub fn new(device: Device, options: EventOptions) -> Result<Self> {
        let flags = if options.timing { 0 } else { sys::hipEventDisableTiming };
        device.select()?;
        // SAFETY: the result is a handle.
        Ok(Self { device, raw: unsafe { query!(hipEventCreateWithFlags(flags)) }? })
    }

    /// An event without timing, recorded behind what is in `stream` now.
    pub fn after(stream: &Stream) -> Result<Self> {
        let event = Self::new(stream.device(), EventOptions::default())?;
        stream.record(&event)?;
        Ok(event)
    }

    pub fn is_complete(&self) -> Result<bool> {
        self.device.require_running()?;
        // SAFETY: the event is live.
        readiness(unsafe { call!(hipEventQuery(self.raw)) })
    }

    pub fn synchronize(&self) -> Result<()> {
        Patience::Adaptive.until(|| self.is_complete())
    }

    /// Both events have timing and are complete.
    pub fn milliseconds_since(&self, start: &Event) -> Result<f32> {
        // SAFETY: both events are live.
        unsafe { query!(hipEventElapsedTime(start.raw, self.raw)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the last use of the event. HIP keeps what pending work needs.
        unsafe { release!(on self.device, hipEventDestroy(self.raw)) }
    }
}
