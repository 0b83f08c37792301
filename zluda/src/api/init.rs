//! Initialization, the version, and the profiler's switches.

use std::time::Duration;

use super::{current, exit};
use crate::base::worker;
use crate::context;
use crate::gpu::driver::{self, Hooks};
use crate::prelude::*;

/// How long after a fault it is reported even though the program has not asked.
const FAULT_DELAY: Duration = Duration::from_millis(100);

/// The kernel driver has stopped the device's queues for good.
fn on_page_fault(fault: hip::MemoryFault) {
    let Ok(driver) = driver::get_even_at_exit() else { return };
    let culprit = driver.devices.iter().find(|device| Some(device.identity.pci) == fault.pci);
    for device in culprit.map_or(&driver.devices[..], std::slice::from_ref) {
        device.fault.note_page_fault(move || context::explain_fault(device, Some(fault.address)));
        device.hip.mark_stopped();
        worker::beside_others(move || {
            std::thread::sleep(FAULT_DELAY);
            if let Err(error) = device.fault.settle() {
                error.report(&format!("device {}", device.ordinal));
            }
        });
    }
}

pub fn cuInit(flags: u32) -> Result {
    require(flags == 0)?;
    // SAFETY: every code object comes from our compiler, or from its cache, which checks what it reads back. The
    // kernels are the program's, which answers for what they do.
    let loader = unsafe { hip::Loader::new() };
    driver::start(loader, Hooks { at_exit: exit::at_exit, after_fork: exit::after_fork, on_page_fault })
}

pub fn cuDriverGetVersion(out: Out<i32>) -> Result {
    out.write(driver::version() as i32)
}

/// These switch a profiler that is attached to the process, and there is none.
pub fn cuProfilerStart() -> Result {
    current::context().map(drop)
}

pub use cuProfilerStart as cuProfilerStop;
