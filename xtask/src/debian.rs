//! A second generation of ROCm for tests: HIP 6.4 with its headers, and comgr 3.
//!
//! Only Debian unstable has them, so they cannot be pinned, and only a system with apt can fetch them. Nothing is
//! installed: apt works on private lists, without root, with the mirror that the system uses.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use zluda_setup::{Error, Store};

use crate::shell;

const NAME: &str = "hip-6.4";
const PACKAGES: &[&str] = &[
    "libamdhip64-6",
    "libamdhip64-dev",
    "libamd-comgr3",
    "libllvm21",
    "libclang-common-21-dev",
    "libedit2",
    "libnuma1",
    "libxml2-16",
    "libz3-4",
];

pub fn find(store: &Store) -> Option<PathBuf> {
    store.find(NAME, PACKAGES)
}

/// The prefix has `include/hip` and `lib`. The libraries find each other only with `lib` on `LD_LIBRARY_PATH`.
pub fn fetch(store: &Store) -> anyhow::Result<PathBuf> {
    Ok(store.ensure(NAME, PACKAGES, |prefix| {
        unpack(prefix).map_err(|error| Error::Step { step: format!("fetching from Debian ({error:#})") })?;
        zluda_setup::loosen_libraries(&prefix.join("lib"))
    })?)
}

fn unpack(prefix: &Path) -> anyhow::Result<()> {
    let sources = shell::output(Command::new("apt-get").args(["--print-uris", "update"]))?;
    let mirror = (sources.split('\'').filter_map(|uri| uri.split_once("/dists/")))
        .find_map(|(mirror, _)| mirror.ends_with("/debian").then_some(mirror))
        .context("apt has no Debian mirror")?;

    let work = prefix.join("apt");
    fs::create_dir_all(work.join("lists/partial"))?;
    fs::write(work.join("sources.list"), format!("deb [arch=amd64] {mirror} sid main\n"))?;
    let apt = |arguments: &[&str]| {
        let mut apt = Command::new("apt-get");
        for (option, path) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ] {
            apt.arg(format!("-oDir::{option}={}", work.join(path).display()));
        }
        apt.args(["-oDebug::NoLocking=1", "-oAcquire::Languages=none", "-oAPT::Sandbox::User=root"]);
        shell::run(apt.args(arguments).current_dir(&work).stdout(std::io::stderr()))
    };
    fs::create_dir(work.join("none"))?;
    apt(&["update"])?;
    apt(&[&["download"], PACKAGES].concat())?;

    for file in fs::read_dir(&work)? {
        let file = file?.path();
        if file.extension().is_some_and(|extension| extension == "deb") {
            shell::run(Command::new("dpkg").arg("-x").arg(file).arg(prefix))?;
        }
    }
    std::os::unix::fs::symlink("usr/lib/x86_64-linux-gnu", prefix.join("lib"))?;
    std::os::unix::fs::symlink("usr/include", prefix.join("include"))?;
    Ok(fs::remove_dir_all(work)?)
}
