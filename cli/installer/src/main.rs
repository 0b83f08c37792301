//! What `cargo install` leaves. Cargo installs only programs, so this one holds the whole installed folder, writes it
//! into the user's data folder when it is not there, and becomes the `zluda` in it.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

enum Content {
    Bytes(&'static [u8]),
    Link(&'static str),
}

const FILES: &[(&str, Content)] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

fn main() -> ExitCode {
    let Some(data) = data_dir() else {
        eprintln!("zluda: error: there is no home folder to unpack into; set ZLUDA_DATA_DIR");
        return ExitCode::from(126);
    };
    let root = data.join("installed").join(env!("BUILD_ID"));
    let error = match FILES.iter().try_for_each(|(place, content)| ensure(&root.join(place), content)) {
        Ok(()) => {
            remove_other_builds(&root);
            Command::new(root.join("bin/zluda")).args(env::args_os().skip(1)).exec()
        }
        Err(error) => error,
    };
    eprintln!("zluda: error: cannot install into {}: {error}; name another folder in ZLUDA_DATA_DIR", root.display());
    ExitCode::from(126)
}

/// Removes what earlier installations unpacked, unless a process still runs from it. What stays is tried again next
/// time.
fn remove_other_builds(root: &Path) {
    let entries = |dir: &Path| dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_build = |name: &str| name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    for other in entries(root.parent().unwrap_or(root)).filter(|other| other != root) {
        let Some(name) = other.file_name().and_then(|name| name.to_str()).filter(|name| is_build(name)) else {
            continue;
        };
        let place = format!("/installed/{name}/");
        let uses_it = |process: PathBuf| {
            fs::read(process.join("maps")).is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(&place))
        };
        if !entries("/proc".as_ref()).any(uses_it) {
            let _ = fs::remove_dir_all(&other);
        }
    }
}

/// As `config::paths::data_dir`. This package depends on nothing, so that its lock file cannot go stale.
fn data_dir() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = variable("XDG_DATA_HOME").filter(|dir| dir.is_absolute());
    variable("ZLUDA_DATA_DIR")
        .or_else(|| Some(shared.or(env::home_dir().map(|it| it.join(".local/share")))?.join("zluda")))
}

/// A file appears whole or not at all, so any number of processes may do this at once.
fn ensure(path: &Path, content: &Content) -> io::Result<()> {
    let is_there = match content {
        Content::Bytes(bytes) => path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64),
        Content::Link(_) => path.is_symlink(),
    };
    if is_there {
        return Ok(());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = path.with_added_extension(format!("{}.partial", std::process::id()));
    match content {
        Content::Bytes(bytes) => {
            fs::write(&partial, bytes)?;
            fs::set_permissions(&partial, fs::Permissions::from_mode(0o755))?;
        }
        Content::Link(target) => symlink(target, &partial)?,
    }
    fs::rename(partial, path)
}
