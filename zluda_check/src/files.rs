//! From the paths that the user gave to the files to read: those in folders, and the libraries of each.

use std::collections::{HashSet, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};

use fatbin::Format;
use zluda_profile::Program;

use crate::binary::{self, Binary};
use crate::loader::{self, Loader};
use crate::ours::Ours;
use crate::{Error, nvidia};

/// How surely the program uses a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// One of NVIDIA's libraries in a folder, or a module that lies among Python's packages.
    Spare,
    /// Anything else in a folder.
    Present,
    /// The user named it, or the loader brings it in with such a file.
    Needed,
}

pub struct Subject {
    pub path: PathBuf,
    pub role: Role,
    /// The libraries that it is linked to and that the loader would not find.
    pub missing: Vec<String>,
}

struct Pending {
    path: PathBuf,
    role: Role,
    /// The search path of the file that loads it.
    inherited: Vec<PathBuf>,
}

pub fn program_at(path: &Path) -> Program {
    if path.is_dir() {
        return Program::in_folder(path);
    }
    let as_file = Path::new(".").join(path);
    let program = Program::find(if path.exists() { &as_file } else { path }.as_os_str(), &[]);
    let is_bare_script =
        program.file.is_some() && program.python.is_none() && path.extension().is_some_and(|it| it == "py");
    if is_bare_script { Program::find("python3".as_ref(), &["python".into()]) } else { program }
}

/// Each file comes once, in the surest role that it has.
pub fn gather<'a>(given: impl Iterator<Item = (&'a PathBuf, &'a Program)>, ours: &Ours) -> Result<Vec<Subject>, Error> {
    let mut starts = Vec::new();
    for (path, program) in given {
        if path.is_dir() {
            starts.extend(in_folder(path, ours)?);
        } else if program.python.is_some() {
            for folder in program.package_dirs.iter().filter(|folder| folder.is_dir()) {
                starts.extend(in_folder(folder, ours)?);
            }
        } else {
            let path = program.file.as_ref().unwrap_or(path);
            // `$ORIGIN` is the folder of the program itself, not of a link to it.
            let path = path.canonicalize().map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
            if !path.is_file() {
                return Err(Error::NotCode { path });
            }
            starts.push(Pending { path, role: Role::Needed, inherited: Vec::new() });
        }
    }
    starts.sort_by_key(|start| std::cmp::Reverse(start.role));

    let (loader, mut seen, mut subjects) = (Loader::new(), HashSet::new(), Vec::new());
    for start in starts {
        let mut queue = VecDeque::from([start]);
        while let Some(next) = queue.pop_front() {
            let real = next.path.canonicalize().unwrap_or(next.path.clone());
            let name = file_name(&real);
            if ours.replacing(&name).is_none() && !nvidia::is_runtime_or_compiler(&name) && seen.insert(real.clone()) {
                let missing = follow_links(&next, &loader, ours, &mut queue)?;
                subjects.push(Subject { path: real, role: next.role, missing });
            }
        }
    }
    Ok(subjects)
}

/// Queues a file's libraries, and gives the names of those that are nowhere.
fn follow_links(
    file: &Pending,
    loader: &Loader,
    ours: &Ours,
    queue: &mut VecDeque<Pending>,
) -> Result<Vec<String>, Error> {
    let bytes = binary::map(&file.path)?;
    let Some(binary) = Binary::parse(&bytes) else { return Ok(Vec::new()) };
    let inherited = loader::dirs_handed_down(&file.path, &binary, &file.inherited);
    let mut missing = Vec::new();
    for &name in binary.libraries.iter().filter(|name| ours.replacing(name).is_none() && nvidia::absent(name).is_none())
    {
        match loader.find(name, &file.path, &binary, &inherited) {
            Some(path) => {
                let is_spare = file.role != Role::Needed && (nvidia::has_kernels(name) || ours.akin_to(name).is_some());
                queue.push_back(Pending {
                    path,
                    role: if is_spare { Role::Spare } else { file.role },
                    inherited: inherited.clone(),
                });
            }
            None => missing.push(name.to_owned()),
        }
    }
    Ok(missing)
}

/// Object files and archives are left out: nothing loads them.
fn in_folder(folder: &Path, ours: &Ours) -> Result<Vec<Pending>, Error> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let unreadable = |error: walkdir::Error| Error::Unreadable {
            path: error.path().unwrap_or(folder).into(),
            cause: error.into(),
        };
        let path = entry.map_err(unreadable)?.into_path();
        let name = file_name(&path);
        let has_extension =
            |wanted: &[&str]| path.extension().is_some_and(|it| wanted.iter().any(|one| it.eq_ignore_ascii_case(one)));
        let role = if !path.is_file() || has_extension(&["o", "py", "pyc", "h"]) || ours.akin_to(&name).is_some() {
            continue;
        } else if has_extension(&["ptx", "cubin", "fatbin"]) {
            let is_package_data = path.iter().any(|part| part == "site-packages" || part == "dist-packages");
            if is_package_data { Role::Spare } else { Role::Present }
        } else if !is_binary(&path)? {
            continue;
        } else if nvidia::has_kernels(&name) {
            Role::Spare
        } else {
            Role::Present
        };
        found.push(Pending { path, role, inherited: Vec::new() });
    }
    Ok(found)
}

fn is_binary(path: &Path) -> Result<bool, Error> {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    read.map_err(|cause| Error::Unreadable { path: path.into(), cause })?;
    let is_named_for_windows =
        path.extension().is_some_and(|it| ["exe", "dll", "pyd"].iter().any(|one| it.eq_ignore_ascii_case(one)));
    Ok(Format::of(&start) == Format::Elf || is_named_for_windows)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
