//! What a check found. These types are also the format of `zluda check --json`, which `docs/guide/check.md` describes.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub verdict: Verdict,
    pub files_read: usize,
    /// Those that `zluda run` would apply.
    pub profiles: Vec<String>,
    /// The files that have to do with CUDA.
    pub files: Vec<FileReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Yes,
    /// There is no error, but there are warnings, or kernels that only a run would show.
    Probably,
    No,
    /// Nothing that was read uses CUDA.
    NoCuda,
}

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    pub path: String,
    pub modules: usize,
    /// Those that have PTX.
    pub kernels: usize,
    /// NVIDIA's libraries that it names and that ours take the place of.
    pub replaced: BTreeSet<&'static str>,
    /// It names NVRTC or NVVM, so it can have kernels that no file shows.
    pub compiles_at_run_time: bool,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    /// The kernels, functions or libraries, as the file spells them.
    pub names: Vec<String>,
    /// Where in the PTX the first of them fails, as `module:line`.
    pub place: Option<String>,
    pub remedy: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    NoPtx,
    RefusedKernel,
    /// A module that cannot be loaded at all.
    BadModule,
    AbsentFunction,
    /// One of NVIDIA's, of which we have none.
    AbsentLibrary,
    /// One that is not on this machine.
    MissingLibrary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// It fails if it is used, and programs often do not use it.
    Warning,
    Error,
}

impl Report {
    pub(crate) fn new(mut files: Vec<FileReport>, profiles: Vec<String>) -> Report {
        let files_read = files.len();
        files.retain(|it| {
            it.modules > 0 || it.compiles_at_run_time || !it.replaced.is_empty() || !it.findings.is_empty()
        });
        for finding in files.iter_mut().flat_map(|file| &mut file.findings) {
            finding.names.sort();
            finding.names.dedup();
        }
        let verdict = match files.iter().flat_map(|file| &file.findings).map(|finding| finding.severity).max() {
            Some(Severity::Error) => Verdict::No,
            Some(Severity::Warning) => Verdict::Probably,
            None if files.iter().any(|file| file.compiles_at_run_time) => Verdict::Probably,
            None if files.is_empty() && profiles.is_empty() => Verdict::NoCuda,
            None => Verdict::Yes,
        };
        Report { verdict, files_read, profiles, files }
    }
}

impl FileReport {
    pub(crate) fn new(path: &Path) -> FileReport {
        FileReport { path: path.display().to_string(), ..FileReport::default() }
    }

    /// Findings that say the same share one list of names.
    pub(crate) fn add(&mut self, new: Finding) {
        match self.findings.iter_mut().find(|old| (old.severity, &old.message) == (new.severity, &new.message)) {
            Some(old) => old.names.extend(new.names),
            None => self.findings.push(new),
        }
    }
}

impl Finding {
    pub(crate) fn new(
        kind: Kind,
        severity: Severity,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Finding {
        Finding { kind, severity, message: message.into(), names: Vec::new(), place: None, remedy: remedy.into() }
    }

    pub(crate) fn about(self, names: impl IntoIterator<Item = impl Into<String>>) -> Finding {
        Finding { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// The names as C++ spells them.
    pub fn plain_names(&self) -> impl Iterator<Item = String> {
        let demangle = |name: &String| cpp_demangle::Symbol::new(name.as_bytes()).ok()?.demangle().ok();
        self.names
            .iter()
            .map(move |name| name.starts_with("_Z").then(|| demangle(name)).flatten().unwrap_or(name.clone()))
    }
}

impl Severity {
    pub(crate) fn error_if(is_certain: bool) -> Severity {
        if is_certain { Severity::Error } else { Severity::Warning }
    }
}
