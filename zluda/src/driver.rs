//! The driver as a whole: its start, its version, and its end at `exit` or in the child of a `fork`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use config::{ComputeCapability, settings};
use once_cell::sync::OnceCell;

use crate::device::{self, Device};
use crate::prelude::*;

pub struct Driver {
    /// The visible devices, by ordinal.
    pub devices: Vec<Device>,
    pub capability: ComputeCapability,
    pub loading_mode: CUmoduleLoadingMode,
    /// `CUDA_LAUNCH_BLOCKING`
    pub launches_block: bool,
    compiler: OnceCell<cache::Service>,
}

const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();
/// Success, or what every call returns once HIP cannot be called any more.
static ENDED: AtomicU32 = AtomicU32::new(CUDA_SUCCESS.0);

#[inline]
pub fn get() -> Result<&'static Driver> {
    refuse_after_end()?;
    DRIVER.get().and_then(|driver| driver.as_ref().ok()).ok_or(CUDA_ERROR_NOT_INITIALIZED.into())
}

/// What `cuDriverGetVersion` says.
pub fn version() -> u32 {
    static VERSION: OnceLock<u32> = OnceLock::new();
    *VERSION.get_or_init(|| {
        config::logger::init();
        settings::DRIVER_VERSION.get().0
    })
}

#[inline]
fn refuse_after_end() -> Result {
    match CUresult(ENDED.load(Ordering::Relaxed)) {
        CUDA_SUCCESS if platform::is_exiting() => Err(CUDA_ERROR_DEINITIALIZED.into()),
        CUDA_SUCCESS => Ok(()),
        code => Err(code.into()),
    }
}

/// Runs before HIP's destructors, which crash if work ends under them. Work that takes long is left behind.
extern "C" fn at_exit() {
    let Ok(driver) = get() else { return };
    ENDED.store(CUDA_ERROR_DEINITIALIZED.0, Ordering::Relaxed);
    hip::prepare_for_exit(move || {
        let deadline = Instant::now() + EXIT_PATIENCE;
        while !driver.devices.iter().all(Device::has_finished) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(200));
        }
    });
}

/// The child has none of HIP's threads. NVIDIA's driver answers it in the same way.
extern "C" fn after_fork() {
    ENDED.store(CUDA_ERROR_NOT_INITIALIZED.0, Ordering::Relaxed);
    hip::shut_down();
}

impl Driver {
    fn start() -> Result<Self> {
        config::logger::init();
        // The launcher has said so already.
        if std::env::var_os(settings::LAUNCHED).is_none() {
            settings::misspellings().iter().for_each(|complaint| log::warn!("{complaint}"));
        }
        let runtime = hip::load().map_err(|error| Error::new(CUDA_ERROR_NO_DEVICE, error.to_string()))?;
        platform::at_exit(at_exit);
        platform::in_child_after_fork(after_fork);
        let devices = device::discover(runtime)?;
        if !hip::on_memory_fault(device::note_memory_fault) {
            log::info!("no HSA runtime reports memory faults, so they are left to HIP");
        }
        let says = |name: &str, value: &str| std::env::var(name).is_ok_and(|it| it.eq_ignore_ascii_case(value));
        let is_eager = says("CUDA_MODULE_LOADING", "eager");
        Ok(Self {
            devices,
            capability: settings::CC.get(),
            loading_mode: if is_eager { CU_MODULE_EAGER_LOADING } else { CU_MODULE_LAZY_LOADING },
            launches_block: says("CUDA_LAUNCH_BLOCKING", "1"),
            compiler: OnceCell::new(),
        })
    }

    pub fn compiler(&self) -> Result<&cache::Service> {
        Ok(self.compiler.get_or_try_init(|| {
            let mut config = cache::Config::from_settings(settings::DEVICE.get())?;
            config.announces_delays = true;
            cache::Service::new(config)
        })?)
    }
}

pub fn cuInit(flags: u32) -> Result {
    require(flags == 0)?;
    refuse_after_end()?;
    DRIVER.get_or_init(Driver::start).as_ref().map(|_| ()).map_err(Error::clone)
}

pub fn cuDriverGetVersion(out: Out<i32>) -> Result {
    out.write(version() as i32)
}

/// These switch a profiler that is attached to the process, and there is none.
pub fn cuProfilerStart() -> Result {
    crate::context::current().map(drop)
}

pub use cuProfilerStart as cuProfilerStop;
