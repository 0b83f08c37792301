//! A text with its name.

use serde::{Deserialize, Serialize};

/// One unit of PTX.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Stands for the file in messages and line tables.
    pub name: String,
    pub text: String,
}

impl Source {
    /// Bytes that are not UTF-8, which only comments can hold, are replaced.
    pub fn new(name: impl Into<String>, text: Vec<u8>) -> Self {
        let text =
            String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Source { name: name.into(), text }
    }

    pub fn as_unit(&self) -> ptx::Unit<'_> {
        ptx::Unit { name: &self.name, text: &self.text }
    }
}
