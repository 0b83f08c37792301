//! Errors and warnings, with their place in the source.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What went wrong. Each kind of error names its `CUresult`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// The text does not start with `.version`: `CUDA_ERROR_INVALID_IMAGE` (200).
    NotPtx,
    /// `.version` is newer than this compiler: `CUDA_ERROR_UNSUPPORTED_PTX_VERSION` (222).
    Version,
    /// The PTX is wrong, or past one of the compiler's limits: `CUDA_ERROR_INVALID_PTX` (218).
    Invalid,
    /// A name is undefined, or defined twice, once the units are linked: `CUDA_ERROR_INVALID_SOURCE` (300).
    Link,
    /// The PTX is valid, and this compiler cannot translate it: `CUDA_ERROR_INVALID_PTX` (218).
    Unsupported,
    /// The module has no kernel of that name: `CUDA_ERROR_NOT_FOUND` (500).
    NoSuchKernel,
    /// A bug in this compiler: `CUDA_ERROR_INVALID_PTX` (218).
    Internal,
    /// The kernel is compiled, and may not behave as it does on NVIDIA hardware.
    Warning,
}

/// A place in a unit. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The source line, or the part of a long one that lies around the column.
    pub excerpt: String,
    /// How many characters of the excerpt come before the place.
    pub caret: u32,
}

/// One error or warning. `{}` prints it with the source line; [`Diagnostic::headline`] is its first line alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub kind: Kind,
    pub message: String,
    pub location: Option<Location>,
}

impl Diagnostic {
    /// A diagnostic that has no place in the source.
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None }
    }

    /// `file:line:column: error: message`
    pub fn headline(&self) -> String {
        let severity = if self.kind == Kind::Warning { "warning" } else { "error" };
        match &self.location {
            Some(at) => {
                format!("{}:{}:{}: {severity}: {}", at.file, at.line, at.column, self.message)
            }
            None => format!("{severity}: {}", self.message),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match &self.location {
            Some(at) => write!(f, "\n    {}\n    {}^", at.excerpt, " ".repeat(at.caret as usize)),
            None => Ok(()),
        }
    }
}

/// All the errors that one call found, in source order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// The kind that decides the `CUresult`: of those present, the first in the order of [`Kind`].
    pub fn kind(&self) -> Kind {
        self.diagnostics.iter().map(|diagnostic| diagnostic.kind).min().unwrap_or(Kind::Internal)
    }

    /// One line for a log: the first error, and how many follow it.
    pub fn headline(&self) -> String {
        match self.diagnostics.as_slice() {
            [] => String::new(),
            [only] => only.headline(),
            [first, rest @ ..] => format!("{} (and {} more)", first.headline(), rest.len()),
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic] }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&rendered.join("\n"))
    }
}

impl std::error::Error for Error {}
