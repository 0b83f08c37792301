//! From the paths that the user gave to the files to read: those in folders, and the libraries of each.

use std::collections::{HashSet, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};

use fatbin::Format;
use profile::Program;

use crate::binary::{self, Binary};
use crate::loader::{self, Loader};
use crate::ours::Ours;
use crate::{Error, nvidia};

/// How surely the program uses a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// One of NVIDIA's libraries in a folder, a plug-in that a program names or that has a twin for HIP, or a module that lies among Python's
    /// packages.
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

/// A file in the working folder goes before a program on `PATH`.
pub fn program_at(path: &Path) -> Program {
    if path.is_dir() {
        return Program::in_folder(path);
    }
    let as_file = Path::new(".").join(path);
    let program = Program::find(if path.exists() { &as_file } else { path }.as_os_str(), &[]);
    // A script without `#!` is taken as started by `python3`, or where there is none by `python`.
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
            let path = platform::real_path(path).map_err(|cause| Error::Unreadable { path: path.clone(), cause })?;
            if !path.is_file() {
                return Err(Error::NotCode { path });
            }
            starts.push(Pending { path, role: Role::Needed, inherited: Vec::new() });
        }
    }
    starts.sort_by_key(|start| std::cmp::Reverse(start.role));

    let (loader, mut seen, mut subjects) = (Loader::new(), HashSet::new(), Vec::new());
    let mut starts = VecDeque::from(starts);
    while let Some(start) = starts.pop_front() {
        let mut queue = VecDeque::from([start]);
        while let Some(next) = queue.pop_front() {
            let real = platform::real_path(&next.path).unwrap_or(next.path.clone());
            let name = file_name(&real);
            if ours.replacing(&name).is_none() && !nvidia::is_runtime_or_compiler(&name) && seen.insert(real.clone()) {
                let missing = follow_links(&next, &loader, ours, &mut queue, &mut starts)?;
                subjects.push(Subject { path: real, role: next.role, missing });
            }
        }
    }
    Ok(subjects)
}

/// Queues a file's libraries, and for `later` a program's plug-ins. It gives the names of those that are nowhere.
fn follow_links(
    file: &Pending,
    loader: &Loader,
    ours: &Ours,
    queue: &mut VecDeque<Pending>,
    later: &mut VecDeque<Pending>,
) -> Result<Vec<String>, Error> {
    let bytes = binary::map(&file.path)?;
    let Some(binary) = Binary::parse(&bytes) else { return Ok(Vec::new()) };
    let inherited = loader::dirs_handed_down(&file.path, &binary, &file.inherited);
    let mut missing = Vec::new();
    let is_sought = |name: &&&str| ours.replacing(name).is_none() && nvidia::absent(name).is_none();
    for &name in binary.libraries.iter().filter(is_sought) {
        match loader.find(name, &file.path, &binary, &inherited) {
            Some(path) => {
                let is_spare = file.role != Role::Needed && (nvidia::has_kernels(name) || ours.akin_to(name).is_some());
                let role = if is_spare { Role::Spare } else { file.role };
                queue.push_back(Pending { path, role, inherited: inherited.clone() });
            }
            None => missing.push(name.to_owned()),
        }
    }
    if binary.is_executable && file.role == Role::Needed {
        let plug_ins = loader::named_beside(&file.path, &binary, &bytes).into_iter();
        let plug_ins = plug_ins.filter(|path| ours.akin_to(&file_name(path)).is_none());
        later.extend(plug_ins.map(|path| Pending { path, role: Role::Spare, inherited: inherited.clone() }));
    }
    Ok(missing)
}

/// What cannot be read inside a folder is warned of, and passed over.
fn in_folder(folder: &Path, ours: &Ours) -> Result<Vec<Pending>, Error> {
    folder.read_dir().map_err(|cause| Error::Unreadable { path: folder.into(), cause })?;
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    let paths = entries.filter_map(|entry| entry.inspect_err(|error| log::warn!("skipping: {error}")).ok());
    let pending = |path: PathBuf| Some(Pending { role: role_in_folder(&path, ours)?, path, inherited: Vec::new() });
    Ok(paths.map(walkdir::DirEntry::into_path).filter_map(pending).collect())
}

/// `None` for a file that nothing loads, such as an object file or an archive.
fn role_in_folder(path: &Path, ours: &Ours) -> Option<Role> {
    let (name, extension) = (file_name(path), path.extension().unwrap_or_default().to_ascii_lowercase());
    let is_one_of = |extensions: &[&str]| extensions.iter().any(|one| extension == *one);
    if !path.is_file() || is_one_of(&["o", "py", "pyc", "h"]) || ours.akin_to(&name).is_some() {
        return None;
    }
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(4).read_to_end(&mut start));
    read.inspect_err(|error| log::warn!("skipping {}: {error}", path.display())).ok()?;
    let packs =
        |kind: &str| is_one_of(&["zst", "gz"]) && path.with_extension("").extension().is_some_and(|it| it == kind);
    let is_spare = if is_one_of(&["ptx", "cubin", "fatbin"]) || packs("ptx") || packs("fatbin") {
        path.iter().any(|part| part == "site-packages" || part == "dist-packages")
    } else if packs("cubin") {
        // Blender has these for NVIDIA's own GPUs, and PTX for any other.
        true
    } else if Format::of(&start) == Format::Elf || is_one_of(&["exe", "dll", "pyd"]) {
        // A program with a plug-in for HIP beside this one needs none for CUDA, as with Open Image Denoise.
        nvidia::has_kernels(&name)
            || name.contains("cuda") && path.with_file_name(name.replace("cuda", "hip")).is_file()
    } else {
        return None;
    };
    Some(if is_spare { Role::Spare } else { Role::Present })
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
