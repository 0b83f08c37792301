//! Running other programs.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, ensure};

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the checkout")
}

/// Where the tasks put their results, whichever folder cargo builds in.
pub fn target_dir() -> PathBuf {
    root().join("target")
}

/// Cargo, without what `cargo run` said about this package: build scripts watch those variables, and would run again.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| describes_xtask(&name.to_string_lossy())) {
        cargo.env_remove(name);
    }
    cargo.current_dir(root());
    cargo
}

pub fn run(command: &mut Command) -> anyhow::Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "{} failed with {status}", command.get_program().display());
    Ok(())
}

/// What a command prints. Its stderr is ours.
pub fn output(command: &mut Command) -> anyhow::Result<String> {
    let mut text = String::new();
    let status = each_line(command, |line| text.extend([line, "\n"]))?;
    ensure!(status.success(), "{} failed with {status}", command.get_program().display());
    Ok(text)
}

/// Hands over each line that a command prints, as it comes.
pub fn each_line(command: &mut Command, mut handle: impl FnMut(&str)) -> anyhow::Result<ExitStatus> {
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().with_context(|| cannot_start(command))?;
    for line in BufReader::new(child.stdout.take().context("stdout is piped")?).split(b'\n') {
        handle(&String::from_utf8_lossy(&line?));
    }
    Ok(child.wait()?)
}

/// Whether a program is on PATH.
pub fn exists(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(program).is_file())
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}
