//! Paths and folders.

use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};

/// The absolute path without links. On Windows it is spelt as users know it, not as `\\?\C:\...`, where that means the same.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// A folder's entries, by name. One that cannot be read has none.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}

/// For folders of compiled kernels: those are the user's own code, and whoever can write them runs code as the user.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
