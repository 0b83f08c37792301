//! The versions that the libraries report.

use crate::error::{Kind, Result};

enumerations! {
    libraryPropertyType { MAJOR_VERSION = 0, MINOR_VERSION = 1, PATCH_LEVEL = 2 }
}

/// Major, minor and patch.
#[derive(Clone, Copy)]
pub struct Version(pub i32, pub i32, pub i32);

impl Version {
    /// One build serves two of CUDA's generations under two names. Gives the version whose major number is in ours.
    pub fn by_own_name(newer: Self, older: Self) -> Self {
        let file = platform::own_file().unwrap_or_default();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.split(['.', '_']).any(|part| part == older.0.to_string()) { older } else { newer }
    }

    /// The form in which the patch has two digits, and a major version is worth `major_weight`.
    pub fn number(self, major_weight: i32) -> i32 {
        self.0 * major_weight + self.1 * 100 + self.2
    }

    pub fn property(self, property: libraryPropertyType) -> Result<i32> {
        match property {
            MAJOR_VERSION => Ok(self.0),
            MINOR_VERSION => Ok(self.1),
            PATCH_LEVEL => Ok(self.2),
            _ => Err(Kind::InvalidValue.into()),
        }
    }
}
