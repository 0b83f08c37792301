//! The names of cache entries.

use serde::{Deserialize, Serialize};

/// A hash of everything that decides a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key(#[serde(with = "serde_bytes")] pub [u8; 32]);

impl Key {
    /// The key of a value, for this build of the compiler. The encoding keeps the value's fields apart.
    pub fn of(value: &impl Serialize) -> Key {
        let mut hasher = blake3::Hasher::new();
        hasher.update(crate::COMPILER_ID.as_bytes());
        rmp_serde::encode::write(&mut hasher, value).expect("plain data encodes, and a hasher takes every write");
        Key(hasher.finalize().into())
    }

    pub fn hex(&self) -> String {
        blake3::Hash::from_bytes(self.0).to_string()
    }
}
