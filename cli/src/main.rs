//! The `zluda` command: arguments and printing. Each subcommand has a module.

mod commands;
mod installation;
mod output;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use config::Value;

use crate::commands::{cache, check, compare, compile, doctor, precompile, record, run, setup, show};

const EXAMPLES: &str = "\
Examples:
  zluda setup                       fetch HIP, unless ROCm is installed
  zluda doctor                      test this machine
  zluda check ./my_program          tell whether a program can run
  zluda run -- ./my_program ARGS    run it

Settings are ZLUDA_* variables, which docs/reference/settings.md lists.";

/// Runs CUDA programs on AMD GPUs, or on a software GPU.
#[derive(Parser)]
#[command(name = "zluda", version, after_help = EXAMPLES)]
enum Command {
    Run(run::Arguments),
    Check(check::Arguments),
    Doctor(doctor::Arguments),
    Setup(setup::Arguments),
    Compile(compile::Arguments),
    Precompile(precompile::Arguments),
    Cache(cache::Arguments),
    Record(record::Arguments),
    Show(show::Show),
    Replay(compare::Replay),
    Diff(compare::Diff),
    Expand(show::Expand),
    /// Prints a script that completes this command's words in a shell.
    #[command(after_help = "Examples:\n  source <(zluda completions bash)\n  zluda completions zsh > ~/.zfunc/_zluda")]
    Completions {
        shell: clap_complete::Shell,
    },
    #[command(name = shim::inventory::SUBCOMMAND, hide = true)]
    ListGpus,
    #[command(name = ::cache::worker::SUBCOMMAND, hide = true)]
    Worker {
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    config::logger::init();
    let command = Command::parse();
    // The doctor lists them itself, and our helpers' programs have been told.
    if !matches!(command, Command::Doctor(_) | Command::ListGpus | Command::Worker { .. }) {
        config::settings::misspellings().iter().for_each(|complaint| log::warn!("{complaint}"));
    }
    let on_trouble = match command {
        // To `check` and to the commands that read dumps, 1 is an answer: "no", or "different".
        Command::Check(_) | Command::Show(_) | Command::Replay(_) | Command::Diff(_) | Command::Expand(_) => 2,
        _ => 1,
    };
    let result = match command {
        Command::Run(arguments) => run::main(arguments),
        Command::Check(arguments) => check::main(arguments),
        Command::Doctor(arguments) => doctor::main(arguments),
        Command::Completions { shell } => completions(shell),
        Command::Setup(arguments) => setup::main(arguments),
        Command::Compile(arguments) => compile::main(arguments),
        Command::Precompile(arguments) => precompile::main(arguments),
        Command::Cache(arguments) => cache::main(arguments),
        Command::Record(arguments) => record::main(arguments),
        Command::Show(arguments) => show::show(arguments),
        Command::Replay(arguments) => compare::replay(arguments),
        Command::Diff(arguments) => compare::diff(arguments),
        Command::Expand(arguments) => show::expand(arguments),
        Command::ListGpus => shim::inventory::print().map(|()| ExitCode::SUCCESS).map_err(Into::into),
        Command::Worker { arguments } => {
            ::cache::worker::serve(&arguments).map(|()| ExitCode::SUCCESS).map_err(Into::into)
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

fn completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    let whole = Command::command();
    let for_people = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("zluda").version(env!("CARGO_PKG_VERSION")).subcommands(for_people);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "zluda", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

/// An option is spelt as the setting of the same type is.
fn parse_value<T: Value>(text: &str) -> Result<T, String> {
    T::parse(text.as_ref()).ok_or_else(|| format!("expected {}", T::EXPECTED))
}
