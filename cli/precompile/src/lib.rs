//! Compiles the kernels of some files into the cache.
//!
//! Each kernel goes into the cache as soon as it is compiled, so a run that was interrupted resumes by running again.
//! The files are read twice, first only to count, since all their PTX might not fit in memory.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::ensure;
use cache::{Error, Module, Service, Variant};
use config::{Device, machine, settings};
use rayon::prelude::*;

const SOFTWARE_GPU: &str = "gfx1100";

/// What became of one kernel for one target.
#[derive(Clone, PartialEq)]
pub enum Outcome {
    Compiled,
    Found,
    /// With the message.
    Failed(String),
}

/// What the first reading found in a file.
pub struct Surveyed {
    path: PathBuf,
    pub kernels: usize,
    /// Why the file, or each of its modules that cannot be read, cannot.
    pub errors: Vec<String>,
}

struct Job<'a> {
    module: Arc<Module>,
    kernel: usize,
    options: &'a ptx::Options,
}

pub struct Precompiler {
    pub service: Service,
    /// Those of each target.
    pub options: Vec<ptx::Options>,
}

/// The GPUs that `zluda run` would use.
pub fn present_targets() -> anyhow::Result<(Device, Vec<ptx::Target>)> {
    let device = machine::choose_device(settings::DEVICE.get());
    if device == Device::Sim {
        return Ok((device, vec![SOFTWARE_GPU.parse()?]));
    }
    let names = hip_common::load()?.devices.iter().map(|gpu| gpu.architecture()).collect::<Result<Vec<_>, _>>()?;
    let targets: HashSet<ptx::Target> = names.iter().filter_map(|name| name.parse().ok()).collect();
    ensure!(
        !targets.is_empty(),
        "none of this machine's GPUs ({}) is supported; name one with --target",
        names.join(", ")
    );
    Ok((device, targets.into_iter().collect()))
}

impl Precompiler {
    pub fn survey(&self, paths: Vec<PathBuf>) -> Vec<Surveyed> {
        paths.into_par_iter().map(|path| self.survey_one(path)).collect()
    }

    fn survey_one(&self, path: PathBuf) -> Surveyed {
        let (mut kernels, mut errors) = (0, Vec::new());
        let read = check::each_module(&path, |sources| match sources.map(|sources| self.service.open(sources)) {
            Ok(Ok(module)) => kernels += module.info().kernels.len(),
            Ok(Err(error)) => errors.push(error.headline()),
            Err(error) => errors.push(format!("{}: {error}", path.display())),
        });
        errors.extend(read.err().map(|error| error.to_string()));
        Surveyed { path, kernels, errors }
    }

    /// `on_each` hears of each outcome as it comes.
    pub fn compile_all(&self, files: &[Surveyed], on_each: impl Fn(&Outcome) + Sync) -> anyhow::Result<Vec<Outcome>> {
        let (sender, jobs) = mpsc::sync_channel(0);
        let is_over = &AtomicBool::new(false);
        let offer = move |module: Arc<Module>| {
            if cache::are_small(module.sources()) {
                // The driver asks for the verdict when it loads the module. An error shows in its kernel.
                let _ = self.service.verify(&module);
            }
            for kernel in 0..module.info().kernels.len() {
                for options in &self.options {
                    // The receiver is gone once a job has failed for another reason than its PTX.
                    if sender.send(Job { module: module.clone(), kernel, options }).is_err() {
                        return is_over.store(true, Ordering::Relaxed);
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(move || {
                for file in files.iter().take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    // The survey has reported what cannot be read.
                    let _ = check::each_module(&file.path, |sources| {
                        if let Ok(Ok(module)) = sources.map(|sources| self.service.open(sources)) {
                            offer(Arc::new(module));
                        }
                    });
                }
            });
            jobs.into_iter().par_bridge().map(|job| self.run(&job).inspect(&on_each)).collect()
        })
    }

    fn run(&self, Job { module, kernel, options }: &Job) -> anyhow::Result<Outcome> {
        let kernel = &module.info().kernels[*kernel];
        let name = &kernel.name;
        let compile = |variant: Variant| self.service.compile(module, name, &variant.options(options, kernel));
        let was_there = self.service.has_compiled(module, name, &Variant::default().options(options, kernel));
        let compiled = compile(Variant::default()).and_then(|general| {
            let (small_blocks, large_blocks) = (general.gains_from_small_blocks(), Variant::starts_small(kernel));
            let other = Variant { small_blocks, large_blocks, ..Variant::default() };
            if other.is_general() { Ok(general) } else { compile(other) }
        });
        match compiled {
            Ok(_) => Ok(if was_there { Outcome::Found } else { Outcome::Compiled }),
            Err(Error::Ptx(error)) => Ok(Outcome::Failed(format!("kernel {name}: {}", error.headline()))),
            Err(error) => Err(error.into()),
        }
    }
}
