//! `zluda run`

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use config::paths::{self, Installation};
use config::settings::{self, Setting};
use config::{Device, SimGpu, Value, machine};
use zluda_inject::Launch;

use crate::installation::installation;
use crate::output;

/// Runs a program with our CUDA driver. Its exit status, signals and streams are its own.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zluda run -- ./my_program --size 1024\n  zluda run --sanitize -- python3 train.py"
)]
pub struct Arguments {
    /// Which GPU to use. `auto` takes the software GPU if there is no AMD one [default: $ZLUDA_DEVICE, or auto]
    #[arg(long, value_name = "auto|amd|sim", value_parser = crate::parse_value::<Device>)]
    device: Option<Device>,
    /// Run on the software GPU, as this processor [default: $ZLUDA_SIM_GPU, or gfx1100]
    #[arg(long, value_name = "NAME", value_parser = crate::parse_value::<SimGpu>)]
    sim_gpu: Option<SimGpu>,
    /// Check every memory access of every kernel, on the software GPU. A finding makes the exit status non-zero.
    #[arg(long)]
    sanitize: bool,
    #[command(flatten)]
    profiles: super::profile::Options,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Record the program into this folder, for `zluda show`, `replay` and `diff`.
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    recording: super::record::Options,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = installation()?;
    let mut launch = launch(&installation, arguments.command);
    let library = match &arguments.dump {
        Some(dir) => arguments.recording.apply(&mut launch, &installation, &installation.driver(), dir)?,
        None if arguments.recording.is_any_set() => bail!("the options for recording need --dump DIR"),
        None => installation.driver(),
    };
    launch.substitute(library);
    installation.libraries().for_each(|library| launch.redirect_to(&library));

    // An option goes before the user's variable, and that before a profile's.
    if let Some(device) = arguments.device {
        launch.set_variable(settings::DEVICE.name, device.name());
    }
    if let Some(SimGpu(name)) = arguments.sim_gpu {
        ensure!(
            arguments.device != Some(Device::Amd),
            "--sim-gpu picks a software GPU, so it cannot go with --device amd"
        );
        launch.set_variable(settings::DEVICE.name, Device::Sim.name());
        launch.set_variable(settings::SIM_GPU.name, name);
    }
    if arguments.sanitize {
        launch.set_variable(settings::SANITIZE.name, "1");
    }
    arguments.profiles.apply(&mut launch)?;
    let sanitize = setting_of(&launch, &settings::SANITIZE);
    let device = match setting_of(&launch, &settings::DEVICE) {
        Device::Amd if sanitize => bail!("the sanitizer is part of the software GPU, and cannot check an AMD GPU"),
        _ if sanitize => Device::Sim,
        wanted => machine::choose_device(wanted),
    };
    launch.set_variable(settings::DEVICE.name, device.name());
    if device == Device::Sim {
        ensure!(cfg!(unix), "the software GPU and its sanitizer need Linux");
        // Our driver would load it by itself, but a native HIP program does not.
        launch.libraries.push(installation.software_gpu());
        launch.libraries.extend(hip_for_native_program(&launch.program));
    }
    if sanitize { run_sanitized(launch) } else { Err(launch.replace_process().into()) }
}

/// `command` is the program, then its arguments.
pub fn launch(installation: &Installation, command: Vec<OsString>) -> Launch {
    let mut launch = Launch { redirector: installation.redirector(), ..Launch::new(command) };
    launch.set_variable(settings::LAUNCHED, "1");
    launch
}

/// As the program would read it.
fn setting_of<T: Value>(launch: &Launch, setting: &Setting<T>) -> T {
    setting.read(launch.variable(setting.name))
}

/// The HIP to load into a program that is linked to it. The one that set-up fetches is on no search path, since the
/// libraries beside it would hide the system's.
fn hip_for_native_program(program: &OsStr) -> Option<PathBuf> {
    let names = paths::hip_names(Device::Sim);
    let linked = check::linked_libraries(&zluda_inject::find_program(program)?).ok()?;
    let is_native = linked.iter().any(|name| names.contains(&name.as_str()));
    is_native.then(|| paths::find_library(&paths::hip_dirs(Device::Sim), names))?
}

/// Every process of the program appends its findings to one file, and they decide the status.
fn run_sanitized(mut launch: Launch) -> anyhow::Result<ExitCode> {
    let temporary = tempfile::NamedTempFile::new().context("cannot make a file for the sanitizer's findings")?;
    let reports = setting_of(&launch, &settings::SIM_REPORTS).unwrap_or_else(|| temporary.path().into());
    let reports = std::path::absolute(reports)?;
    let count = || std::fs::read(&reports).map_or(0, |lines| lines.iter().filter(|&&byte| byte == b'\n').count());
    launch.set_variable(settings::SIM_REPORTS.name, &reports);

    let before = count();
    let status = launch.run()?;
    let found = count().saturating_sub(before);
    drop(temporary);
    if found > 0 {
        log::error!("the sanitizer made {}", output::count(found, "report"));
        if status.success() {
            return Ok(ExitCode::FAILURE);
        }
    }
    zluda_inject::exit_like(status)
}
