//! Functions that HIP has the runtime call when a signal meets a condition. Its users' callbacks run in them.

use std::ffi::c_void;

use crate::backlog::Task;
use crate::signal::{Condition, Signal};

/// Returns whether it is to be called again.
pub type Function = extern "C" fn(value: i64, argument: *mut c_void) -> bool;

pub struct Handler {
    pub signal: &'static Signal,
    pub condition: Condition,
    pub function: Function,
    pub argument: usize,
}

impl Task for Handler {
    fn blocker(&mut self) -> Option<&'static Signal> {
        (!self.condition.holds(self.signal.load())).then_some(self.signal)
    }

    fn run(self) -> Option<Self> {
        (self.function)(self.signal.load(), self.argument as *mut c_void).then_some(self)
    }
}
