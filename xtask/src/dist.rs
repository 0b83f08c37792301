//! The release build, laid out as it is installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use zluda_config::libraries::{self, Library};

use crate::{shell, soname};

/// Cargo's name for each file, and its place.
const FILES: &[(&str, &str)] = &[
    ("zluda", "bin/zluda"),
    ("libzluda.so", "lib/libcuda.so.1"),
    ("libzluda_dump.so", "lib/dump/libcuda.so.1"),
    ("libzluda_audit.so", "lib/launch/libzluda_audit.so"),
    ("libsim_hsa.so", "lib/sim/libhsa-runtime64.so.1"),
];

/// Some programs open the library by the name that is meant for linkers.
const LINKS: &[(&str, &str)] = &[("lib/libcuda.so", "libcuda.so.1"), ("lib/dump/libcuda.so", "libcuda.so.1")];

pub const DOCUMENTS: &[&str] = &["README.md", "LICENSE-MIT", "LICENSE-APACHE"];

pub fn dir() -> PathBuf {
    shell::target_dir().join("dist")
}

/// This program is `debug/xtask` in cargo's folder, wherever the user has put that.
pub fn cargo_dir() -> anyhow::Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("xtask is not in cargo's folder")?.into())
}

pub fn build() -> anyhow::Result<PathBuf> {
    build_into(dir())
}

pub fn build_into(dist: PathBuf) -> anyhow::Result<PathBuf> {
    build_with(&[], dist)
}

/// `options` are for cargo.
pub fn build_with(options: &[&str], dist: PathBuf) -> anyhow::Result<PathBuf> {
    shell::run(shell::cargo().args(["build", "--release", "--workspace", "--exclude", "xtask"]).args(options))?;
    let built = cargo_dir()?.join("release");
    for (file, place) in FILES {
        install(&built.join(file), &dist.join(place))?;
    }
    for library in libraries::ALL {
        install_library(library, &built, &dist.join("lib"))?;
    }
    for document in DOCUMENTS {
        install(&shell::root().join(document), &dist.join(document))?;
    }
    for page in fs::read_dir(shell::root().join("docs"))? {
        let page = page?;
        install(&page.path(), &dist.join("docs").join(page.file_name()))?;
    }
    for (link, target) in LINKS.iter().filter(|(link, _)| !dist.join(link).is_symlink()) {
        std::os::unix::fs::symlink(target, dist.join(link))?;
    }
    Ok(dist)
}

/// Packs what [`build`] has made. The archive unpacks into one folder, named as itself.
pub fn archive() -> anyhow::Result<PathBuf> {
    let name = concat!("zluda-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");
    let archive = shell::target_dir().join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=go=rX"]);
    tar.arg(format!("--transform=s/^dist/{name}/S")).arg("--file").arg(&archive);
    shell::run(tar.arg("dist").current_dir(shell::target_dir()))?;
    Ok(archive)
}

/// One file for each soname, and a link for programs that open the library by the name that is meant for linkers.
fn install_library(library: &Library, built: &Path, dir: &Path) -> anyhow::Result<()> {
    let (original, copy) = (built.join(format!("lib{}.so", library.built_by)), built.join("renamed.so"));
    let mut bytes = fs::read(&original).with_context(|| format!("cannot read {}", original.display()))?;
    for name in library.linux {
        soname::rename(&mut bytes, name)?;
        fs::write(&copy, &bytes)?;
        install(&copy, &dir.join(name))?;
    }
    let link = dir.join(library.linux[0]).with_extension("");
    if !link.is_symlink() {
        std::os::unix::fs::symlink(library.linux[0], link)?;
    }
    Ok(())
}

/// Replaces the file and does not rewrite it, since a running program may have it mapped.
pub fn install(from: &Path, to: &Path) -> anyhow::Result<()> {
    let partial = to.with_extension("partial");
    fs::create_dir_all(to.parent().context("a file has a folder")?)?;
    fs::copy(from, &partial).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(fs::rename(partial, to)?)
}
