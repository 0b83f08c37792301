//! The driver as a whole: its devices, its version and its compiler.

use std::sync::OnceLock;

use config::{ComputeCapability, settings};
use once_cell::sync::OnceCell;

use super::device::{Gpu, System};
use super::order;
use super::order::Identity;
use crate::base::life;
use crate::prelude::*;

pub struct Driver {
    /// The visible devices, by ordinal.
    pub devices: Vec<Gpu>,
    pub capability: ComputeCapability,
    pub loading_mode: CUmoduleLoadingMode,
    /// `CUDA_LAUNCH_BLOCKING`
    pub launches_block: bool,
    pub loader: hip::Loader,
    compiler: OnceCell<cache::Service>,
}

static DRIVER: OnceLock<Result<Driver>> = OnceLock::new();

#[inline]
pub fn get() -> Result<&'static Driver> {
    life::refuse_after_end()?;
    get_even_at_exit()
}

/// For the driver's own threads, which finish queued work then.
#[inline]
pub fn get_even_at_exit() -> Result<&'static Driver> {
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

pub fn device(ordinal: CUdevice) -> Result<&'static Gpu> {
    get()?.devices.get(ordinal as usize).ok_or(CUDA_ERROR_INVALID_DEVICE.into())
}

/// What the layers above want to hear of.
pub struct Hooks {
    pub at_exit: extern "C" fn(),
    pub after_fork: extern "C" fn(),
    pub on_page_fault: fn(hip::MemoryFault),
}

/// Starts the driver at the first call.
pub fn start(loader: hip::Loader, hooks: Hooks) -> Result {
    life::refuse_after_end()?;
    let started = DRIVER.get_or_init(|| Driver::start(loader, hooks));
    started.as_ref().map(|_| life::start()).map_err(Error::clone)
}

impl Driver {
    fn start(loader: hip::Loader, hooks: Hooks) -> Result<Self> {
        config::logger::init();
        // The launcher has said so already.
        if std::env::var_os(settings::LAUNCHED).is_none() {
            settings::misspellings().iter().for_each(|complaint| log::warn!("{complaint}"));
        }
        let capability = super::capability::choose();
        let runtime = hip::load().map_err(|error| Error::new(CUDA_ERROR_NO_DEVICE, error.to_string()))?;
        platform::at_exit(hooks.at_exit);
        platform::in_child_after_fork(hooks.after_fork);
        let sees_page_faults = hip::on_memory_fault(hooks.on_page_fault);
        if !sees_page_faults {
            log::info!("no HSA runtime reports memory faults, so they are left to HIP");
        }
        let devices = discover(runtime, sees_page_faults, capability)?;
        let says = |name: &str, value: &str| std::env::var(name).is_ok_and(|it| it.eq_ignore_ascii_case(value));
        let is_eager = says("CUDA_MODULE_LOADING", "eager");
        Ok(Self {
            devices,
            capability,
            loading_mode: if is_eager { CU_MODULE_EAGER_LOADING } else { CU_MODULE_LAZY_LOADING },
            launches_block: says("CUDA_LAUNCH_BLOCKING", "1"),
            loader,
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

/// The devices that the program may see, in CUDA's order.
fn discover(runtime: &'static hip::Runtime, sees_page_faults: bool, capability: ComputeCapability) -> Result<Vec<Gpu>> {
    let mut usable = Vec::new();
    let mut complaint = String::new();
    for &hip in &runtime.devices {
        match hip.architecture()?.parse::<ptx::Target>() {
            Ok(target) => usable.push((Identity::of(hip)?, (hip, target))),
            Err(unknown) => {
                complaint = unknown.to_string();
                log::info!("leaving out a GPU: {complaint}");
            }
        }
    }
    if usable.is_empty() {
        return Err(Error::new(CUDA_ERROR_NO_DEVICE, complaint));
    }
    let by_bus = std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID");
    let list = std::env::var_os("CUDA_VISIBLE_DEVICES").filter(|_| !runtime.was_loaded);
    let visible = order::arrange(usable, by_bus, list.as_ref().map(|list| list.to_string_lossy()).as_deref())?;
    let system = System { device_count: visible.len(), runtime, sees_page_faults };
    let make = |(ordinal, (identity, (hip, target)))| Gpu::new(ordinal, system, hip, identity, target, capability);
    (0..).zip(visible).map(make).collect()
}
