//! The same files and modules for other uses: compiling them before they are run, and launching.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use config::paths::Installation;
use config::settings;
use sources::{FileError, Source};

use crate::binary::Binary;
use crate::files::{self, Role};
use crate::ours::Ours;
use crate::{Error, binary, embedded, nvidia};

/// The files that [`crate::check`] would read, but for NVIDIA's libraries that only happen to be there.
pub fn files_to_run(paths: &[PathBuf], installation: &Installation) -> Result<Vec<PathBuf>, Error> {
    let programs: Vec<_> = paths.iter().map(|path| files::program_at(path)).collect();
    let mut subjects = files::gather(paths.iter().zip(&programs), &Ours::read(installation)?)?;
    subjects.retain(|subject| subject.role != Role::Spare || !nvidia::has_kernels(&files::file_name(&subject.path)));
    Ok(subjects.into_iter().map(|subject| subject.path).collect())
}

/// Hands over the PTX of each of a file's modules, as the driver would get it, or why it cannot be unpacked.
pub fn each_module(path: &Path, mut visit: impl FnMut(Result<Vec<Source>, fatbin::Error>)) -> Result<(), Error> {
    let (bytes, name) = (binary::read(path)?, path.display().to_string());
    // The PTX of a fatbin that is not compressed is also a string.
    let (hasher, mut seen) = (RandomState::new(), HashSet::new());
    for module in sources::modules_in_file(&name, &bytes, settings::CC.get().architecture()) {
        match module {
            Ok(sources) => {
                seen.extend(sources.iter().map(|source| hasher.hash_one(source.text.trim())));
                visit(Ok(sources));
            }
            Err(FileError::Damaged(error)) => visit(Err(error)),
            Err(_) => {}
        }
    }
    for source in embedded::sources(&name, &bytes) {
        if seen.insert(hasher.hash_one(source.text.trim())) && ptx::index(&[source.as_unit()]).is_ok() {
            visit(Ok(vec![source]));
        }
    }
    Ok(())
}

/// The libraries that a program names for the loader to bring in.
pub fn linked_libraries(program: &Path) -> Result<Vec<String>, Error> {
    let bytes = binary::map(program)?;
    Ok(Binary::parse(&bytes).unwrap_or_default().libraries.into_iter().map(String::from).collect())
}
