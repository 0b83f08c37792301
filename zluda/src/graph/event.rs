//! Recording events and waiting for them, on streams that run or capture.

use std::any::Any;
use std::hint::cold_path;

use super::capture;
use super::capture::{Point, Recorder};
use super::submit::{Intake, Submit};
use crate::context::{Context, Marker, Queues};
use crate::objects::event::{Event, Record};
use crate::objects::lane::Lane;
use crate::objects::stream::SideStream;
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
        Intake::Live(mut lane) => event.record(&mut lane),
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
        Record::Captured(point) => as_point(&*point)?.draw_in(stream),
        Record::Marked(marker) => match stream.open()? {
            Intake::Live(mut lane) => event.hold_back(&mut lane),
            Intake::Capture(_) if marker.is_complete()? => Ok(()),
            Intake::Capture(recorder) => Err(recorder.spoil(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)),
        },
        _ => Ok(()),
    }
}

/// The event's latest record, if real work stands behind it.
pub fn marker_of(event: &Event) -> Result<Option<Marker>> {
    match event.latest() {
        Record::Captured(point) => Err(as_point(&*point)?.refuse_query()),
        Record::Marked(marker) => Ok(Some(marker)),
        _ => Ok(None),
    }
}

/// Has the event stand for all work that the queues have now.
pub fn record_for_all(event: &Event, context: &Arc<Context>, queues: &Arc<Queues>) -> Result {
    capture::forbid_in(context)?;
    if context.id != event.context.id {
        return Err(CUDA_ERROR_INVALID_HANDLE.into());
    }
    let (busy, side) = (queues.busy(), SideStream::new(context, queues));
    let mut lane = Lane::of(&side)?;
    busy.iter().try_for_each(|queue| lane.follow(queue))?;
    event.record(&mut lane)
}

/// Holds all later work of the queues back until the event's latest record is complete.
pub fn wait_in_all(event: &Event, context: &Context, queues: &Queues) -> Result {
    capture::forbid_in(context)?;
    marker_of(event)?.inspect(|marker| queues.hold_behind(marker));
    Ok(())
}
