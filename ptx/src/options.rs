//! What a kernel is compiled for. Everything here changes the code, so all of it belongs in a cache key.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// RDNA has both sizes and CDNA only 64. The back end must be given the same size.
    pub wave: WaveSize,
    /// Adds DWARF line tables: each instruction is at its PTX line, inlined at the line that `.loc` names.
    pub line_info: bool,
    /// For the software GPU's sanitizer: every access stays as it is written, and is aligned to its size or at fault.
    /// One that leaves its `.local` variable is moved far outside the thread's memory.
    pub sanitize: bool,
    /// No block will have more threads than this, so each may take more registers.
    pub max_threads: Option<u32>,
    /// A grid may be launched in parts along x, so the kernel reads [`crate::abi::Hidden::BlockOffset`].
    pub splits_grid: bool,
}

impl Options {
    /// The target's own wave size, with nothing added.
    pub fn new(target: Target) -> Self {
        Self { wave: target.wave(), target, line_info: false, sanitize: false, max_threads: None, splits_grid: false }
    }
}

/// How many lanes a wave has. The program sees warps of 32 either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

/// A GPU that the compiler supports. Parse it from a name such as `gfx1100` or `gfx90a:sramecc+:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    processor: String,
    pub(crate) family: Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Family {
    Rdna2,
    Rdna3,
    Rdna4,
    Cdna2,
    Cdna3,
    #[cfg(feature = "nvptx")]
    Nvidia,
}

impl Family {
    /// Whether the lanes of a warp share one program counter.
    pub fn runs_lanes_in_step(self) -> bool {
        matches!(self, Self::Rdna2 | Self::Rdna3 | Self::Rdna4 | Self::Cdna2 | Self::Cdna3)
    }
}

impl Target {
    /// The name without features: `gfx90a`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The wave size that native code has on this GPU.
    pub fn wave(&self) -> WaveSize {
        match self.family {
            Family::Cdna2 | Family::Cdna3 => WaveSize::Wave64,
            _ => WaveSize::Wave32,
        }
    }
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let processor = name.split(':').next().unwrap_or(name);
        let family = match (processor, processor.strip_suffix(|c: char| c.is_ascii_digit())) {
            (_, Some("gfx103")) => Family::Rdna2,
            (_, Some("gfx110" | "gfx115")) => Family::Rdna3,
            (_, Some("gfx120")) => Family::Rdna4,
            ("gfx90a", _) => Family::Cdna2,
            ("gfx942", _) => Family::Cdna3,
            #[cfg(feature = "nvptx")]
            _ if processor.starts_with("sm_") => Family::Nvidia,
            _ => return Err(UnknownTarget(name.to_owned())),
        };
        Ok(Self { processor: processor.to_owned(), family })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)
    }
}

/// The name of a GPU that the compiler does not support.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownTarget(pub String);

impl fmt::Display for UnknownTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is not supported; the targets are gfx103x, gfx110x, gfx115x, gfx120x, gfx90a and gfx942", self.0)
    }
}

impl std::error::Error for UnknownTarget {}
