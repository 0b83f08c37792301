//! The driver's end: at `exit`, and in the child of a `fork`.

use std::time::{Duration, Instant};

use config::settings;
use hip::Patience;

use crate::base::life;
use crate::context::{self, Context};
use crate::gpu::Gpu;
use crate::gpu::driver::{self, Driver};
use crate::objects::memory;
use crate::prelude::*;

/// How long the end waits for work whose results nobody can see afterwards.
const SHORT_PATIENCE: Duration = Duration::from_secs(1);

/// Runs before HIP's destructors, which crash if work ends under them.
pub extern "C" fn at_exit() {
    let Ok(driver) = driver::get() else { return };
    memory::report_leaks(|_| true);
    life::end(CUDA_ERROR_DEINITIALIZED);
    hip::prepare_for_exit(move || _ = finish_work(driver, can_leave_results));
}

/// Runs before the destructors of one of ROCm's libraries, which wait for every stream without a limit.
pub extern "C" fn before_library_unloads() {
    let Ok(driver) = driver::get() else { return };
    // Exit handlers of the program's may follow, and read any result.
    for context in finish_work(driver, is_running).iter().filter(|context| is_running(context)) {
        context.device.fault.raise(|| CUDA_ERROR_DEINITIALIZED.into());
        context.device.hip.mark_stopped();
    }
    hip::hide_stopped_streams();
}

/// Waits for queued work, and prints its output. A kernel may run for ever, so the wait has a limit. Gives the contexts.
fn finish_work(driver: &Driver, is_worth_waiting: fn(&Context) -> bool) -> Vec<Arc<Context>> {
    let (start, long_patience) = (Instant::now(), Duration::from_secs(settings::EXIT_WAIT.get()));
    let contexts: Vec<_> = driver.devices.iter().flat_map(context::all_on).collect();
    let _ = Patience::Sleep.until(|| -> Result<bool> {
        let unfinished: Vec<_> = contexts.iter().filter(|context| !has_finished(context)).collect();
        let matters = unfinished.iter().any(|context| is_worth_waiting(context));
        let is_late = start.elapsed() > if matters { long_patience } else { SHORT_PATIENCE };
        if is_late && matters {
            log::warn!("kernels were still running {long_patience:?} after the program's end; raise ZLUDA_EXIT_WAIT to wait for them");
        }
        Ok(is_late || unfinished.is_empty() && driver.devices.iter().all(Gpu::has_finished_uploads))
    });
    for error in contexts.iter().filter_map(|context| context.collect_reports().err()) {
        error.report("at the program's end");
    }
    contexts
}

fn is_running(context: &Context) -> bool {
    context.queues.busy().iter().any(|queue| queue.is_running())
}

/// It also prints what the work has printed so far.
fn has_finished(context: &Context) -> bool {
    context.services.print();
    context.queues.busy().iter().all(|queue| queue.is_over())
}

/// Whether running kernels can still print, or write memory that a file or another process shares.
fn can_leave_results(context: &Context) -> bool {
    is_running(context) && (context.services.has_printed() || memory::is_any_shared())
}

/// The child has none of HIP's threads. NVIDIA's driver answers it in the same way.
pub extern "C" fn after_fork() {
    life::end(CUDA_ERROR_NOT_INITIALIZED);
    hip::shut_down();
}
