//! Events: points in a stream that the host and other streams can wait for.

use crate::error::readiness;
use crate::sys::{self, Raw};
use crate::{Device, IpcHandle, Result, Stream};

#[derive(Debug)]
pub struct Event {
    pub(crate) raw: Raw,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct EventOptions {
    pub timing: bool,
    /// A thread that waits for the event sleeps at once instead of spinning first.
    pub blocking: bool,
    /// Another process may open the event. This excludes timing.
    pub interprocess: bool,
}

impl Event {
    pub fn new(device: Device, options: EventOptions) -> Result<Self> {
        let flag = |wanted: bool, flag: u32| if wanted { flag } else { 0 };
        let flags = flag(!options.timing, sys::hipEventDisableTiming)
            | flag(options.blocking, sys::hipEventBlockingSync)
            | flag(options.interprocess, sys::hipEventInterprocess);
        device.select()?;
        // SAFETY: the result is a handle.
        Ok(Self { raw: unsafe { query!(hipEventCreateWithFlags(flags)) }? })
    }

    /// An event without timing, recorded behind what is in `stream` now.
    pub fn after(stream: &Stream) -> Result<Self> {
        let event = Self::new(stream.device(), EventOptions { blocking: true, ..Default::default() })?;
        stream.record(&event)?;
        Ok(event)
    }

    /// Opens what another process has exported.
    ///
    /// # Safety
    /// `handle` came from [`Self::export`].
    pub unsafe fn import(device: Device, handle: IpcHandle) -> Result<Self> {
        device.select()?;
        // SAFETY: the caller's contract.
        Ok(Self { raw: unsafe { query!(hipIpcOpenEventHandle(handle)) }? })
    }

    pub fn export(&self) -> Result<IpcHandle> {
        // SAFETY: the event is live.
        unsafe { query!(hipIpcGetEventHandle(self.raw)) }
    }

    pub fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is live.
        readiness(unsafe { call!(hipEventQuery(self.raw)) })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(hipEventSynchronize(self.raw)) }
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
        unsafe { release!(hipEventDestroy(self.raw)) }
    }
}
