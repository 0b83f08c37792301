//! The data folder: one subfolder for each installed thing, valid only once it holds a receipt.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use config::paths::RECEIPT;

use crate::Error;

pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The user's data folder.
    pub fn from_settings() -> Result<Store, Error> {
        let root = config::paths::data_dir().ok_or(Error::NoHome)?;
        Ok(Store { root: std::path::absolute(&root).map_err(Error::at(&root))? })
    }

    /// The folder `name`, if exactly `packages` were installed there.
    pub fn find(&self, name: &str, packages: &[&str]) -> Option<PathBuf> {
        let dir = self.root.join(name);
        let receipt = fs::read_to_string(dir.join(RECEIPT)).ok()?;
        (BTreeSet::from_iter(receipt.lines()) == packages.iter().copied().collect()).then_some(dir)
    }

    /// Gives the folder `name`, first having `install` fill it unless that was done for the same `packages`.
    /// An install that was interrupted starts over, and processes that race take turns.
    pub fn ensure(
        &self,
        name: &str,
        packages: &[&str],
        install: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        if let Some(dir) = self.find(name, packages) {
            return Ok(dir);
        }
        fs::create_dir_all(&self.root).map_err(Error::at(&self.root))?;
        let lock_path = self.root.join(format!(".{name}.lock"));
        let lock = File::create(&lock_path).map_err(Error::at(&lock_path))?;
        lock.lock().map_err(Error::at(&lock_path))?;
        if let Some(dir) = self.find(name, packages) {
            return Ok(dir);
        }

        // Conda packages have their prefix written into them, so they cannot be built elsewhere and moved.
        let dir = self.root.join(name);
        eprintln!("Fetching {name} into {}", dir.display());
        if dir.exists() {
            fs::remove_dir_all(&dir).map_err(Error::at(&dir))?;
        }
        fs::create_dir(&dir).map_err(Error::at(&dir))?;
        install(&dir)?;
        fs::write(dir.join(RECEIPT), packages.join("\n")).map_err(Error::at(&dir))?;
        Ok(dir)
    }
}
