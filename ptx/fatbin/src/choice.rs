//! Which of a container's entries to translate.

use std::fmt;

use crate::{Architecture, Container, Entry, Kind};

impl<'a> Container<'a> {
    /// The PTX for a device that reports `architecture` (86 for compute capability 8.6).
    ///
    /// That is the newest PTX which the device admits, as the program's host code assumes. Failing that it is the
    /// oldest above, which is what a device would get once it reported enough.
    /// Among equals, the entry without a suffix wins.
    pub fn choose_ptx(&self, architecture: u32) -> Result<&Entry<'a>, NoPtx> {
        let rank = |entry: &&Entry<'a>| {
            let Architecture { number, suffix } = entry.architecture;
            (number > architecture, number.abs_diff(architecture), suffix)
        };
        let ptx = self.entries().iter().filter(|entry| entry.kind == Kind::Ptx);
        ptx.min_by_key(rank).ok_or_else(|| NoPtx {
            found: self.entries().iter().map(|entry| (entry.kind, entry.architecture)).collect(),
        })
    }
}

/// A module that cannot be translated. Its text lists what was found, and tells how to rebuild.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct NoPtx {
    pub found: Vec<(Kind, Architecture)>,
}

impl NoPtx {
    pub fn cause(&self) -> String {
        let mut names: Vec<String> = Vec::new();
        for (kind, architecture) in &self.found {
            let name = format!("{}_{architecture}", if *kind == Kind::LtoIr { "lto" } else { "sm" });
            if !names.contains(&name) {
                names.push(name);
            }
        }
        match names.as_slice() {
            [] => "the module has no PTX, and no other code either".into(),
            _ => format!("the module has no PTX, only NVIDIA's own code for {}", names.join(", ")),
        }
    }

    pub fn remedy(&self) -> String {
        let n = self.found.iter().map(|(_, architecture)| architecture.number).min().unwrap_or(80);
        format!("rebuild it with nvcc's -gencode arch=compute_{n},code=compute_{n}")
    }
}

impl fmt::Display for NoPtx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.cause(), self.remedy())
    }
}

/// For a library that users install and do not build, where to get a build that has PTX.
pub fn build_with_ptx(file_name: &str) -> Option<&'static str> {
    file_name.contains("torch_cuda").then_some(
        "PyPI's PyTorch has none, so install conda-forge's: \
         CONDA_OVERRIDE_CUDA=12.9 micromamba install -c conda-forge 'pytorch=2.10.0=cuda129_mkl*'",
    )
}
