//! Tells whether a program can run on our driver, from its files alone.
//!
//! `files` lists what to read. For each file, `code` judges its kernels and `imports` the libraries and functions that
//! it needs. How much a finding weighs depends on how surely the program uses the file: its [`files::Role`].

mod binary;
mod code;
mod embedded;
mod files;
mod imports;
mod inventory;
mod loader;
mod ours;
mod report;
mod static_runtime;

use std::io;
use std::path::{Path, PathBuf};

use config::nvidia;
use config::paths::Installation;
use profile::Profiles;

use crate::binary::Binary;
use crate::files::Subject;
pub use crate::inventory::{each_module, files_to_run, linked_libraries};
use crate::ours::Ours;
pub use crate::report::{FileReport, Finding, Kind, Report, Severity, Verdict};

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is no program, library, fatbin, PTX or Python script; name the program that it starts", path.display())]
    NotCode { path: PathBuf },
    #[error(transparent)]
    Profiles(#[from] profile::Error),
}

/// How far a check has come.
pub struct Progress<'a> {
    pub file: &'a Path,
    pub files_done: usize,
    pub files: usize,
    /// Of this file.
    pub kernels_done: usize,
}

/// Each path is a file, a folder, or the name of a program on `PATH`. Python and its scripts stand for their packages.
pub fn check(paths: &[PathBuf], installation: &Installation, progress: impl Fn(Progress)) -> Result<Report, Error> {
    let (ours, profiles) = (Ours::read(installation)?, Profiles::load()?);
    let programs: Vec<_> = paths.iter().map(|path| files::program_at(path)).collect();
    let subjects = files::gather(paths.iter().zip(&programs), &ours)?;

    let mut reports = Vec::new();
    for (files_done, subject) in subjects.iter().enumerate() {
        let show =
            |kernels_done| progress(Progress { file: &subject.path, files_done, files: subjects.len(), kernels_done });
        show(0);
        reports.push(check_file(subject, &ours, show)?);
    }
    let applying = profiles
        .iter()
        .filter(|(_, profile)| profile.has_effect() && programs.iter().any(|program| profile.matches(program)));
    Ok(Report::new(reports, applying.map(|(name, _)| name.into()).collect()))
}

fn check_file(subject: &Subject, ours: &Ours, progress: impl Fn(usize)) -> Result<FileReport, Error> {
    let bytes = binary::read(&subject.path)?;
    let mut report = FileReport::new(&subject.path);
    if let Some(mut binary) = Binary::parse(&bytes) {
        binary.imports.extend(static_runtime::called_functions(&bytes));
        imports::judge(subject, &binary, &bytes, ours, &mut report);
    }
    code::judge(subject, &bytes, &mut report, progress)?;
    Ok(report)
}
