//! Event management.

use super::{current, thread};
use crate::context::Marker;
use crate::graph::{Intake, Submit, Work, after_wait, marker_of, record_event};
use crate::objects::event::{EVENTS, Event};
use crate::objects::shared_event::SharedEvent;
use crate::objects::stream::Stream;
use crate::prelude::*;

/// With its external flag, a call adds a node to a capture. It is an error outside one.
pub fn capture_as_node(stream: &Stream, work: Work) -> Result {
    match stream.open()? {
        Intake::Capture(recorder) => recorder.add(work),
        Intake::Live(_) => Err(CUDA_ERROR_ILLEGAL_STATE.into()),
    }
}

fn require_complete(marker: &Marker) -> Result {
    if marker.is_complete()? { Ok(()) } else { Err(CUDA_ERROR_NOT_READY.into()) }
}

pub fn cuEventCreate(out: Out<CUevent>, flags: u32) -> Result {
    let (context, is_shared) = (current::context()?, flags & CU_EVENT_INTERPROCESS != 0);
    require(
        !out.is_null() && flags < 2 * CU_EVENT_INTERPROCESS && (!is_shared || flags & CU_EVENT_DISABLE_TIMING != 0),
    )?;
    out.write(Event::create(context, flags, is_shared.then(SharedEvent::new).transpose()?)?)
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
    marker_of(&event)?.as_ref().map_or(Ok(()), require_complete)?;
    event.context.collect_reports()
}

pub fn cuEventSynchronize(handle: CUevent) -> Result {
    let event = Event::get(handle)?;
    if let Some(marker) = marker_of(&event)? {
        event.context.wait_for(&marker, event.patience())?;
    }
    after_wait(&event.context)
}

pub fn cuEventElapsedTime_v2(out: Out<f32>, start: CUevent, end: CUevent) -> Result {
    let (start, end) = (Event::get(start)?, Event::get(end)?);
    let timed = |event: &Event| -> Result<Marker> {
        let marker = if event.options.timing { marker_of(event)? } else { None };
        marker.ok_or(CUDA_ERROR_INVALID_HANDLE.into())
    };
    let (first, last) = (timed(&start)?, timed(&end)?);
    if out.is_null() || start.context.device.ordinal != end.context.device.ordinal {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    require_complete(&first).and_then(|()| require_complete(&last))?;
    let (first, last) = first.event().zip(last.event()).ok_or(CUDA_ERROR_INVALID_HANDLE)?;
    out.write(if start.handle == end.handle { 0.0 } else { last.milliseconds_since(first)? })
}

pub use {cuEventDestroy_v2 as cuEventDestroy, cuEventElapsedTime_v2 as cuEventElapsedTime};
