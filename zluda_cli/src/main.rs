//! The `zluda` command: arguments and printing. Each subcommand has a module.

mod cache;
mod compile;
mod run;
mod setup;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

/// Runs CUDA programs on AMD GPUs, or on a software GPU.
#[derive(Parser)]
#[command(name = "zluda", version)]
enum Command {
    Run(run::Arguments),
    Setup(setup::Arguments),
    Compile(compile::Arguments),
    Cache(cache::Arguments),
    #[command(name = kernel_cache::worker::SUBCOMMAND, hide = true)]
    Worker {
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    zluda_config::logger::init();
    let result = match Command::parse() {
        Command::Run(arguments) => run::main(arguments),
        Command::Setup(arguments) => setup::main(arguments),
        Command::Compile(arguments) => compile::main(arguments),
        Command::Cache(arguments) => cache::main(arguments),
        Command::Worker { arguments } => {
            kernel_cache::worker::serve(&arguments).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
    };
    result.unwrap_or_else(|error| {
        eprintln!("zluda: error: {error:#}");
        error
            .downcast_ref()
            .map_or(ExitCode::FAILURE, |error: &zluda_inject::Error| error.exit_code().into())
    })
}
