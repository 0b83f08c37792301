//! Building for Windows on Linux, with MinGW.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use setup::{Error, Store};

use crate::{dist, shell};

const TARGET: &str = "x86_64-pc-windows-gnu";
pub const LINKER: &str = "x86_64-w64-mingw32-gcc";

/// The packages that are for Linux alone.
const LEFT_OUT: &[&str] = &["xtask", "gpu", "hsa", "isa"];

/// Cargo's name for each file, and its place.
const FILES: &[(&str, &str)] = &[
    ("zluda.exe", "zluda.exe"),
    ("zluda.dll", "nvcuda.dll"),
    ("zluda_dump.dll", "dump/nvcuda.dll"),
    ("zluda_redirect.dll", "zluda_redirect.dll"),
];

/// Makes the folder `target/dist-windows/zluda`, and a zip of it, whose path it gives.
pub fn dist() -> anyhow::Result<PathBuf> {
    shell::run(&mut workspace("build")?)?;
    let (built, parent) = (dist::cargo_dir()?.join(TARGET).join("release"), shell::target_dir().join("dist-windows"));
    let dir = parent.join("zluda");
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    for (file, place) in FILES {
        dist::install(&built.join(file), &dir.join(place))?;
    }
    for library in config::libraries::ALL {
        for name in library.windows {
            dist::install(&built.join(library.built_by).with_extension("dll"), &dir.join(name))?;
        }
    }
    dist::install_documents(&dir)?;
    let zip = parent.join(format!("zluda-{}-windows-x86_64.zip", env!("CARGO_PKG_VERSION")));
    shell::run(Command::new("python3").args(["-m", "zipfile", "--create"]).args([&zip, &dir]))?;
    Ok(zip)
}

/// The unit tests of the code that only Windows has, under Wine.
pub fn unit_tests() -> anyhow::Result<Command> {
    let mut cargo = cargo("test")?;
    cargo.args(["--lib", "--quiet", "--package", "zluda_inject"]);
    cargo.args(["--config", &format!("target.{TARGET}.runner = ['tests/windows/wine.py']")]);
    Ok(cargo)
}

/// Cargo, for every package that Windows has.
pub fn workspace(subcommand: &str) -> anyhow::Result<Command> {
    let mut cargo = cargo(subcommand)?;
    cargo.arg("--workspace").args(LEFT_OUT.iter().flat_map(|package| ["--exclude", package]));
    Ok(cargo)
}

fn cargo(subcommand: &str) -> anyhow::Result<Command> {
    ensure!(shell::exists(LINKER), "{LINKER} is missing; on Debian and Ubuntu install gcc-mingw-w64-x86-64-win32");
    let mut cargo = shell::cargo();
    cargo.args([subcommand, "--release", "--target", TARGET]);
    let installed = shell::output(Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
    if !Path::new(installed.trim()).exists() {
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("--sysroot={}", own_sysroot()?.display()));
    }
    Ok(cargo)
}

/// Where rustup has not added the target, its standard library is built once from source. Only that build is unstable Rust.
fn own_sysroot() -> anyhow::Result<PathBuf> {
    let compiler = shell::output(Command::new("rustc").arg("--version"))?;
    let source = format!("rust-src={}", compiler.split(' ').nth(1).context("rustc gives no version")?);
    let store = Store::from_settings()?;
    Ok(store.ensure("rust-windows", &[compiler.trim()], |sysroot| {
        let work = sysroot.join("work");
        fs::create_dir(&work).map_err(Error::at(&work))?;
        store.install_conda(&work, &[&source])?;
        build_standard_library(&work, sysroot)
            .map_err(|error| Error::Step { step: format!("building Rust's library for Windows ({error:#})") })
    })?)
}

fn build_standard_library(work: &Path, sysroot: &Path) -> anyhow::Result<()> {
    let (package, libraries) = (work.join("empty"), sysroot.join(format!("lib/rustlib/{TARGET}/lib")));
    fs::create_dir_all(package.join("src"))?;
    fs::write(package.join("Cargo.toml"), "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n")?;
    fs::write(package.join("src/lib.rs"), "")?;
    let mut cargo = shell::cargo();
    cargo.args([
        "build",
        "--release",
        "-Zbuild-std=std,panic_unwind,test",
        "--target",
        TARGET,
        "--target-dir",
        "target",
    ]);
    cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", work.join("lib/rustlib/src/rust/library"));
    shell::run(cargo.current_dir(&package))?;
    for file in fs::read_dir(package.join(format!("target/{TARGET}/release/deps")))? {
        let file = file?;
        if file.path().extension().is_some_and(|extension| extension == "rlib" || extension == "rmeta") {
            dist::install(&file.path(), &libraries.join(file.file_name()))?;
        }
    }
    Ok(fs::remove_dir_all(work)?)
}
