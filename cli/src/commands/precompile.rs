//! `zluda precompile`
//!
//! Each kernel goes into the cache as soon as it is compiled, so a run that was interrupted resumes by running again.
//! The files are read twice, first only to count, since all their PTX might not fit in memory.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::{Context, bail, ensure};
use cache::{Config, Error, Module, Service, Variant};
use config::{Device, settings};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

const SOFTWARE_GPU: &str = "gfx1100";

/// Compiles kernels into the cache, so that no run waits for them. No GPU is needed with --target.
#[derive(clap::Args)]
#[command(after_help = "It can be interrupted, and goes on where it stopped.\n\n\
    Examples:\n  zluda precompile ./my_program\n  zluda precompile ~/venv/lib --target gfx1100 --target gfx1201")]
pub struct Arguments {
    /// A program with the libraries that it is linked to, a library, a PTX file, a fatbin or a folder.
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The GPU to compile for. May be repeated [default: this machine's]
    #[arg(long)]
    target: Vec<ptx::Target>,
}

/// What became of one kernel for one target.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Compiled,
    Found,
    Failed,
}

/// What the first reading found in a file.
struct Surveyed {
    path: PathBuf,
    kernels: usize,
    /// The modules that cannot be read, or 1 if the file cannot.
    unreadable: usize,
}

struct Job<'a> {
    module: Arc<Module>,
    kernel: usize,
    options: &'a ptx::Options,
}

struct Precompiler {
    service: Service,
    options: Vec<ptx::Options>,
    progress: ProgressBar,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let files = check::files_to_run(&arguments.paths, &crate::machine::installation()?)?;
    let (device, targets) = match arguments.target {
        none if none.is_empty() => present_targets()?,
        targets => (settings::DEVICE.get(), targets),
    };
    let config = Config::from_settings(device)?;
    let cache = config.cache.as_ref().context(super::cache::NO_CACHE)?;
    cache.check_writable().with_context(|| format!("cannot write to the cache in {}", cache.dir().display()))?;
    let options = targets.iter().cloned().map(cache::options_from_settings).collect();
    let precompiler = Precompiler { service: Service::new(config)?, options, progress: ProgressBar::hidden() };

    let mut files: Vec<_> = files.into_par_iter().map(|path| precompiler.survey(path)).collect();
    let kernels: usize = files.iter().map(|file| file.kernels).sum();
    let unreadable: usize = files.iter().map(|file| file.unreadable).sum();
    files.retain(|file| file.kernels > 0);
    ensure!(
        kernels > 0,
        "found no kernel with PTX; a program that has only cubins cannot run, and must be rebuilt with PTX"
    );
    let precompiler = Precompiler { progress: progress_bar(kernels * targets.len()), ..precompiler };
    let outcomes = precompiler.compile_all(&files);
    precompiler.progress.finish_and_clear();

    let outcomes = outcomes?;
    let [compiled, found, failed] = [Outcome::Compiled, Outcome::Found, Outcome::Failed]
        .map(|wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count());
    let targets = targets.iter().map(ptx::Target::processor).collect::<Vec<_>>().join(", ");
    println!("{compiled} kernels compiled for {targets}, {found} found in the cache, {failed} failed");
    if precompiler.service.cache().is_some_and(cache::DiskCache::has_lost_entries) {
        bail!(
            "the cache could not keep everything; raise ZLUDA_CACHE_SIZE or free some disk space, and run this again"
        );
    }
    Ok(if failed + unreadable == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The GPUs that `zluda run` would use.
fn present_targets() -> anyhow::Result<(Device, Vec<ptx::Target>)> {
    let device = crate::machine::choose_device(settings::DEVICE.get());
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

fn progress_bar(length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} kernels, {eta} left").expect("the template is valid");
    ProgressBar::new(length as u64).with_style(style)
}

impl Precompiler {
    /// Also prints what cannot be read.
    fn survey(&self, path: PathBuf) -> Surveyed {
        let (mut kernels, mut errors) = (0, Vec::new());
        let read = check::each_module(&path, |sources| match sources.map(|sources| self.service.open(sources)) {
            Ok(Ok(module)) => kernels += module.info().kernels.len(),
            Ok(Err(error)) => errors.push(error.headline()),
            Err(error) => errors.push(format!("{}: {error}", path.display())),
        });
        errors.extend(read.err().map(|error| error.to_string()));
        errors.iter().for_each(|error| eprintln!("{error}"));
        Surveyed { path, kernels, unreadable: errors.len() }
    }

    fn compile_all(&self, files: &[Surveyed]) -> anyhow::Result<Vec<Outcome>> {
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
            jobs.into_iter().par_bridge().map(|job| self.run(&job)).collect()
        })
    }

    fn run(&self, Job { module, kernel, options }: &Job) -> anyhow::Result<Outcome> {
        let name = &module.info().kernels[*kernel].name;
        let was_there = self.service.has_compiled(module, name, options);
        let compiled = self.service.compile(module, name, options).and_then(|general| {
            let small_blocks = general.gains_from_small_blocks().then(|| Variant::SmallBlocks.options(options));
            small_blocks.map(|options| self.service.compile(module, name, &options)).transpose()
        });
        self.advance();
        match compiled {
            Ok(_) => Ok(if was_there { Outcome::Found } else { Outcome::Compiled }),
            Err(Error::Ptx(error)) => {
                self.progress.suspend(|| eprintln!("kernel {name}: {}", error.headline()));
                Ok(Outcome::Failed)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// A log gets a line now and then in place of the bar.
    fn advance(&self) {
        const LINE_EVERY: u64 = 100;
        self.progress.inc(1);
        let (done, all) = (self.progress.position(), self.progress.length().unwrap_or_default());
        if !std::io::stderr().is_terminal() && done.is_multiple_of(LINE_EVERY) {
            eprintln!("{done}/{all} kernels");
        }
    }
}
