//! Paths and folders.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use memmap2::Mmap;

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

/// The contents of an installed program or library. Those reach gigabytes, of which little is read.
pub fn map_installed_file(path: &Path) -> io::Result<Mmap> {
    // SAFETY: the mapping is only read, and an installed file is replaced, not changed.
    File::open(path).and_then(|file| unsafe { Mmap::map(&file) })
}

/// For dumps, which hold a program's data, and for compiled kernels: whoever can write those runs code as the user.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    private_dirs().recursive(true).create(path)
}

/// As [`create_private_dir`], for one folder that must be new.
pub fn create_new_private_dir(path: &Path) -> io::Result<()> {
    private_dirs().create(path)
}

/// A file that only its owner may read, if it is new.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

pub fn write_private_file(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    create_private_file(path)?.write_all(contents.as_ref())
}

#[cfg_attr(windows, allow(unused_mut))]
fn private_dirs() -> DirBuilder {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}
