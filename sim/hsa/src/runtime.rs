//! The process's one runtime. It is made at first use and never torn down, since HIP calls in while the process exits.

use std::sync::{Arc, LazyLock};

use config::settings;
use gpu::{AddressSpace, Gpu};
use isa::Machine;

use crate::backlog::Backlog;
use crate::copy_engine::Transfer;
use crate::executable::Loader;
use crate::handlers::Handler;
use crate::ids::{Agent, Pool};
use crate::memory::Memory;
use crate::queue::{Device, Queues};
use crate::report::Reporter;
use crate::signal::Signal;
use crate::status::{Result, Status};

const MAX_DEVICES: usize = 16;

pub struct Runtime {
    pub machine: &'static Machine,
    pub has_shared_virtual_memory: bool,
    /// They share the host's threads and one address space.
    gpus: Vec<Gpu>,
    pub memory: Memory,
    pub loader: &'static Loader,
    pub queues: Queues,
    pub handlers: Backlog<Handler>,
    pub copies: Backlog<Transfer>,
    pub reporter: Reporter,
    process: u32,
}

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(Runtime::new);
    &RUNTIME
}

/// A program can see that its work is done, and exit, before HIP's handler for that work has run. The handler uses
/// HIP's static objects, which `exit` destroys right after this function.
extern "C" fn before_exit() {
    // The child of a fork has none of the threads.
    if runtime().process == std::process::id() {
        runtime().handlers.settle();
    }
}

impl Runtime {
    fn new() -> Runtime {
        config::logger::init();
        // SAFETY: the function stays loaded, as the library is never unloaded.
        unsafe { libc::atexit(before_exit) };
        let wanted = settings::SIM_DEVICES.get().get() as usize;
        if wanted > MAX_DEVICES {
            log::warn!("{} is {wanted}, and {MAX_DEVICES} is the most", settings::SIM_DEVICES.name);
        }
        let device_count = wanted.min(MAX_DEVICES);
        let sanitize = settings::SANITIZE.get();
        let space = Arc::new(AddressSpace::new());
        let machine = Machine::named(settings::SIM_GPU.get().0).expect("the setting offers only machines that exist");
        let config = gpu::Config {
            machine,
            device: 0,
            hazards: settings::SIM_HAZARDS.get(),
            threads: settings::SIM_THREADS.get().map_or(0, |threads| threads.get() as usize),
            shuffle_seed: settings::SIM_SEED.get(),
            sanitize,
            portable: settings::SIM_PORTABLE.get(),
        };
        let loader = Box::leak(Box::default());
        Runtime {
            machine,
            has_shared_virtual_memory: settings::SIM_HMM.get(),
            gpus: (0..device_count)
                .map(|device| Gpu::new(space.clone(), gpu::Config { device, ..config.clone() }))
                .collect(),
            memory: Memory::new(space, device_count, settings::SIM_MEMORY.get().0, sanitize),
            loader,
            queues: Queues::default(),
            handlers: Backlog::new("sim-handlers"),
            copies: Backlog::new("sim-copies"),
            reporter: Reporter::from_settings(loader, device_count),
            process: std::process::id(),
        }
    }

    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        Agent::all(self.memory.device_count())
    }

    pub fn agent(&self, handle: u64) -> Result<Agent> {
        Agent::from_handle(handle, self.memory.device_count())
    }

    pub fn pool(&self, handle: u64) -> Result<Pool> {
        Pool::from_handle(handle, self.memory.device_count())
    }

    pub fn signal(&'static self, handle: u64) -> Result<&'static Signal> {
        Signal::from_handle(&self.memory, handle)
    }

    pub fn device(&'static self, handle: u64) -> Result<Device> {
        let agent @ Agent::Gpu(index) = self.agent(handle)? else { return Err(Status::INVALID_AGENT) };
        Ok(Device {
            agent,
            gpu: &self.gpus[index],
            memory: &self.memory,
            loader: self.loader,
            reporter: &self.reporter,
        })
    }
}
