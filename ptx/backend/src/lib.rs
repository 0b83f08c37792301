//! From the compiler's LLVM IR to code objects, with the LLVM that set-up fetches or with ROCm's comgr.
//!
//! A kernel is optimised, rewritten so that the code generator's known faults cannot touch it, and only then translated.
//! LLVM aborts or hangs on some input, and has global options, so all this belongs in a worker process.

mod comgr;
mod divisions;
mod engine;
mod error;
mod faults;
mod link;
mod llvm;
mod location;
mod loops;
mod pacing;
mod phis;
mod rewrites;
mod stages;

use std::cell::OnceCell;

use engine::{Engine, Job};

pub use engine::Output;
pub use error::Error;
pub use location::Location;

pub struct Backend {
    engine: Box<dyn Engine>,
    version: OnceCell<u32>,
    guards_scalar_reads: OnceCell<bool>,
}

impl Backend {
    pub fn load(location: &Location) -> Result<Self, Error> {
        let engine: Box<dyn Engine> = match location {
            Location::Llvm(library) => Box::new(llvm::Llvm::load(library)?),
            Location::Comgr(library) => Box::new(comgr::Comgr::load(library)?),
        };
        Ok(Backend { engine, version: OnceCell::new(), guards_scalar_reads: OnceCell::new() })
    }

    /// LLVM's major version. It is an error if that is too old to be trusted.
    pub fn version(&self) -> Result<u32, Error> {
        let version = remembered(&self.version, || self.engine.version())?;
        if version < faults::OLDEST { Err(Error::TooOld { version, oldest: faults::OLDEST }) } else { Ok(version) }
    }

    /// Whether this LLVM can be trusted with a GPU.
    pub fn check(&self, target: &ptx::Target) -> Result<(), Error> {
        let version = self.version()?;
        let probe = || faults::guards_scalar_reads(&*self.engine, target.processor());
        if faults::has_scalar_read_hazard(target.processor()) && !remembered(&self.guards_scalar_reads, probe)? {
            return Err(Error::UnsafeFor { version, processor: target.processor().into() });
        }
        Ok(())
    }

    /// Translates what [`ptx::compile`] gave for these options.
    pub fn compile(&self, llvm: &str, options: &ptx::Options, output: Output) -> Result<Vec<u8>, Error> {
        let (processor, wave64) = (options.target.processor(), options.wave_size() == ptx::WaveSize::Wave64);
        if !options.target.is_amd() {
            return self.engine.translate(&Job { processor, wave64, options: &[] }, llvm, output);
        }
        self.check(&options.target)?;
        let remedies = faults::Remedies::for_version(self.version()?);
        let job = Job { processor, wave64, options: &[&remedies.options[..], &pacing::OPTIONS].concat() };
        let optimised = self.engine.optimise(&job, &remedies.add_features(llvm))?;
        let llvm = remedies.rewrite(&pacing::divide_long_blocks(&optimised));
        if remedies.needs_stages {
            stages::translate(&*self.engine, &job, &llvm, output)
        } else {
            self.engine.translate(&job, &llvm, output)
        }
    }

    /// Links object files into one code object.
    pub fn link(&self, target: &ptx::Target, objects: &[&[u8]]) -> Result<Vec<u8>, Error> {
        self.engine.link(target.processor(), objects)
    }
}

fn remembered<T: Copy>(cell: &OnceCell<T>, find: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    let found = cell.get().copied().map_or_else(find, Ok)?;
    Ok(*cell.get_or_init(|| found))
}
