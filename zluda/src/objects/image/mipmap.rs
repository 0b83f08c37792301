//! Mipmapped arrays: an array for each level.

use ffi::{Object, Owner, Table};

use super::array::{ARRAYS, Array};
use crate::prelude::*;

pub struct Mipmap {
    pub handle: CUmipmappedArray,
    pub levels: Levels,
}

/// At least one. Their handles end with this.
pub struct Levels(pub Vec<Arc<Array>>);

pub static MIPMAPS: Table<Mipmap> = Table::new();

impl Object for Mipmap {
    type Handle = CUmipmappedArray;
    type Error = Error;

    fn owner(&self) -> Option<&Owner> {
        Some(&self.base().context.owner)
    }
}

impl Mipmap {
    /// The largest level.
    pub fn base(&self) -> &Array {
        &self.levels.0[0]
    }
}

impl Drop for Levels {
    fn drop(&mut self) {
        self.0.iter().for_each(|level| ARRAYS.discard(level.handle));
    }
}
