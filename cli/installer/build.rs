//! Builds the installed folder with `cargo xtask dist`, and lists its files for `main.rs` to hold.
//! `INSTALL_FROM_DIST` names a folder that is built already.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return Err(io::Error::other("this installs on Linux only; for Windows, unpack the archive"));
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let dist = env::var_os("INSTALL_FROM_DIST").map_or_else(|| build_dist(&out), |dist| Ok(dist.into()))?;
    println!("cargo::rerun-if-env-changed=INSTALL_FROM_DIST");
    // A path that does not exist has this run at every install, so that no old build is packed.
    println!("cargo::rerun-if-changed=always");

    let (mut rows, mut hasher) = (String::new(), DefaultHasher::new());
    for path in files_in(&dist)? {
        let place = path.strip_prefix(&dist).map_err(io::Error::other)?;
        (place, fs::read(&path)?).hash(&mut hasher);
        let content = match fs::read_link(&path) {
            Ok(target) => format!("Content::Link({target:?})"),
            Err(_) => format!("Content::Bytes(include_bytes!({path:?}))"),
        };
        rows += &format!("({place:?}, {content}),\n");
    }
    println!("cargo::rustc-env=BUILD_ID={:016x}", hasher.finish());
    fs::write(out.join("files.rs"), format!("&[{rows}]"))
}

/// A folder of its own keeps this build clear of the outer one's lock.
fn build_dist(out: &Path) -> io::Result<PathBuf> {
    let dist = out.join("dist");
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets it"));
    cargo.args(["xtask", "dist", "--out"]).arg(&dist).env("CARGO_TARGET_DIR", out.join("target")).current_dir("../..");
    if cargo.status()?.success() { Ok(dist) } else { Err(io::Error::other("`cargo xtask dist` failed")) }
}

fn files_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_in(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
