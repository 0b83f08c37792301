//! The bundle that runs the suites and benchmarks on a machine with a real GPU. See `tests/rig`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use setup::Store;

use crate::tools::Tools;
use crate::{dist, shell};

/// LLVM 22 with its back end for NVIDIA's GPUs.
const LLVMLITE: &[&str] = &["llvmlite==0.50.0"];
const NAME: &str = "zluda-rig";

/// Gives the archive, which unpacks into the folder that lies beside it.
pub fn bundle() -> anyhow::Result<PathBuf> {
    let (tools, store) = (Tools::for_tests()?, Store::from_settings()?);
    let llvmlite = store.ensure("llvmlite", LLVMLITE, |dir| store.install_wheels(dir, LLVMLITE))?;
    let parent = shell::target_dir().join("rig");
    if parent.exists() {
        fs::remove_dir_all(&parent)?;
    }
    dist::build_with(&["--features", "ptx/nvptx"], parent.join(NAME).join("dist"))?;

    let mut fill = Command::new("python3");
    fill.arg(shell::root().join("tests/rig/bundle.py")).arg(parent.join(NAME));
    shell::run(fill.envs(tools.variables()).env("LLVMLITE", llvmlite))?;
    let archive = parent.join(format!("{NAME}.tar.gz"));
    shell::run(Command::new("tar").arg("-czf").arg(&archive).arg(NAME).current_dir(&parent))?;
    Ok(archive)
}
