//! `zluda run`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use zluda_config::paths::{self, Installation};
use zluda_config::{Device, settings};
use zluda_inject::Launch;

/// Runs a program with our CUDA driver. Its exit status, signals and streams are its own.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  zluda run -- ./my_program --size 1024\n  zluda run --sanitize -- python3 train.py"
)]
pub struct Arguments {
    /// Which GPU to use. `auto` takes the software GPU if there is no AMD one [default: $ZLUDA_DEVICE, or auto]
    #[arg(long, value_name = "auto|amd|sim", value_parser = crate::parse_value::<Device>)]
    device: Option<Device>,
    /// Check every memory access of every kernel, on the software GPU. A finding makes the exit status non-zero.
    #[arg(long)]
    sanitize: bool,
    #[command(flatten)]
    profiles: crate::profile::Options,
    /// The program and its arguments.
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Record the program into this folder, for `zluda show`, `replay` and `diff`.
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    #[command(flatten)]
    recording: crate::record::Options,
}

pub fn main(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let installation = installation()?;
    let sanitize = arguments.sanitize || settings::SANITIZE.get();
    let device = match arguments.device.unwrap_or_else(|| settings::DEVICE.get()) {
        Device::Amd if sanitize => bail!("the sanitizer is part of the software GPU, and cannot check an AMD GPU"),
        _ if sanitize => Device::Sim,
        wanted => choose_device(wanted),
    };

    ensure!(cfg!(unix) || device != Device::Sim, "the software GPU and its sanitizer need Linux");

    let mut launch = launch(&installation, arguments.command);
    launch.environment.push((settings::DEVICE.name.into(), if device == Device::Sim { "sim" } else { "amd" }.into()));
    let library = match &arguments.dump {
        Some(dir) => arguments.recording.apply(&mut launch, &installation, &installation.driver(), dir)?,
        None if arguments.recording.is_any_set() => bail!("the options for recording need --dump DIR"),
        None => installation.driver(),
    };
    launch.substitute(library);
    installation.libraries().for_each(|library| launch.redirect_to(&library));
    arguments.profiles.apply(&mut launch)?;
    if device == Device::Sim {
        // Our driver would load it by itself, but a native HIP program does not.
        launch.libraries.push(installation.software_gpu());
        launch.libraries.extend(zluda_profile::on_path(&launch.program).as_deref().and_then(hip_for_native_program));
    }
    if sanitize { run_sanitized(launch) } else { Err(launch.replace_process().into()) }
}

pub fn installation() -> anyhow::Result<Installation> {
    Installation::find()
        .context("this command is not in the bin/ of an installed folder; `cargo xtask dist` makes one in target/dist")
}

/// `command` is the program, then its arguments.
pub fn launch(installation: &Installation, command: Vec<OsString>) -> Launch {
    let environment = vec![(settings::LAUNCHED.into(), "1".into())];
    Launch { environment, redirector: installation.redirector(), ..Launch::new(command) }
}

/// Decides what `auto` means here.
pub fn choose_device(wanted: Device) -> Device {
    match wanted {
        Device::Auto if cfg!(windows) || has_amd_gpu() => Device::Amd,
        Device::Auto => {
            log::warn!("no AMD GPU was found, so kernels run on the software GPU, which is slow");
            Device::Sim
        }
        chosen => chosen,
    }
}

/// The kernel's compute driver, or its stand-in under WSL, is there exactly if a GPU is.
fn has_amd_gpu() -> bool {
    let under_wsl = || Path::new("/dev/dxg").exists() && Path::new("/opt/rocm/lib/libhsa-runtime64.so.1").exists();
    Path::new("/dev/kfd").exists() || under_wsl()
}

/// The HIP to load into a program that is linked to it. The one that set-up fetches is on no search path, since the
/// libraries beside it would hide the system's.
fn hip_for_native_program(program: &Path) -> Option<PathBuf> {
    let names = paths::hip_names(Device::Sim);
    let file = map_file(program)?;
    let needed = goblin::elf::Elf::parse(&file).ok()?.libraries;
    names.iter().any(|name| needed.contains(name)).then(|| paths::find_library(&paths::hip_dirs(Device::Sim), names))?
}

fn map_file(path: &Path) -> Option<memmap2::Mmap> {
    // SAFETY: the mapping is only read, and the file is an executable about to run, which must not change either.
    unsafe { memmap2::Mmap::map(&std::fs::File::open(path).ok()?) }.ok()
}

/// Every process of the program appends its findings to one file, and they decide the status.
fn run_sanitized(mut launch: Launch) -> anyhow::Result<ExitCode> {
    let temporary = tempfile::NamedTempFile::new().context("cannot make a file for the sanitizer's findings")?;
    let reports = std::path::absolute(settings::SIM_REPORTS.get().unwrap_or_else(|| temporary.path().into()))?;
    let count = || std::fs::read(&reports).map_or(0, |lines| lines.iter().filter(|&&byte| byte == b'\n').count());
    launch.environment.push((settings::SANITIZE.name.into(), "1".into()));
    launch.environment.push((settings::SIM_REPORTS.name.into(), reports.clone().into()));

    let before = count();
    let status = launch.run()?;
    let found = count().saturating_sub(before);
    drop(temporary);
    if found > 0 {
        log::error!("the sanitizer made {found} report{}", if found == 1 { "" } else { "s" });
        if status.success() {
            return Ok(ExitCode::FAILURE);
        }
    }
    zluda_inject::exit_like(status)
}
