//! The project's own tasks, run as `cargo xtask TASK`.

mod bench;
mod clients;
mod demo;
mod dist;
mod layers;
mod lint;
mod pinned;
mod rig;
mod shell;
mod suite;
mod test;
mod tools;
mod windows;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::tools::Tools;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Builds a CUDA example with NVIDIA's nvcc and runs it on our driver.
    Demo,
    Test(test::Arguments),
    /// Checks the edges between crates and between modules, as the step lint-layers does. It builds nothing.
    Layers,
    Clients(clients::Arguments),
    /// Makes a release build in target/dist, and an archive of it in target.
    Dist {
        /// Make the zip for Windows in target/dist-windows instead.
        #[arg(long)]
        windows: bool,
        /// Build into this folder instead, and make no archive.
        #[arg(long, value_name = "DIR", conflicts_with = "windows")]
        out: Option<PathBuf>,
    },
    /// Makes a bundle that tests and times the whole stack on a real GPU, in target/rig.
    Rig,
    /// Prints `export` lines for the tools that set-up fetched.
    Env {
        /// First fetch the tools that only tests use.
        #[arg(long)]
        all: bool,
    },
    /// Runs benchmarks, each beside its baseline.
    Bench {
        /// Only this one, such as programs, kernels or sim. docs/results/performance.md has them all.
        name: Option<String>,
        /// What the benchmark itself takes; try --help.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::Layers => layers::lint(),
        Task::Clients(arguments) => clients::run(&arguments),
        Task::Test(arguments) => test::run(&arguments),
        Task::Dist { windows, out } => match out {
            Some(dir) => dist::build_into(dir),
            None if windows => windows::dist(),
            None => dist::build().and_then(|_| dist::archive()),
        }
        .map(|made| println!("{}", made.display())),
        Task::Rig => rig::bundle().map(|archive| println!("{}", archive.display())),
        Task::Env { all } => {
            (if all { Tools::for_tests() } else { Tools::essential() }).map(|tools| tools.print_exports())
        }
        Task::Bench { name, arguments } => bench::run(name.as_deref(), &arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<test::Failed>() => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
