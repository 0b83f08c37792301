//! The lints, which cover every crate and every Python file of the checkout.

use std::path::Path;
use std::process::Command;

use anyhow::Context;

use crate::tools::Tools;
use crate::{dist, shell, windows};

/// Crates that cannot be members: one builds the workspace, and the other stands for a user's program.
const OUTSIDE_WORKSPACE: [&str; 2] = ["cli/installer", "tests/clients/programs/cudarc"];

pub fn rustfmt() -> anyhow::Result<()> {
    let check =
        |dir: &str| shell::run(shell::cargo().args(["fmt", "--all", "--check"]).current_dir(shell::root().join(dir)));
    ["."].into_iter().chain(OUTSIDE_WORKSPACE).try_for_each(check)
}

pub fn clippy() -> anyhow::Result<()> {
    // In release, which has built the build scripts already. Nothing is linked, so libFuzzer need not be built.
    let mut workspace = shell::cargo();
    workspace.args(["clippy", "--release", "--workspace", "--all-targets", "--all-features"]);
    shell::run(workspace.args(["--", "-D", "warnings"]).env("CUSTOM_LIBFUZZER_PATH", "./libfuzzer.a"))?;
    for dir in OUTSIDE_WORKSPACE {
        let mut cargo = shell::cargo();
        cargo.args(["clippy", "--locked", "--target-dir"]).arg(shell::target_dir().join("lint"));
        cargo.args(["--", "-D", "warnings"]).env("INSTALL_FROM_DIST", dist::dir());
        shell::run(cargo.current_dir(shell::root().join(dir)))?;
    }
    Ok(())
}

pub fn clippy_for_windows() -> anyhow::Result<()> {
    let mut cargo = windows::workspace("clippy")?;
    // On this target that lint takes every `const` thread-local for one without.
    shell::run(cargo.args(["--", "-D", "warnings", "-A", "clippy::missing_const_for_thread_local"]))
}

pub fn ruff(tools: &Tools) -> anyhow::Result<()> {
    let ruff = linters(tools)?.join("bin/ruff");
    let run = |arguments: &[&str]| shell::run(Command::new(&ruff).args(arguments).current_dir(shell::root()));
    run(&["check"]).and(run(&["format", "--check"]))
}

pub fn mypy(tools: &Tools) -> anyhow::Result<()> {
    let mut python = Command::new("python3");
    shell::run(python.args(["-m", "mypy"]).env("PYTHONPATH", linters(tools)?).current_dir(shell::root()))
}

fn linters(tools: &Tools) -> anyhow::Result<&Path> {
    tools.get("PYTHON_LINTERS").context("the linters were not fetched")
}
