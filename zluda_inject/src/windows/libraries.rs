//! The DLLs that a program gets, under paths that a table of imports can hold.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::windows::io::BorrowedHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

use super::headers::Headers;
use super::{Obstacle, imports};
use crate::Error;

/// The longest name that every loader takes in a table of imports.
const MAX_NAME: usize = 250;

/// The redirector, then the libraries that take the place of others.
pub struct Libraries(Vec<String>);

impl Libraries {
    /// A DLL that does not load would end the program without a word, so each is checked here.
    pub(super) fn new(files: Vec<&Path>) -> Result<Libraries, Error> {
        let paths = files.into_iter().map(|path| match Headers::of_file(path) {
            Ok(headers) if headers.is_dll() && headers.is_x86_64() => {
                importable(path).ok_or_else(|| Error::NotAscii { path: path.into() })
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::Missing { path: path.into() }),
            _ => Err(Error::Damaged { path: path.into() }),
        });
        paths.collect::<Result<_, _>>().map(Libraries)
    }

    /// For the redirector: those that this process was given.
    pub fn receive() -> Option<Libraries> {
        imports::take_own().map(Libraries)
    }

    /// `process` was created suspended, and `thread` is its first.
    pub fn give_to(&self, process: BorrowedHandle, thread: BorrowedHandle) -> Result<(), Obstacle> {
        imports::add(process, thread, &self.0)
    }

    /// The path of our library with this file name.
    pub fn replacement(&self, file_name: &str) -> Option<&str> {
        let has_name =
            |path: &&str| Path::new(path).file_name().is_some_and(|name| name.eq_ignore_ascii_case(file_name));
        self.0.iter().map(String::as_str).find(has_name)
    }
}

/// Imports have 8-bit names, in a code page that the program chooses, so only ASCII is safe. The file keeps its own name,
/// by which later imports find it.
fn importable(path: &Path) -> Option<String> {
    // Short names are often switched off, except on the system's volume.
    spelt_in_ascii(path).or_else(|| spelt_in_ascii(&copy_to_temporary_folder(path).ok()?))
}

fn spelt_in_ascii(path: &Path) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    let fitting =
        |path: &Path| path.to_str().filter(|text| text.is_ascii() && text.len() <= MAX_NAME).map(String::from);
    fitting(&path).or_else(|| {
        let dir = platform::wide(path.parent()?);
        // SAFETY: the name ends with a NUL, and the buffer has that length.
        let short = platform::read_path(|buffer, length| unsafe { GetShortPathNameW(dir.as_ptr(), buffer, length) })?;
        fitting(&short.join(path.file_name()?))
    })
}

/// The copy is named by the original's place and time, so it is made once and never stale. It replaces older ones.
fn copy_to_temporary_folder(path: &Path) -> io::Result<PathBuf> {
    let (hash, facts) = (BuildHasherDefault::<DefaultHasher>::default(), path.metadata()?);
    let versions = std::env::temp_dir().join(format!("zluda-{:016x}", hash.hash_one(path)));
    let dir = versions.join(format!("{:016x}", hash.hash_one((facts.len(), facts.modified()?))));
    for older in platform::children(&versions).into_iter().filter(|other| *other != dir) {
        // Windows refuses while a program has it loaded, and a later launch tries again.
        let _ = std::fs::remove_dir_all(older);
    }
    let copy = dir.join(path.file_name().ok_or(io::ErrorKind::InvalidFilename)?);
    if !copy.exists() {
        let partial = dir.join(std::process::id().to_string());
        std::fs::create_dir_all(&dir)?;
        std::fs::copy(path, &partial)?;
        // Another launcher may have come first, and its copy is then in use.
        std::fs::rename(&partial, &copy).or_else(|_| std::fs::remove_file(&partial))?;
    }
    Ok(copy)
}
