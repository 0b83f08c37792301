//! The `zluda` command: arguments and printing. Each subcommand has a module.

mod cache;
mod compare;
mod compile;
mod record;
mod run;
mod setup;
mod show;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use zluda_config::Value;

/// Runs CUDA programs on AMD GPUs, or on a software GPU.
#[derive(Parser)]
#[command(name = "zluda", version)]
enum Command {
    Run(run::Arguments),
    Setup(setup::Arguments),
    Compile(compile::Arguments),
    Cache(cache::Arguments),
    Record(record::Arguments),
    Show(show::Show),
    Replay(compare::Replay),
    Diff(compare::Diff),
    Expand(show::Expand),
    #[command(name = kernel_cache::worker::SUBCOMMAND, hide = true)]
    Worker {
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    zluda_config::logger::init();
    let command = Command::parse();
    // For the tools on dumps, 1 means "different".
    let on_trouble = if matches!(command, Command::Show(_) | Command::Replay(_) | Command::Diff(_) | Command::Expand(_))
    {
        2
    } else {
        1
    };
    let result = match command {
        Command::Run(arguments) => run::main(arguments),
        Command::Setup(arguments) => setup::main(arguments),
        Command::Compile(arguments) => compile::main(arguments),
        Command::Cache(arguments) => cache::main(arguments),
        Command::Record(arguments) => record::main(arguments),
        Command::Show(arguments) => show::show(arguments),
        Command::Replay(arguments) => compare::replay(arguments),
        Command::Diff(arguments) => compare::diff(arguments),
        Command::Expand(arguments) => show::expand(arguments),
        Command::Worker { arguments } => {
            kernel_cache::worker::serve(&arguments).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
    };
    result.unwrap_or_else(|error| {
        // The reader of our output, such as `head`, has seen enough.
        if error.downcast_ref().is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("zluda: error: {error:#}");
        error.downcast_ref().map_or(on_trouble, zluda_inject::Error::exit_code).into()
    })
}

/// An option is spelt as the setting of the same type is.
fn parse_value<T: Value>(text: &str) -> Result<T, String> {
    T::parse(text.as_ref()).ok_or_else(|| format!("expected {}", T::EXPECTED))
}
