//! Errors as the front end finds them.

use parser::SyntaxError;

use crate::Kind;

/// An error at a byte offset, before it is given its line.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub kind: Kind,
    pub at: usize,
    pub message: String,
}

impl Flaw {
    pub fn invalid(at: usize, message: impl Into<String>) -> Self {
        Self { kind: Kind::Invalid, at, message: message.into() }
    }
}

impl From<SyntaxError> for Flaw {
    fn from(error: SyntaxError) -> Self {
        Self::invalid(error.at, error.message)
    }
}
