//! Event management.

use super::{current, thread};
use crate::graph::{Intake, Submit, Work, after_wait, is_complete, is_queued, record_event};
use crate::objects::event::{EVENTS, Event, Record};
use crate::objects::stream::Stream;
use crate::prelude::*;

/// With its external flag, a call adds a node to a capture. It is an error outside one.
pub fn capture_as_node(stream: &Stream, work: Work) -> Result {
    match stream.open()? {
        Intake::Capture(recorder) => recorder.add(work),
        Intake::Live(_) => Err(CUDA_ERROR_ILLEGAL_STATE.into()),
    }
}

fn require_complete(event: &Event) -> Result {
    if is_complete(event)? { Ok(()) } else { Err(CUDA_ERROR_NOT_READY.into()) }
}

pub fn cuEventCreate(out: Out<CUevent>, flags: u32) -> Result {
    let context = current::context()?;
    let options = hip::EventOptions {
        timing: flags & CU_EVENT_DISABLE_TIMING == 0,
        blocking: flags & CU_EVENT_BLOCKING_SYNC != 0,
        interprocess: flags & CU_EVENT_INTERPROCESS != 0,
    };
    require(!out.is_null() && flags < 2 * CU_EVENT_INTERPROCESS && !(options.timing && options.interprocess))?;
    let hip = hip::Event::new(context.device.hip, options)?;
    out.write(Event::create(context, hip, options, Record::Never)?)
}

pub fn cuEventDestroy_v2(handle: CUevent) -> Result {
    EVENTS.remove(handle)?;
    thread::with(|state| state.recent_events.clear());
    Ok(())
}

#[inline(always)]
pub fn cuEventRecord(handle: CUevent, stream: CUstream) -> Result {
    current::with_event(
        handle,
        #[inline(always)]
        |event| {
            current::with_stream(
                stream,
                #[inline(always)]
                |stream| record_event(event, stream),
            )
        },
    )
}

#[inline(always)]
pub fn cuEventRecordWithFlags(handle: CUevent, stream: CUstream, flags: u32) -> Result {
    match flags {
        CU_EVENT_RECORD_DEFAULT => cuEventRecord(handle, stream),
        CU_EVENT_RECORD_EXTERNAL => capture_as_node(&current::stream(stream)?, Work::Record(Event::get(handle)?)),
        _ => Err(CUDA_ERROR_INVALID_VALUE.into()),
    }
}

pub fn cuEventQuery(handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    require_complete(&event)?;
    event.context.collect_reports()
}

pub fn cuEventSynchronize(handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    if is_queued(&event)? {
        event.context.device.fault.screen(event.hip.synchronize())?;
    }
    after_wait(&event.context)
}

pub fn cuEventElapsedTime_v2(out: Out<f32>, start: CUevent, end: CUevent) -> Result {
    let (start, end) = (Event::get(start)?, Event::get(end)?);
    let are_timed = start.options.timing && end.options.timing && is_queued(&start)? && is_queued(&end)?;
    if out.is_null() || !are_timed || start.context.device.ordinal != end.context.device.ordinal {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    require_complete(&start)?;
    require_complete(&end)?;
    out.write(if start.handle == end.handle { 0.0 } else { end.hip.milliseconds_since(&start.hip)? })
}

pub use {cuEventDestroy_v2 as cuEventDestroy, cuEventElapsedTime_v2 as cuEventElapsedTime};
