//! comgr, the LLVM that comes with ROCm, as a compiler from LLVM IR text to code objects.
//!
//! comgr takes a global lock, swaps the process's signal handlers, and aborts or hangs on some input.
//! Call it in a worker process only.

mod api;
mod objects;

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};

use api::{Action, Api, DataKind};
use objects::{ActionInfo, DataSet};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load comgr from {path}: {cause}")]
    Load { path: PathBuf, cause: String },
    #[error("{path} is comgr {major}.{minor}, and 2.8 (ROCm 6.2) to 3.x are supported")]
    Version { path: PathBuf, major: usize, minor: usize },
    #[error("this comgr has no {function}")]
    Missing { function: &'static str },
    #[error("{function} failed with status {status}")]
    Call { function: &'static str, status: u32 },
    /// The input was refused, and `log` says why.
    #[error("{log}")]
    Refused { log: String },
}

/// What to compile, and for which GPU.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    pub llvm: &'a str,
    /// For example `gfx1100`.
    pub processor: &'a str,
    pub wave64: bool,
}

pub struct Comgr {
    api: Api,
}

impl Comgr {
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Comgr { api: Api::load(path)? })
    }

    /// Compiles and links a code object.
    pub fn compile(&self, job: &Job) -> Result<Vec<u8>, Error> {
        self.run_compiler(job, &[])
    }

    /// The assembly that [`Comgr::compile`] would assemble.
    pub fn assembly(&self, job: &Job) -> Result<Vec<u8>, Error> {
        self.run_compiler(job, &[c"-S"])
    }

    /// Compiles an object file for [`Comgr::link`].
    pub fn relocatable(&self, job: &Job) -> Result<Vec<u8>, Error> {
        self.run_compiler(job, &[c"-c"])
    }

    /// Links object files into one code object.
    pub fn link<'a>(&self, processor: &str, objects: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<u8>, Error> {
        let input = DataSet::empty(&self.api)?;
        for (index, object) in objects.into_iter().enumerate() {
            input.add(DataKind::Relocatable, &c_string(format!("{index}.o"))?, object)?;
        }
        let info = ActionInfo::new(&self.api, &isa_name(processor)?, &[])?;
        info.run(Action::LinkToExecutable, &input)?.first(DataKind::Executable)
    }

    fn run_compiler(&self, job: &Job, extra_options: &[&CStr]) -> Result<Vec<u8>, Error> {
        let isa = isa_name(job.processor)?;

        // The compiler crashes or hangs on invalid IR. The linker is the one action that verifies and reports.
        let info = ActionInfo::new(&self.api, &isa, &[])?;
        let input = DataSet::holding(&self.api, DataKind::Bitcode, c"kernel.bc", job.llvm.as_bytes())?;
        info.run(Action::LinkBitcode, &input)?;

        let mut options = vec![
            c"-O3",
            c"-mcode-object-version=5",
            // Linking ocml and ockl would take five times as long as a small kernel does.
            c"-nogpulib",
            // LLVM may move a local array into shared memory although its generic address is cast back to a local one.
            c"-mllvm",
            c"-disable-promote-alloca-to-lds",
            c"-Wno-unused-command-line-argument",
        ];
        options.extend(job.wave64.then_some(c"-mwavefrontsize64"));
        options.extend(extra_options);
        let info = ActionInfo::new(&self.api, &isa, &options)?;
        let input = DataSet::holding(&self.api, DataKind::Source, c"kernel.ll", job.llvm.as_bytes())?;
        info.run(Action::CompileToExecutable, &input)?.first(DataKind::Executable)
    }
}

fn isa_name(processor: &str) -> Result<CString, Error> {
    c_string(format!("amdgcn-amd-amdhsa--{processor}"))
}

fn c_string(text: String) -> Result<CString, Error> {
    CString::new(text).map_err(|error| Error::Refused { log: error.to_string() })
}
