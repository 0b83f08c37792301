//! Initialization, the version, the profiler's switches, and the driver's end at `exit` or in the child of a `fork`.

use std::time::{Duration, Instant};

use super::current;
use crate::base::life;
use crate::context;
use crate::gpu::driver;
use crate::prelude::*;

const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// Runs before HIP's destructors, which crash if work ends under them. Work that takes long is left behind.
extern "C" fn at_exit() {
    let Ok(driver) = driver::get() else { return };
    life::end(CUDA_ERROR_DEINITIALIZED);
    hip::prepare_for_exit(move || {
        let deadline = Instant::now() + EXIT_PATIENCE;
        while !driver.devices.iter().all(context::has_finished) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
    });
}

/// The child has none of HIP's threads. NVIDIA's driver answers it in the same way.
extern "C" fn after_fork() {
    life::end(CUDA_ERROR_NOT_INITIALIZED);
    hip::shut_down();
}

pub fn cuInit(flags: u32) -> Result {
    require(flags == 0)?;
    // SAFETY: every code object comes from our compiler, or from its cache, which checks what it reads back. The
    // kernels are the program's, which answers for what they do.
    let loader = unsafe { hip::Loader::new() };
    driver::start(loader, || {
        platform::at_exit(at_exit);
        platform::in_child_after_fork(after_fork);
    })
}

pub fn cuDriverGetVersion(out: Out<i32>) -> Result {
    out.write(driver::version() as i32)
}

/// These switch a profiler that is attached to the process, and there is none.
pub fn cuProfilerStart() -> Result {
    current::context().map(drop)
}

pub use cuProfilerStart as cuProfilerStop;
