//! LLVM's own library.

mod api;
mod module;
mod pipeline;

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::path::Path;
use std::rc::Rc;

use api::Api;
use module::{Machine, Module};

use crate::engine::{Engine, Job, Output};
use crate::error::Error;

/// What a job's options follow. They undo where an earlier job started and stopped.
const FIRST_WORDS: [&str; 5] =
    ["zluda", "-amdhsa-code-object-version=5", "-start-before=", "-stop-before=", "-stop-after="];

pub struct Llvm {
    api: Api,
    /// Those that LLVM was last given.
    options: RefCell<Vec<String>>,
    /// That of the last job. It must go before the library does.
    machine: Cell<Option<Rc<Machine>>>,
    _library: ffi::Library,
}

impl Llvm {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::Load { path: path.into(), cause };
        let library = platform::open_library(path).map_err(|error| failed(platform::load_failure(&error)))?;
        // SAFETY: the signatures are those of LLVM's C headers, and the library lives as long as the table.
        let api = unsafe { Api::bind(&library) }.map_err(|function| failed(format!("it lacks {function}")))?;
        // SAFETY: they take nothing, and may be repeated.
        unsafe {
            (api.InitializeAMDGPUTargetInfo)();
            (api.InitializeAMDGPUTarget)();
            (api.InitializeAMDGPUTargetMC)();
            (api.InitializeAMDGPUAsmPrinter)();
            (api.InitializeAMDGPUAsmParser)();
        }
        Ok(Llvm { api, options: RefCell::default(), machine: Cell::new(None), _library: library })
    }

    /// LLVM's options are the process's.
    fn parse(&self, job: &Job, text: &str) -> Result<Module<'_>, Error> {
        if *self.options.borrow() != job.options {
            self.options.replace(job.options.iter().map(ToString::to_string).collect());
            let words = FIRST_WORDS.iter().chain(job.options);
            let words: Vec<_> = words.filter_map(|word| CString::new(*word).ok()).collect();
            let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
            // SAFETY: the pointers are as many C strings as the count says. LLVM copies what it keeps.
            unsafe { (self.api.ParseCommandLineOptions)(pointers.len() as _, pointers.as_ptr(), c"".as_ptr()) };
        }
        let kept = self.machine.take().filter(|machine| machine.suits(job));
        let machine = kept.map_or_else(|| Machine::new(&self.api, job).map(Rc::new), Ok)?;
        self.machine.set(Some(machine.clone()));
        Module::parse(&self.api, machine, text)
    }
}

impl Engine for Llvm {
    fn version(&self) -> Result<u32, Error> {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: the outputs are valid.
        unsafe { (self.api.GetVersion)(&mut major, &mut minor, &mut patch) };
        Ok(major)
    }

    fn optimise(&self, job: &Job, llvm: &str) -> Result<String, Error> {
        self.parse(job, llvm)?.optimise()
    }

    fn translate(&self, job: &Job, llvm: &str, output: Output) -> Result<Vec<u8>, Error> {
        let kind = if output == Output::Assembly { api::ASSEMBLY_FILE } else { api::OBJECT_FILE };
        let bytes = self.parse(job, llvm)?.emit(kind)?;
        if output == Output::CodeObject { self.link(job.processor, &[&bytes]) } else { Ok(bytes) }
    }

    fn link(&self, _: &str, objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
        crate::link::link(objects).map_err(|flaw| Error::Refused { log: format!("error: cannot link: {flaw}\n") })
    }
}
