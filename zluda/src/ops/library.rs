//! Work that one of ROCm's libraries has queued during a capture.

use crate::context::Context;
use crate::objects::lane::Lane;
use crate::prelude::*;

/// A call of a library's that a stream has captured.
pub struct LibraryCall {
    pub context: Arc<Context>,
    /// Several executables can hold the call, and HIP's graph takes one launch at a time.
    pub recording: Mutex<hip::Recording>,
}

impl LibraryCall {
    pub fn enqueue(self: &Arc<Self>, lane: &mut Lane) -> Result {
        let call = self.clone();
        lane.within(&self.context, |lane| lane.issue(move |hip| Ok(call.recording.lock().run(hip)?)))
    }
}
