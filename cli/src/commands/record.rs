//! `zluda record`, and the options that it shares with `zluda run --dump`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use config::paths::Installation;
use config::{ByteSize, ComputeCapability, Patterns, Ranges, Value, settings};
use dump::driver::nvidia_driver;
use dump::replay::{Follower, Replayer};
use zluda_inject::Launch;

use super::compare::{self, Tolerances};
use super::run::launch;
use crate::installation::installation;

/// Records a program on NVIDIA's driver, for `zluda replay` to run on ours.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zluda record --out dump -- ./my_program\n  zluda record --out dump --chunks --launches 100-130 -- python3 train.py"
)]
pub struct Arguments {
    /// The folder in which each process of the program gets a dump.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The libcuda to record on [default: NVIDIA's]
    #[arg(long, value_name = "FILE")]
    driver: Option<PathBuf>,
    /// While the program runs, replay each launch on our driver, and log those that differ.
    #[arg(long, conflicts_with = "calls_only")]
    side_by_side: bool,
    #[command(flatten)]
    profiles: super::profile::Options,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    tolerances: Tolerances,
}

/// Each stands for one of the `ZLUDA_DUMP_*` settings.
#[derive(clap::Args)]
#[command(next_help_heading = "What to record")]
pub struct Options {
    /// Only the calls, without modules and buffers.
    #[arg(long)]
    calls_only: bool,
    /// Store buffers in chunks of 64 KiB, each once. For big runs.
    #[arg(long)]
    chunks: bool,
    /// Only the kernels with these names, such as `saxpy,*gemm*`.
    #[arg(long, value_name = "NAMES", value_parser = checked::<Patterns>)]
    kernels: Option<String>,
    /// Only these launches, counted from 1, such as `3,10-20,50-`.
    #[arg(long, value_name = "RANGES", value_parser = checked::<Ranges>)]
    launches: Option<String>,
    /// The most that the buffers may take on disk [default: all but a small reserve]
    #[arg(long, value_name = "SIZE", value_parser = checked::<ByteSize>)]
    limit: Option<String>,
    /// Report this compute capability to the program.
    #[arg(long, value_name = "X.Y", value_parser = checked::<ComputeCapability>)]
    cc: Option<String>,
}

fn checked<T: Value>(text: &str) -> Result<String, String> {
    crate::parse_value::<T>(text).map(|_| text.into())
}

impl Options {
    pub fn is_any_set(&self) -> bool {
        self.settings().next().is_some()
    }

    fn settings(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            (settings::DUMP_CALLS_ONLY.name, self.calls_only.then_some("1")),
            (settings::DUMP_CHUNKS.name, self.chunks.then_some("1")),
            (settings::DUMP_KERNELS.name, self.kernels.as_deref()),
            (settings::DUMP_LAUNCHES.name, self.launches.as_deref()),
            (settings::DUMP_LIMIT.name, self.limit.as_deref()),
            (settings::DUMP_CC.name, self.cc.as_deref()),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    /// Has the layer record to `dir` in front of `driver`, and gives the library for the program to load.
    pub fn apply(
        &self,
        launch: &mut Launch,
        installation: &Installation,
        driver: &Path,
        dir: &Path,
    ) -> anyhow::Result<PathBuf> {
        let driver = platform::real_path(driver).with_context(|| driver.display().to_string())?;
        self.settings().for_each(|(name, value)| launch.set_variable(name, value));
        launch.set_variable(settings::DUMP_DIR.name, std::path::absolute(dir)?);
        launch.set_variable(settings::DUMP_DRIVER.name, driver);
        Ok(installation.dump_layer())
    }
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = installation()?;
    let driver = arguments.driver.or_else(nvidia_driver);
    let driver = driver.context(
        "NVIDIA's driver was not found; name it with --driver, or record on ours with `zluda run --dump DIR`",
    )?;
    let mut launch = launch(&installation, arguments.command);
    let layer = arguments.options.apply(&mut launch, &installation, &driver, &arguments.out)?;
    launch.substitute(layer);
    // A dump without PTX could not be replayed on our driver.
    arguments.profiles.apply(&mut launch)?;
    if arguments.side_by_side {
        run_side_by_side(&launch, &installation, &arguments.out, &arguments.tolerances)
    } else {
        Err(launch.replace_process().into())
    }
}

/// Replays on our driver what the program records into `out`, while it runs.
fn run_side_by_side(
    launch: &Launch,
    installation: &Installation,
    out: &Path,
    tolerances: &Tolerances,
) -> anyhow::Result<ExitCode> {
    let second = compare::open_driver(Some(installation.driver()))?;
    let mut follower = Follower::new(Replayer::new(&second, &[], tolerances.options())?, out);
    let status = std::thread::scope(|scope| {
        let program = scope.spawn(|| launch.run());
        if let Err(error) = follower.follow(|| program.is_finished()) {
            log::error!("the second driver follows no further: {error}");
        }
        program.join()
    });
    eprintln!("zluda: side by side: {}", compare::summary(&follower.reports));
    zluda_inject::exit_like(status.map_err(|_| anyhow::anyhow!("the program could not be waited for"))??)
}
