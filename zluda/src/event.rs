//! Events.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::context::{self, Context};
use crate::graph::Work;
use crate::prelude::*;
use crate::stream::capture::{self, Membership, Recorder};
use crate::stream::{self, Intake, Lane, Stream};
use crate::thread;
use ffi::{Object, Owner, Table};

pub struct Event {
    pub handle: CUevent,
    pub context: Arc<Context>,
    hip: hip::Event,
    options: hip::EventOptions,
    latest: Mutex<Record>,
    /// Whether `latest` is `Queued`, so that recording the event again takes no lock.
    was_queued: AtomicBool,
}

#[derive(Clone)]
enum Record {
    Never,
    Queued,
    Captured(Membership),
}

static EVENTS: Table<Event> = Table::new();

impl Object for Event {
    type Handle = CUevent;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.context.owner)
    }

    fn close(&self) {
        thread::with(|state| state.recent_events.clear());
    }
}

impl Event {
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

    #[cold]
    fn set_latest(&self, record: Record) {
        let mut latest = self.latest.lock();
        self.was_queued.store(matches!(record, Record::Queued), Ordering::Relaxed);
        *latest = record;
    }

    pub fn hold_back(&self, lane: &Lane) -> Result {
        Ok(lane.hip.wait(&self.hip)?)
    }

    /// Marks the stream's present point, whether its work runs or is captured.
    #[inline(always)]
    pub fn record_on(&self, stream: &Stream) -> Result {
        if !Arc::ptr_eq(&stream.context, &self.context) {
            std::hint::cold_path();
            return Err(CUDA_ERROR_INVALID_HANDLE.into());
        }
        match stream.open()? {
            Intake::Live(lane) => self.record(&lane),
            Intake::Capture(recorder) => self.record_in(recorder),
        }
    }

    #[cold]
    fn record_in(&self, mut recorder: Recorder) -> Result {
        self.set_latest(Record::Captured(recorder.point().clone()));
        Ok(())
    }

    /// Whether real work stands behind the event.
    fn is_queued(&self) -> Result<bool> {
        let latest = self.latest.lock().clone();
        match latest {
            Record::Captured(point) => Err(point.refuse_query()),
            Record::Never => Ok(false),
            Record::Queued => Ok(true),
        }
    }

    fn is_complete(&self) -> Result<bool> {
        Ok(!self.is_queued()? || self.context.device.fault.screen(self.hip.is_complete())?)
    }

    fn require_complete(&self) -> Result {
        if self.is_complete()? { Ok(()) } else { Err(CUDA_ERROR_NOT_READY.into()) }
    }
}

/// Lends the event of a handle, for the calls that must be cheap.
#[inline(always)]
fn with<R>(handle: CUevent, work: impl FnOnce(&Event) -> Result<R>) -> Result<R> {
    thread::with(
        #[inline(always)]
        |state| {
            state.recent_events.lend(
                &EVENTS,
                handle,
                |_| true,
                move || {
                    thread::release_at_end();
                    EVENTS.get(handle)
                },
                #[inline(always)]
                |event| {
                    event.context.check_fault()?;
                    work(event)
                },
            )
        },
    )
}

fn publish(
    out: Out<CUevent>,
    context: Arc<Context>,
    hip: hip::Event,
    options: hip::EventOptions,
    latest: Record,
) -> Result {
    let (was_queued, latest) = (matches!(latest, Record::Queued).into(), Mutex::new(latest));
    out.write(EVENTS.insert(|handle| Event { handle, context, hip, options, latest, was_queued })?.handle)
}

/// With its external flag, a call adds a node to a capture. It is an error outside one.
fn capture_as_node(stream: &Stream, work: Work) -> Result {
    match stream.open()? {
        Intake::Capture(mut recorder) => recorder.add(work).map(drop),
        Intake::Live(_) => Err(CUDA_ERROR_ILLEGAL_STATE.into()),
    }
}

pub fn cuEventCreate(out: Out<CUevent>, flags: u32) -> Result {
    let context = context::current()?;
    let options = hip::EventOptions {
        timing: flags & CU_EVENT_DISABLE_TIMING == 0,
        blocking: flags & CU_EVENT_BLOCKING_SYNC != 0,
        interprocess: flags & CU_EVENT_INTERPROCESS != 0,
    };
    require(!out.is_null() && flags < 2 * CU_EVENT_INTERPROCESS && !(options.timing && options.interprocess))?;
    let hip = hip::Event::new(context.device.hip, options)?;
    publish(out, context, hip, options, Record::Never)
}

pub fn cuEventDestroy_v2(handle: CUevent) -> Result {
    EVENTS.remove(handle)
}

#[inline(always)]
pub fn cuEventRecord(handle: CUevent, stream: CUstream) -> Result {
    with(
        handle,
        #[inline(always)]
        |event| {
            stream::with(
                stream,
                #[inline(always)]
                |stream| event.record_on(stream),
            )
        },
    )
}

#[inline(always)]
pub fn cuEventRecordWithFlags(handle: CUevent, stream: CUstream, flags: u32) -> Result {
    match flags {
        CU_EVENT_RECORD_DEFAULT => cuEventRecord(handle, stream),
        CU_EVENT_RECORD_EXTERNAL => capture_as_node(&stream::get(stream)?, Work::Record(Event::get(handle)?)),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuStreamWaitEvent(stream: CUstream, handle: CUevent, flags: u32) -> Result {
    let (stream, event) = (stream::get(stream)?, Event::get(handle)?);
    if flags == CU_EVENT_WAIT_EXTERNAL {
        return capture_as_node(&stream, Work::Wait(event));
    }
    require(flags == CU_EVENT_WAIT_DEFAULT)?;
    let latest = event.latest.lock().clone();
    match latest {
        Record::Never => Ok(()),
        Record::Captured(point) => point.draw_in(&stream),
        Record::Queued => match stream.open()? {
            Intake::Live(lane) => event.hold_back(&lane),
            Intake::Capture(_) if event.is_complete()? => Ok(()),
            Intake::Capture(recorder) => Err(recorder.spoil(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)),
        },
    }
}

pub fn cuEventQuery(handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    event.require_complete()?;
    event.context.collect_reports()
}

pub fn cuEventSynchronize(handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    if event.is_queued()? {
        event.context.device.fault.screen(event.hip.synchronize())?;
    }
    event.context.after_wait()
}

pub fn cuEventElapsedTime_v2(out: Out<f32>, start: CUevent, end: CUevent) -> Result {
    let (start, end) = (Event::get(start)?, Event::get(end)?);
    let are_timed = start.options.timing && end.options.timing && start.is_queued()? && end.is_queued()?;
    if out.is_null() || !are_timed || start.context.device.ordinal != end.context.device.ordinal {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    start.require_complete()?;
    end.require_complete()?;
    out.write(if start.handle == end.handle { 0.0 } else { end.hip.milliseconds_since(&start.hip)? })
}

pub use {cuEventDestroy_v2 as cuEventDestroy, cuEventElapsedTime_v2 as cuEventElapsedTime};

pub fn cuCtxRecordEvent(context: CUcontext, handle: CUevent) -> Result {
    let (context, event) = (context::get_or_current(context)?, Event::get(handle)?);
    capture::forbid_in(&context)?;
    if context.id != event.context.id {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    let busy = context.queues.busy();
    Stream::on_temporary(&context, |lane| {
        busy.iter().try_for_each(|queue| lane.follow(queue))?;
        event.record(lane)
    })
}

pub fn cuCtxWaitEvent(context: CUcontext, handle: CUevent) -> Result {
    let (context, event) = (context::get_or_current(context)?, Event::get(handle)?);
    capture::forbid_in(&context)?;
    if !event.is_queued()? {
        return Ok(());
    }
    // The event may be recorded again, so the barrier is another one behind it.
    let barrier = Stream::on_temporary(&context, |lane| {
        event.hold_back(lane)?;
        Ok(hip::Event::after(lane.hip)?)
    })?;
    let mut slot = context.queues.barrier.lock();
    let barrier = slot.insert(barrier);
    context.queues.started().iter().try_for_each(|queue| queue.hold_behind(barrier))
}

pub fn cuIpcGetEventHandle(out: Out<CUipcEventHandle>, handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    if !event.options.interprocess {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    out.cast().write(event.hip.export()?)
}

pub fn cuIpcOpenEventHandle(out: Out<CUevent>, handle: CUipcEventHandle) -> Result {
    let context = context::current()?;
    let handle = hip::IpcHandle(handle.reserved.map(|byte| byte as u8));
    require(!out.is_null() && handle.0 != [0; 64])?;
    // SAFETY: the program promises a handle from `cuIpcGetEventHandle`.
    let hip = unsafe { hip::Event::import(context.device.hip, handle) }?;
    publish(out, context, hip, hip::EventOptions { interprocess: true, ..Default::default() }, Record::Queued)
}
