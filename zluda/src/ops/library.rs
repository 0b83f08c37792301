//! Work that one of ROCm's libraries has queued during a capture.

use crate::context::Context;
use crate::objects::stream::Lane;
use crate::prelude::*;

/// A call of a library's that a stream has captured.
pub struct LibraryCall {
    pub context: Arc<Context>,
    /// Several executables can hold the call, and HIP's graph takes one launch at a time.
    pub recording: Mutex<hip::Recording>,
}

impl LibraryCall {
    pub fn enqueue(&self, lane: &mut Lane) -> Result {
        lane.within(&self.context, |lane| Ok(self.recording.lock().run(lane.hip)?))
    }
}
