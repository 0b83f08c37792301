//! Which library a program gets when it asks for one, and how that reaches its processes.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Error;

/// A list of paths, two for each redirect: the name, then the target.
const VARIABLE: &str = "_ZLUDA_REDIRECTS";

/// Whoever asks for a library with this file name, in any folder, gets another. Nothing is loaded unless someone asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redirect {
    /// A `*` at its end stands for any text.
    pub name: String,
    pub to: PathBuf,
}

impl Redirect {
    /// Those of the launchers that started this process. The first that covers a name holds.
    pub fn from_environment() -> Vec<Redirect> {
        let entries: Vec<PathBuf> = std::env::split_paths(&std::env::var_os(VARIABLE).unwrap_or_default()).collect();
        let redirect = |[name, to]: &[PathBuf; 2]| Redirect { name: name.display().to_string(), to: to.clone() };
        entries.as_chunks().0.iter().map(redirect).collect()
    }

    /// The variable that gives a child these redirects, and then the ones that this process has.
    pub(crate) fn to_environment(redirects: &[Redirect]) -> Result<(&'static str, OsString), Error> {
        let mut all = redirects.to_vec();
        all.extend(Redirect::from_environment().into_iter().filter(|inherited| !redirects.contains(inherited)));
        let entries: Vec<PathBuf> = all.into_iter().flat_map(|it| [it.name.into(), it.to]).collect();
        let value = std::env::join_paths(&entries).map_err(|_| {
            let culprit = entries.iter().find(|entry| std::env::join_paths([entry]).is_err());
            Error::Unnameable { path: culprit.cloned().unwrap_or_default() }
        })?;
        Ok((VARIABLE, value))
    }

    /// A library's name, then the one that linkers use for it: `libcuda.so.1` and `libcuda.so`.
    pub fn names_of(library: &str) -> impl Iterator<Item = String> {
        [library.into()].into_iter().chain(library.split_once(".so.").map(|(stem, _)| format!("{stem}.so")))
    }

    /// Whether a file is this library. `libcublas.so.12` covers `libcublas.so.12.9.2`, but `libcublas.so` covers
    /// neither, since other major versions have other interfaces.
    pub fn covers(&self, file_name: &str) -> bool {
        let is_minor_version = |rest: &str| rest.starts_with('.') && self.name.contains(".so.");
        match file_name.strip_prefix(&self.name) {
            Some(rest) => rest.is_empty() || is_minor_version(rest),
            None if let Some(start) = self.name.strip_suffix('*') => file_name.starts_with(start),
            None => cfg!(windows) && file_name.eq_ignore_ascii_case(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_soname_covers_its_minor_versions_and_a_star_all() {
        let files = ["liba.so", "liba.so.1", "liba.so.1.2.3", "liba.so.12", "libab.so.1"];
        let covered = |name: &str| files.map(|file| Redirect { name: name.into(), to: PathBuf::new() }.covers(file));
        assert_eq!(covered("liba.so.1"), [false, true, true, false, false]);
        assert_eq!(covered("liba.so.*"), [false, true, true, true, false]);
        assert_eq!(covered("liba.so"), [true, false, false, false, false]);
    }
}
