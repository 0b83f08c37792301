//! The two package clients, both run by Python.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Store};

const RATTLER: &[&str] = &["py-rattler==0.30.0"];

impl Store {
    /// Unpacks wheels from PyPI into `dir`. Their dependencies must be listed too, which keeps all of them pinned.
    pub fn install_wheels(&self, dir: &Path, packages: &[&str]) -> Result<(), Error> {
        let mut pip = python()?;
        pip.args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:", "--no-compile", "--no-cache-dir"]);
        pip.env("PIP_ROOT_USER_ACTION", "ignore").env("PIP_DISABLE_PIP_VERSION_CHECK", "1").env("PIP_USER", "0");
        run(pip.arg("--target").arg(dir).args(packages), "fetching from PyPI")
    }

    /// Makes `dir` a virtual environment that has exactly these wheels.
    pub fn install_environment(&self, dir: &Path, packages: &[&str]) -> Result<(), Error> {
        run(python()?.args(["-m", "venv", "--without-pip"]).arg(dir), "making a virtual environment")?;
        let lib = dir.join("lib");
        let version =
            lib.read_dir().and_then(|mut it| it.next().ok_or(io::ErrorKind::NotFound)?).map_err(Error::at(&lib))?;
        self.install_wheels(&version.path().join("site-packages"), packages)
    }

    /// Installs exactly these conda-forge packages, each `name=version`, into the prefix `dir`.
    pub fn install_conda(&self, dir: &Path, packages: &[&str]) -> Result<(), Error> {
        let rattler = self.ensure("rattler", RATTLER, |dir| self.install_wheels(dir, RATTLER))?;
        let mut script = python()?;
        script.args(["-c", include_str!("conda_install.py")]).arg(dir).args(packages).env("PYTHONPATH", rattler);
        run(&mut script, "fetching from conda-forge")
    }
}

fn python() -> Result<Command, Error> {
    let mut probe = Command::new("python3");
    probe.args(["-c", "import pip, sys; sys.exit(sys.version_info < (3, 10))"]).stderr(Stdio::null());
    if probe.status().is_ok_and(|status| status.success()) { Ok(Command::new("python3")) } else { Err(Error::NoPython) }
}

/// Progress goes to stderr, since the caller's stdout may be evaluated by a shell.
pub(crate) fn run(command: &mut Command, step: &str) -> Result<(), Error> {
    match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(Error::Step { step: step.into() }),
    }
}
