//! Starts a program so that it, and every process that it starts, gets certain libraries.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

mod redirect;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use redirect::Redirect;
#[cfg(unix)]
pub use unix::{exit_like, find_program};
#[cfg(windows)]
pub use windows::{Libraries, Obstacle, exit_like, find_program};

/// A program to start. It keeps the caller's streams, working folder and environment.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// Variables to add.
    pub environment: Vec<(OsString, OsString)>,
    /// Libraries that take the place of any other with the same name, however the program asks for them.
    pub libraries: Vec<PathBuf>,
    /// Folders that are searched before the user's and the system's. Windows searches them after its own, and
    /// they serve only the descendants of a 32-bit process, which nothing can be put into.
    pub library_dirs: Vec<PathBuf>,
    pub redirects: Vec<Redirect>,
    /// The library that carries out the redirects in each process.
    pub redirector: PathBuf,
}

impl Launch {
    /// `command` is the program, then its arguments.
    pub fn new(command: impl IntoIterator<Item = OsString>) -> Launch {
        let mut words = command.into_iter();
        Launch { program: words.next().unwrap_or_default(), arguments: words.collect(), ..Launch::default() }
    }

    /// The value that the program would get.
    pub fn variable(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        let added = self.environment.iter().rfind(|(other, _)| other == name.as_ref());
        added.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    /// Adds a variable, in place of any with its name.
    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.environment.push((name.into(), value.into()));
    }

    /// Has the program get this library, whether or not it asks, in place of any version of another with its name.
    pub fn substitute(&mut self, library: PathBuf) {
        self.library_dirs.extend(library.parent().map(PathBuf::from));
        self.redirect_to(&library);
        let name = library.file_name().unwrap_or_default().display().to_string();
        let any_version = name.split_once(".so.").map(|(stem, _)| format!("{stem}.so.*"));
        self.redirects.extend(any_version.map(|name| Redirect { name, to: library.clone() }));
        self.libraries.push(library);
    }

    /// Has the program get this library if it asks for one of that name, or of the name that linkers use.
    /// Of several versions, the first that is given here gets the linkers' name.
    pub fn redirect_to(&mut self, library: &Path) {
        let name = library.file_name().unwrap_or_default().display().to_string();
        self.redirects.extend(Redirect::names_of(&name).map(|name| Redirect { name, to: library.into() }));
    }

    /// Has the program find no function in the library with this name. Programs take that for a version too old to use,
    /// whereas a file that they see and cannot load is an error. The redirector serves as the empty library.
    pub fn hide(&mut self, name: &str) {
        let hiding = Redirect { name: name.into(), to: self.redirector.clone() };
        self.redirects.retain(|earlier| !hiding.covers(&earlier.name));
        self.redirects.push(hiding);
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot run {}: {cause}", program.display())]
    Start { program: OsString, cause: io::Error },
    #[error("{path} is missing; keep the installed folder whole")]
    Missing { path: PathBuf },
    #[error("the system's loader cannot be given {path}, which holds ':', ';' or '$'; move that folder")]
    Unnameable { path: PathBuf },
    #[cfg(windows)]
    #[error("{path} is not a 64-bit DLL; unpack the archive again")]
    Damaged { path: PathBuf },
    #[cfg(windows)]
    #[error("the system's loader cannot be given {path}; move that folder to a short path of ASCII letters")]
    NotAscii { path: PathBuf },
    #[cfg(windows)]
    #[error("cannot give {} our libraries: {cause}", program.display())]
    Inject { program: OsString, cause: Obstacle },
}

impl Error {
    /// The status with which a shell reports the same failure.
    pub fn exit_code(&self) -> u8 {
        match self {
            Error::Start { cause, .. } if cause.kind() == io::ErrorKind::NotFound => 127,
            _ => 126,
        }
    }
}
