//! Recording events and waiting for them, on streams that run or capture.

use std::any::Any;
use std::hint::cold_path;

use super::capture::{Point, Recorder};
use super::submit::{Intake, Submit};
use crate::objects::event::{Event, Record};
use crate::objects::stream::Stream;
use crate::prelude::*;

/// Marks the stream's present point, whether its work runs or is captured.
#[inline(always)]
pub fn record_event(event: &Event, stream: &Stream) -> Result {
    if !Arc::ptr_eq(&stream.context, &event.context) {
        cold_path();
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    match stream.open()? {
        Intake::Live(lane) => event.record(&lane),
        Intake::Capture(recorder) => record_in(event, &recorder),
    }
}

#[cold]
fn record_in(event: &Event, recorder: &Recorder) -> Result {
    event.set_latest(Record::Captured(Arc::new(recorder.point()?)));
    Ok(())
}

fn as_point(point: &dyn Any) -> Result<&Point> {
    point.downcast_ref().ok_or(CUDA_ERROR_UNKNOWN.into())
}

pub fn wait_for_event(stream: &Stream, event: &Event) -> Result {
    match event.latest() {
        Record::Never => Ok(()),
        Record::Captured(point) => as_point(&*point)?.draw_in(stream),
        Record::Queued => match stream.open()? {
            Intake::Live(lane) => event.hold_back(&lane),
            Intake::Capture(_) if is_complete(event)? => Ok(()),
            Intake::Capture(recorder) => Err(recorder.spoil(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)),
        },
    }
}

/// Whether real work stands behind the event.
pub fn is_queued(event: &Event) -> Result<bool> {
    match event.latest() {
        Record::Captured(point) => Err(as_point(&*point)?.refuse_query()),
        Record::Never => Ok(false),
        Record::Queued => Ok(true),
    }
}

pub fn is_complete(event: &Event) -> Result<bool> {
    Ok(!is_queued(event)? || event.context.device.fault.screen(event.hip.is_complete())?)
}
