//! One handle of ROCm's for each of the driver's streams in HIP.
//!
//! Such a handle has a work area, so it cannot serve two streams at once. The program's handles can, and are cheap to
//! make. So those hold only modes, and the work runs on these, which the driver's lock of the stream keeps apart.

use std::collections::BTreeMap;

use cuda_types::library_interface::Turn;
use parking_lot::RwLock;

use crate::driver::Stream;
use crate::error::Result;
use crate::rocm::Raw;

pub struct PerQueue {
    create: fn(&mut Raw) -> Result,
    set_stream: fn(Raw, Raw) -> Result,
    /// By device and HIP's stream.
    handles: RwLock<BTreeMap<(i32, usize), Raw>>,
}

impl PerQueue {
    pub const fn new(create: fn(&mut Raw) -> Result, set_stream: fn(Raw, Raw) -> Result) -> Self {
        Self { create, set_stream, handles: RwLock::new(BTreeMap::new()) }
    }

    /// Gives `work` a handle whose work goes to `stream`. `work` must not use that stream through the driver.
    pub fn run(&self, stream: Stream, work: &mut dyn FnMut(Raw) -> Result) -> Result {
        stream.submit(&mut |turn| work(self.handle_for(turn)?))
    }

    pub fn handle_for(&self, turn: Turn) -> Result<Raw> {
        let key = (turn.device, turn.hip_stream);
        if let Some(&handle) = self.handles.read().get(&key) {
            return Ok(handle);
        }
        let handle = Raw::made_by(self.create)?;
        (self.set_stream)(handle, Raw::stream_of(turn))?;
        self.handles.write().insert(key, handle);
        Ok(handle)
    }
}
