//! The driver's side of [`cuda_types::library_interface`]: our math libraries queue ROCm's work on our streams.

use cuda_types::library_interface::{Job, Table, Turn, VERSION};

use super::boundary::enter;
use super::{current, exit};
use crate::context;
use crate::context::CELLS;
use crate::gpu::driver;
use crate::graph::{Intake, Recorder, Submit, Work};
use crate::objects::stream::Stream;
use crate::ops::library::LibraryCall;
use crate::prelude::*;

pub static TABLE: Table = Table { version: VERSION, hip_identity, processor, select_device, submit, library_loaded };

unsafe extern "system" fn hip_identity(out: *mut usize) -> CUresult {
    // SAFETY: it is the library's argument.
    let out = unsafe { Out::new(out) };
    enter("finding HIP for a library", || {
        current::device()?.fault.settle()?;
        out.write(hip::identity()?)
    })
}

unsafe extern "system" fn processor(context: CUcontext, out: *mut [u8; 64]) -> CUresult {
    // SAFETY: it is the library's argument.
    let out = unsafe { Out::new(out) };
    enter("naming the GPU for a library", || {
        let architecture = context::get(context)?.device.hip.architecture()?;
        out.cast().offer_text(architecture.split(':').next().unwrap_or_default(), size_of::<[u8; 64]>());
        Ok(())
    })
}

/// Handlers run newest first, so this one runs before the library's destructors.
extern "system" fn library_loaded() {
    platform::at_exit(exit::before_library_unloads);
}

extern "system" fn select_device(context: CUcontext) -> CUresult {
    enter("selecting the GPU for a library", || Ok(context::get(context)?.device.hip.select()?))
}

unsafe extern "system" fn submit(context: CUcontext, stream: CUstream, job: Job, data: *mut c_void) -> CUresult {
    enter(
        "queueing a library's work",
        #[inline(always)]
        || {
            // SAFETY: the library has given the function for this call.
            let run = |turn| unsafe { job(data, turn) };
            if current::is_built_in(stream) && !current::is_top(context) {
                return submit_to(&*current::built_in_stream(stream, &*CELLS.get(context)?)?, run);
            }
            let stream = if stream == CUstream::NULL { CU_STREAM_LEGACY } else { stream };
            current::with_stream(
                stream,
                #[inline(always)]
                |stream| submit_to(stream, run),
            )
        },
    )
}

#[inline(always)]
fn submit_to(stream: &Stream, run: impl FnOnce(Turn)) -> Result {
    match stream.open()? {
        Intake::Live(mut lane) => {
            let device = stream.context.device.ordinal;
            lane.issue_now(|hip| Ok(hip.lend().map(|own| run(Turn { hip_stream: own, device }))?))?;
            if driver::get()?.launches_block { lane.drain() } else { Ok(()) }
        }
        Intake::Capture(recorder) => capture(stream, recorder, run),
    }
}

#[cold]
fn capture(stream: &Stream, mut recorder: Recorder, run: impl FnOnce(Turn)) -> Result {
    let device = stream.context.device;
    let own = recorder.state.capture_stream.take().map_or_else(|| device.take_capture_stream(), Ok)?;
    let recording = hip::Recording::of(&own, |own| run(Turn { hip_stream: own, device: device.ordinal }));
    // A stream whose capture has failed is not fit for use again.
    let recording = recording.map_err(|cause| {
        let code = recorder.capture.spoil(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED).code();
        Error::new(
            code,
            format!("ROCm's library cannot be captured in this call ({cause}); make it outside the capture"),
        )
    })?;
    recorder.state.capture_stream = Some(own);
    let call = LibraryCall { context: stream.context.clone(), recording: Mutex::new(recording) };
    recorder.add(Work::Library(Arc::new(call)))
}
