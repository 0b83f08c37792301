//! Finds a file's libraries as the system's loader would.

use std::path::{Path, PathBuf};

use crate::binary::{self, Binary};
use crate::embedded::holds;

const SYSTEM_DIRS: [&str; 6] =
    ["/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"];

pub struct Loader {
    /// The paths in `ld.so.cache`.
    cached: Vec<PathBuf>,
}

impl Loader {
    pub fn new() -> Loader {
        Loader { cached: platform::cached_libraries() }
    }

    /// `inherited` is what [`dirs_handed_down`] gave for the file at `path`.
    pub fn find(&self, name: &str, path: &Path, binary: &Binary, inherited: &[PathBuf]) -> Option<PathBuf> {
        let variable = std::env::var_os(if binary.is_for_windows { "PATH" } else { "LD_LIBRARY_PATH" });
        let dirs = (inherited.iter().filter(|_| binary.runpaths.is_empty()).cloned())
            .chain(variable.iter().flat_map(std::env::split_paths))
            .chain(expand(&binary.runpaths, path));
        let as_given = name.contains('/').then(|| PathBuf::from(name));
        (as_given.into_iter().chain(dirs.map(|dir| dir.join(name))))
            .chain(self.cached.iter().filter(|cached| cached.ends_with(name)).cloned())
            .chain(SYSTEM_DIRS.iter().map(|dir| Path::new(dir).join(name)))
            // A library for another processor is passed over.
            .find(|file| binary::map(file).is_ok_and(|bytes| Binary::parse(&bytes).is_some()))
    }
}

/// The folders that are searched first for a file's libraries and for theirs, given those of the file that loads it.
pub fn dirs_handed_down(path: &Path, binary: &Binary, inherited: &[PathBuf]) -> Vec<PathBuf> {
    let own = expand(if binary.is_for_windows { &["$ORIGIN"] } else { &binary.rpaths }, path);
    own.into_iter().chain(inherited.iter().cloned()).collect()
}

/// The libraries in a program's own folders whose names it holds, and which it may therefore open while it runs.
pub fn named_beside(path: &Path, binary: &Binary, bytes: &[u8]) -> Vec<PathBuf> {
    let dirs = expand(&[&["$ORIGIN"], &binary.rpaths[..], &binary.runpaths].concat(), path);
    let is_named = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        (name.ends_with(".dll") || name.ends_with(".so") || name.contains(".so.")) && holds(bytes, &format!("{name}\0"))
    };
    let own = dirs.iter().filter(|dir| !SYSTEM_DIRS.iter().any(|system| *dir == Path::new(system)));
    own.flat_map(|dir| platform::children(dir)).filter(|file| file.is_file()).filter(is_named).collect()
}

fn expand(lists: &[&str], file: &Path) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file);
    let expand_one = |dir: &str| match dir.strip_prefix("$ORIGIN").or(dir.strip_prefix("${ORIGIN}")) {
        Some(rest) => origin.join(rest.trim_start_matches('/')),
        None => dir.into(),
    };
    lists.iter().flat_map(|list| list.split(':')).map(expand_one).collect()
}
