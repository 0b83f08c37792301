//! Applies edits to the libraries that were fetched.

use std::fs;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use objects::loosen::{self, Edits};

use crate::Error;

/// Edits the libraries directly in `dir`, so that they load beside an older glibc and libstdc++.
pub fn loosen_libraries(dir: &Path) -> Result<(), Error> {
    edit_libraries(dir, loosen::to_baseline)
}

/// Makes the edits that `plan` gives for each library directly in `dir`. Some are gigabytes, so they are made in place.
pub(crate) fn edit_libraries(dir: &Path, plan: impl Fn(&[u8]) -> Result<Edits, String>) -> Result<(), Error> {
    for entry in fs::read_dir(dir).map_err(Error::at(dir))? {
        let path = entry.map_err(Error::at(dir))?.path();
        if path.is_symlink() || !path.is_file() || !path.to_string_lossy().contains(".so") {
            continue;
        }
        let bytes = fs::read(&path).map_err(Error::at(&path))?;
        if !bytes.starts_with(b"\x7fELF") {
            continue;
        }
        for (offset, new) in plan(&bytes).map_err(|cause| Error::Library { path: path.clone(), cause })? {
            let mut file = fs::File::options().write(true).open(&path).map_err(Error::at(&path))?;
            file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.write_all(&new)).map_err(Error::at(&path))?;
        }
    }
    Ok(())
}
