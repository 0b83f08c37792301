//! The release build, laid out as it is installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use config::libraries::{self, Library};
use config::paths::Installation;
use walkdir::WalkDir;

use crate::shell;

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
    let tree = Installation::at(&dist);
    for (file, place) in [
        ("zluda", tree.command()),
        ("libzluda.so", tree.driver()),
        ("libzluda_dump.so", tree.dump_layer()),
        ("libzluda_audit.so", tree.redirector()),
        ("libsim_hsa.so", tree.software_gpu()),
    ] {
        install(&built.join(file), &place)?;
    }
    link_without_version(&tree.driver())?;
    link_without_version(&tree.dump_layer())?;
    for library in libraries::ALL {
        install_library(library, &built, &dist.join("lib"))?;
    }
    install_all(&shell::root().join("cli/profile/files"), &tree.profile_files())?;
    install_documents(&dist)?;
    Ok(dist)
}

pub fn install_documents(dist: &Path) -> anyhow::Result<()> {
    // A page that has moved must not stay behind.
    if dist.join("docs").exists() {
        fs::remove_dir_all(dist.join("docs"))?;
    }
    for document in ["docs", "README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        install_all(&shell::root().join(document), &dist.join(document))?;
    }
    Ok(())
}

/// A file, or a folder with all that it holds.
fn install_all(from: &Path, to: &Path) -> anyhow::Result<()> {
    for file in WalkDir::new(from) {
        let file = file?;
        if file.file_type().is_file() {
            install(file.path(), &to.join(file.path().strip_prefix(from)?).components().collect::<PathBuf>())?;
        }
    }
    Ok(())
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

/// One file for each soname.
fn install_library(library: &Library, built: &Path, dir: &Path) -> anyhow::Result<()> {
    let (original, copy) = (built.join(format!("lib{}.so", library.built_by)), built.join("renamed.so"));
    let mut bytes = fs::read(&original).with_context(|| format!("cannot read {}", original.display()))?;
    for name in library.linux {
        objects::soname::rename(&mut bytes, name).map_err(anyhow::Error::msg)?;
        fs::write(&copy, &bytes)?;
        install(&copy, &dir.join(name))?;
    }
    link_without_version(&dir.join(library.linux[0]))
}

/// Some programs open a library by the name that is meant for linkers.
fn link_without_version(library: &Path) -> anyhow::Result<()> {
    let link = library.with_extension("");
    if !link.is_symlink() {
        std::os::unix::fs::symlink(library.file_name().context("a library has a name")?, link)?;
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
