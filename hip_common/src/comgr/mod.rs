//! comgr, the LLVM that comes with ROCm, as a compiler from LLVM IR text to code objects.
//!
//! comgr takes a global lock, swaps the process's signal handlers, and aborts or hangs on some input.
//! Call it in a worker process only.

mod api;
mod objects;

use std::ffi::CString;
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

pub struct Comgr {
    api: Api,
}

impl Comgr {
    pub fn load(path: &Path) -> Result<Self, Error> {
        Ok(Comgr { api: Api::load(path)? })
    }

    /// The compiler crashes or hangs on invalid IR. The linker is the one action that verifies and reports.
    pub fn verify(&self, processor: &str, llvm: &str) -> Result<(), Error> {
        let info = ActionInfo::new(&self.api, &isa_name(processor)?, &[])?;
        let input = DataSet::holding(&self.api, DataKind::Bitcode, c"kernel.bc", llvm.as_bytes())?;
        info.run(Action::LinkBitcode, &input).map(drop)
    }

    /// Runs clang on IR for a GPU such as `gfx1100`. The result is a code object unless the options ask for less.
    pub fn compile(&self, processor: &str, llvm: &str, options: &[&str]) -> Result<Vec<u8>, Error> {
        let options = options.iter().map(|option| c_string(option.to_string())).collect::<Result<Vec<_>, _>>()?;
        let options: Vec<_> = options.iter().map(CString::as_c_str).collect();
        let info = ActionInfo::new(&self.api, &isa_name(processor)?, &options)?;
        let input = DataSet::holding(&self.api, DataKind::Source, c"kernel.ll", llvm.as_bytes())?;
        info.run(Action::CompileToExecutable, &input)?.first(DataKind::Executable)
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
}

fn isa_name(processor: &str) -> Result<CString, Error> {
    c_string(format!("amdgcn-amd-amdhsa--{processor}"))
}

fn c_string(text: String) -> Result<CString, Error> {
    CString::new(text).map_err(|error| Error::Refused { log: error.to_string() })
}
