//! `zluda precompile`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use cache::{Config, Service};
use config::settings;
use indicatif::{ProgressBar, ProgressStyle};
use precompile::{Outcome, Precompiler, present_targets};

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

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let files = check::files_to_run(&arguments.paths, &crate::installation::installation()?)?;
    let (device, targets) = match arguments.target {
        none if none.is_empty() => present_targets()?,
        targets => (settings::DEVICE.get(), targets),
    };
    let config = Config::from_settings(device)?;
    let cache = config.cache.as_ref().context(super::cache::NO_CACHE)?;
    cache.check_writable().with_context(|| format!("cannot write to the cache in {}", cache.dir().display()))?;
    let options = targets.iter().cloned().map(cache::options_from_settings).collect();
    let precompiler = Precompiler { service: Service::new(config)?, options };

    let mut files = precompiler.survey(files);
    files.iter().flat_map(|file| &file.errors).for_each(|error| eprintln!("{error}"));
    let kernels: usize = files.iter().map(|file| file.kernels).sum();
    let unreadable: usize = files.iter().map(|file| file.errors.len()).sum();
    files.retain(|file| file.kernels > 0);
    ensure!(
        kernels > 0,
        "found no kernel with PTX; a program that has only cubins cannot run, and must be rebuilt with PTX"
    );
    let progress = progress_bar(kernels * targets.len());
    let outcomes = precompiler.compile_all(&files, |outcome| advance(&progress, outcome));
    progress.finish_and_clear();

    let outcomes = outcomes?;
    let [compiled, found] =
        [Outcome::Compiled, Outcome::Found].map(|wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count());
    let failed = outcomes.len() - compiled - found;
    let targets = targets.iter().map(ptx::Target::processor).collect::<Vec<_>>().join(", ");
    println!("{compiled} kernels compiled for {targets}, {found} found in the cache, {failed} failed");
    if precompiler.service.cache().is_some_and(cache::DiskCache::has_lost_entries) {
        bail!(
            "the cache could not keep everything; raise ZLUDA_CACHE_SIZE or free some disk space, and run this again"
        );
    }
    Ok(if failed + unreadable == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn progress_bar(length: usize) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} kernels, {eta} left").expect("the template is valid");
    ProgressBar::new(length as u64).with_style(style)
}

/// A log gets a line now and then in place of the bar.
fn advance(progress: &ProgressBar, outcome: &Outcome) {
    const LINE_EVERY: u64 = 100;
    if let Outcome::Failed(message) = outcome {
        progress.suspend(|| eprintln!("{message}"));
    }
    progress.inc(1);
    let (done, all) = (progress.position(), progress.length().unwrap_or_default());
    if !std::io::stderr().is_terminal() && done.is_multiple_of(LINE_EVERY) {
        eprintln!("{done}/{all} kernels");
    }
}
