//! LLVM through ROCm's comgr, which takes clang's options.

use std::path::Path;

use hip_common::comgr;

use crate::engine::{Engine, Job, Output};
use crate::error::Error;

pub struct Comgr(comgr::Comgr);

impl From<comgr::Error> for Error {
    fn from(error: comgr::Error) -> Self {
        match error {
            comgr::Error::Refused { log } => Error::Refused { log },
            other => Error::Comgr(other),
        }
    }
}

impl Comgr {
    pub fn load(library: &Path) -> Result<Self, Error> {
        Ok(Comgr(comgr::Comgr::load(library)?))
    }

    fn run(&self, job: &Job, llvm: &str, stage: &[&str]) -> Result<Vec<u8>, Error> {
        // Linking ocml and ockl would take five times as long as a small kernel does.
        let mut options = vec!["-O3", "-mcode-object-version=5", "-nogpulib", "-Wno-unused-command-line-argument"];
        options.extend(job.options.iter().flat_map(|option| ["-mllvm", option]));
        options.extend(job.wave64.then_some("-mwavefrontsize64"));
        options.extend(stage);
        Ok(self.0.compile(job.processor, llvm, &options)?)
    }
}

impl Engine for Comgr {
    /// comgr's own version says little of LLVM's, but the linker signs what it makes.
    fn version(&self) -> Result<u32, Error> {
        const SIGNATURE: &[u8] = b"LLD ";
        let empty = "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @empty() { ret void }\n";
        let linked = self.run(&Job { processor: "gfx1100", wave64: false, options: &[] }, empty, &[])?;
        let after = memchr::memmem::find(&linked, SIGNATURE).map(|at| &linked[at + SIGNATURE.len()..]);
        let major = after.and_then(|text| str::from_utf8(text.split(|byte| *byte == b'.').next()?).ok()?.parse().ok());
        major.ok_or_else(|| Error::Refused { log: "comgr's linker does not give its version".into() })
    }

    /// clang takes no list of passes, so this is its `-O3`.
    fn optimise(&self, job: &Job, llvm: &str) -> Result<String, Error> {
        self.0.verify(job.processor, llvm)?;
        Ok(String::from_utf8_lossy(&self.run(job, llvm, &["-S", "-emit-llvm"])?).into_owned())
    }

    fn translate(&self, job: &Job, llvm: &str, output: Output) -> Result<Vec<u8>, Error> {
        let mut stage = vec!["-Xclang", "-disable-llvm-passes"];
        stage.extend(match output {
            Output::CodeObject => None,
            Output::Assembly => Some("-S"),
            Output::Relocatable => Some("-c"),
        });
        self.run(job, llvm, &stage)
    }

    fn link(&self, processor: &str, objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
        Ok(self.0.link(processor, objects.iter().copied())?)
    }
}
