//! Packages of Debian unstable and experimental, the one public source of ROCm's libraries that needs no root.
//!
//! Nothing is installed: apt works on private lists, with the mirror that the system uses. The archive keeps only its
//! newest build, so a package is pinned to an upstream version and not to Debian's revision of it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::python::run;
use crate::{Error, Store};

/// The kernels of the GPUs that are not simulated are most of rocBLAS. rocFFT compiles without its helper, which
/// needs a newer C library.
const LEFT_OUT: &[&str] = &[
    "*gfx8*",
    "*gfx90[0-9]*",
    "*gfx101*",
    "*gfx110[1-9]*",
    "*gfx1150*",
    "*gfx1200*",
    "./usr/share/doc",
    "*/rocfft_rtc_helper",
];

impl Store {
    /// Unpacks exactly these packages, each `name` or `name=pattern`, into `prefix`, which gets `lib` and `include`.
    pub fn install_debs(&self, prefix: &Path, packages: &[&str]) -> Result<(), Error> {
        let work = prefix.join("apt");
        for dir in ["lists/partial", "none"] {
            fs::create_dir_all(work.join(dir)).map_err(Error::at(&work))?;
        }
        // apt takes a package from experimental only where the version asks for that.
        let mirror = mirror().ok_or(Error::NoApt)?;
        let sources = ["sid", "experimental"].map(|suite| format!("deb [arch=amd64] {mirror} {suite} main\n")).concat();
        fs::write(work.join("sources.list"), sources).map_err(Error::at(&work))?;
        run(apt(&work).arg("update"), "reading Debian's package lists")?;
        run(apt(&work).arg("download").args(packages), "fetching from Debian")?;
        for entry in fs::read_dir(&work).map_err(Error::at(&work))? {
            let file = entry.map_err(Error::at(&work))?.path();
            if file.extension().is_some_and(|extension| extension == "deb") {
                unpack(&file, prefix)?;
            }
        }
        #[cfg(unix)]
        for (link, target) in [("lib", "usr/lib/x86_64-linux-gnu"), ("include", "usr/include")] {
            std::os::unix::fs::symlink(target, prefix.join(link)).map_err(Error::at(prefix))?;
        }
        fs::remove_dir_all(&work).map_err(Error::at(&work))
    }
}

fn mirror() -> Option<String> {
    let sources = Command::new("apt-get").args(["--print-uris", "update"]).output().ok()?.stdout;
    let sources = String::from_utf8_lossy(&sources);
    let mut mirrors = sources.split('\'').filter_map(|uri| Some(uri.split_once("/dists/")?.0));
    mirrors.find(|mirror| mirror.ends_with("/debian")).map(str::to_owned)
}

fn apt(work: &Path) -> Command {
    let mut apt = Command::new("apt-get");
    let places =
        [("Etc::SourceList", "sources.list"), ("Etc::SourceParts", "none"), ("State::Lists", "lists"), ("Cache", "")];
    apt.args(places.map(|(option, path)| format!("-oDir::{option}={}", work.join(path).display())));
    apt.args(["-oDebug::NoLocking=1", "-oAcquire::Languages=none", "-oAPT::Sandbox::User=root"]).current_dir(work);
    apt
}

fn unpack(package: &Path, prefix: &Path) -> Result<(), Error> {
    let mut reader = Command::new("dpkg-deb");
    let mut reader =
        reader.arg("--fsys-tarfile").arg(package).stdout(Stdio::piped()).spawn().map_err(Error::at(package))?;
    let mut tar = Command::new("tar");
    tar.args(["-x", "--no-same-owner"]).args(LEFT_OUT.iter().map(|pattern| format!("--exclude={pattern}")));
    let written = tar.current_dir(prefix).stdin(reader.stdout.take().map_or(Stdio::null(), Stdio::from)).status();
    drop(tar);
    match (written, reader.wait()) {
        (Ok(written), Ok(read)) if written.success() && read.success() => Ok(()),
        _ => Err(Error::Step { step: format!("unpacking {}", package.display()) }),
    }
}
