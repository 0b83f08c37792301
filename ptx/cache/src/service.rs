//! The service: each step is looked up on disk, and done only if it is not there.

mod ahead;
mod parts;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use backend::Location;
use config::{Device, paths, settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::delay::Delays;
use crate::demand::{Claim, Claims, Demand};
use crate::key::Key;
use crate::module::{are_small, key_of, names, units};
use crate::pool::{Failure, Pool};
use crate::protocol::{Output, Product, Refusal, Request};
use crate::{DiskCache, Module, Resources, Source, channel};
pub use ahead::Reason;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// This module or kernel cannot be compiled. A crash or hang of the compiler is of the kind `Internal`.
    #[error("{0}")]
    Ptx(#[from] ptx::Error),
    /// Nothing can be compiled. The text gives the cause and the remedy.
    #[error("{0}")]
    Unavailable(String),
}

/// A compiled kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    /// Its one kernel has the PTX kernel's name.
    #[serde(with = "serde_bytes")]
    pub code_object: Vec<u8>,
    pub abi: ptx::abi::KernelAbi,
    pub resources: Resources,
}

#[non_exhaustive]
pub struct Config {
    /// The `zluda` command, or on Windows the driver's DLL.
    pub worker: PathBuf,
    pub backend: Location,
    pub cache: Option<DiskCache>,
    /// The longest that one kernel may take.
    pub timeout: Duration,
    /// Whether a compile that takes long is logged, as it should be while a program waits.
    pub announces_delays: bool,
}

impl Config {
    /// The command that is installed with the caller, the LLVM for `device`, and the user's settings.
    pub fn from_settings(device: Device) -> Result<Self, Error> {
        let worker = paths::Installation::find().map(|it| it.command()).or_else(channel::stand_in).ok_or_else(|| {
            Error::Unavailable("kernels are compiled by bin/zluda, which is not beside lib/libcuda.so.1; keep the installed folder whole".into())
        })?;
        let backend = Location::find(device).map_err(|error| Error::Unavailable(error.to_string()))?;
        let timeout = Duration::from_secs(settings::COMPILE_TIMEOUT.get().get().into());
        Ok(Config { worker, backend, cache: DiskCache::from_settings(), timeout, announces_delays: false })
    }
}

/// The options that the settings ask for: the wave size, and line tables for the sanitizer.
pub fn options_from_settings(target: ptx::Target) -> ptx::Options {
    let mut options = ptx::Options::new(target);
    match settings::WAVE.get() {
        Some(config::WaveSize::Wave32) => options.wave = ptx::WaveSize::Wave32,
        Some(config::WaveSize::Wave64) => options.wave = ptx::WaveSize::Wave64,
        None => {}
    }
    options.sanitize = settings::SANITIZE.get();
    options.line_info = options.sanitize;
    options
}

/// Any number of threads may use one service at once.
pub struct Service {
    config: Config,
    backend_id: Key,
    pool: Pool,
    delays: Delays,
    claims: Claims,
    ahead: ahead::Ahead,
}

impl Service {
    /// No process is started before there is something to compile.
    pub fn new(config: Config) -> Result<Self, Error> {
        let library = config.backend.library();
        let backend_id = identify_library(library).map_err(|error| {
            Error::Unavailable(format!(
                "cannot read {}: {error}; check ZLUDA_COMGR and ZLUDA_LLVM_DIR",
                library.display()
            ))
        })?;
        let (pool, delays, claims, ahead) = Default::default();
        Ok(Service { config, backend_id, pool, delays, claims, ahead })
    }

    pub fn cache(&self) -> Option<&DiskCache> {
        self.config.cache.as_ref()
    }

    /// Links and indexes units of PTX. Errors inside functions go unnoticed.
    pub fn open(&self, sources: Vec<Source>) -> Result<Module, ptx::Error> {
        let key = key_of(&sources);
        let info = self.cached(Key::of(&("index", key)), || {
            if !are_small(&sources) {
                self.pool.prepare(&self.config);
            }
            guarded(|| ptx::index(&units(&sources)))
        })?;
        Ok(Module { sources, key, info })
    }

    /// Checks every function of a module, and gives the warnings.
    pub fn verify(&self, module: &Module) -> Result<Vec<ptx::Diagnostic>, ptx::Error> {
        let verify = || guarded(|| ptx::verify(&units(&module.sources)));
        self.cached_warnings(Key::of(&("verify", module.key)), &module.sources, verify)
    }

    /// Checks a unit that is yet to be linked, and gives the warnings.
    pub fn verify_unlinked(&self, source: &Source) -> Result<Vec<ptx::Diagnostic>, ptx::Error> {
        let (sources, verify) = (std::slice::from_ref(source), || guarded(|| ptx::verify_unlinked(source.as_unit())));
        self.cached_warnings(Key::of(&("verify unlinked", key_of(sources))), sources, verify)
    }

    /// Compiles one kernel and what it calls. A failure is not kept, and leaves the module's other kernels usable.
    pub fn compile(&self, module: &Module, kernel: &str, options: &ptx::Options) -> Result<Kernel, Error> {
        let key = self.kernel_key(module, kernel, options);
        self.ahead.note_wanted(key);
        if let Some(found) = self.cache().and_then(|cache| cache.get(key)) {
            return Ok(found);
        }
        let build = || self.compile_claimed(module, kernel, options, self.claims.take(key, &Demand::wanted()));
        if self.config.announces_delays { self.delays.watch(kernel, build) } else { build() }
    }

    fn compile_claimed(
        &self,
        module: &Module,
        kernel: &str,
        options: &ptx::Options,
        claim: Claim,
    ) -> Result<Kernel, Error> {
        let demand = &claim.demand;
        self.cached(self.kernel_key(module, kernel, options), || {
            match self.build(module, kernel, options, Output::CodeObject, demand)? {
                Product::Kernel(compiled) => Ok(compiled),
                Product::Parts(parts, abi) => {
                    parts::Build { service: self, module, kernel, options, demand }.run(&parts, abi)
                }
                _ => Err(wrong_answer()),
            }
        })
    }

    /// Checks one kernel and what it calls, and translates nothing.
    pub fn outline(&self, module: &Module, kernel: &str) -> Result<ptx::Outline, Error> {
        self.outline_for(module, kernel, &Demand::wanted())
    }

    fn outline_for(&self, module: &Module, kernel: &str, demand: &Demand) -> Result<ptx::Outline, Error> {
        self.cached(Key::of(&("outline", module.key, kernel)), || {
            let (request, blame) =
                (Request::Outline { kernel: kernel.into() }, |text| module.error_at_kernel(kernel, text));
            match self.ask_worker(Some(module), &request, demand, kernel, blame)? {
                Product::Outline(outline) => Ok(outline),
                _ => Err(wrong_answer()),
            }
        })
    }

    /// Whether [`Service::compile`] would find the kernel in the cache.
    pub fn has_compiled(&self, module: &Module, kernel: &str, options: &ptx::Options) -> bool {
        self.config.cache.as_ref().is_some_and(|cache| cache.contains(self.kernel_key(module, kernel, options)))
    }

    /// The assembly of the code object that [`Service::compile`] gives.
    pub fn assembly(&self, module: &Module, kernel: &str, options: &ptx::Options) -> Result<Vec<u8>, Error> {
        self.build(module, kernel, options, Output::Assembly, &Demand::wanted()).and_then(into_bytes)
    }

    /// One kernel as an object file for [`Service::link`].
    pub fn relocatable(&self, module: &Module, kernel: &str, options: &ptx::Options) -> Result<Vec<u8>, Error> {
        self.build(module, kernel, options, Output::Relocatable, &Demand::wanted()).and_then(into_bytes)
    }

    /// One code object with the kernels of several object files, for tools to read.
    pub fn link(&self, target: &ptx::Target, objects: Vec<Vec<u8>>) -> Result<Vec<u8>, Error> {
        let request = Request::Link { target: target.clone(), objects: objects.into_iter().map(Into::into).collect() };
        let blame = |message| ptx::Diagnostic::new(ptx::Kind::Internal, message).into();
        self.ask_worker(None, &request, &Demand::wanted(), "the linked kernels", blame).and_then(into_bytes)
    }

    fn kernel_key(&self, module: &Module, kernel: &str, options: &ptx::Options) -> Key {
        let text = if options.line_info { module.named_key() } else { module.key };
        Key::of(&("compile", text, kernel, options, self.backend_id))
    }

    /// They may have been found when the units had other names, and get the present ones.
    fn cached_warnings(
        &self,
        key: Key,
        sources: &[Source],
        find: impl FnOnce() -> Result<Vec<ptx::Diagnostic>, ptx::Error>,
    ) -> Result<Vec<ptx::Diagnostic>, ptx::Error> {
        let (old_names, mut result) = self.cached(key, || find().map(|warnings| (names(sources), warnings)))?;
        for location in result.iter_mut().filter_map(|warning| warning.location.as_mut()) {
            if let Some((_, source)) = old_names.iter().zip(sources).find(|(old, _)| **old == location.file) {
                location.file.clone_from(&source.name);
            }
        }
        Ok(result)
    }

    fn cached<T: Serialize + DeserializeOwned, E>(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(cache) = &self.config.cache else { return make() };
        match cache.get(key) {
            Some(found) => Ok(found),
            None => make().inspect(|made| cache.put(key, made)),
        }
    }

    fn build(
        &self,
        module: &Module,
        kernel: &str,
        options: &ptx::Options,
        output: Output,
        demand: &Demand,
    ) -> Result<Product, Error> {
        let request = Request::Compile { kernel: kernel.into(), options: Cow::Borrowed(options), output };
        self.ask_worker(Some(module), &request, demand, kernel, |message| module.error_at_kernel(kernel, message))
    }

    /// `subject` names the work in messages, and `blame` places a failure of the compiler in the source.
    fn ask_worker(
        &self,
        module: Option<&Module>,
        request: &Request,
        demand: &Demand,
        subject: &str,
        blame: impl FnOnce(String) -> ptx::Error,
    ) -> Result<Product, Error> {
        let start = Instant::now();
        let reply = self.pool.run(&self.config, module, request, demand);
        let work = if matches!(request, Request::Outline { .. }) { "outlining" } else { "compiling" };
        log::debug!("{}{work} {subject} took {:.0?}", if demand.is_wanted() { "" } else { "ahead: " }, start.elapsed());
        let message = match reply {
            Ok(Ok(product)) => return Ok(product),
            Ok(Err(Refusal::BadPtx(error))) => return Err(error.into()),
            Ok(Err(Refusal::Unavailable(reason))) => return Err(Error::Unavailable(reason)),
            Err(Failure::CannotStart(error)) => {
                let worker = self.config.worker.display();
                return Err(Error::Unavailable(format!(
                    "cannot start the compiler {worker}: {error}; check that file and TMPDIR"
                )));
            }
            Ok(Err(Refusal::Llvm(log))) => {
                log::debug!("LLVM's log for {subject}:\n{log}");
                let cause = log.lines().find(|line| line.contains("error")).or(log.lines().next());
                format!("LLVM refused {subject}: {}", cause.unwrap_or_default())
            }
            Err(Failure::Crashed(cause)) => {
                format!("the compiler crashed on {subject} ({cause}); please report this with the PTX")
            }
            Err(Failure::TimedOut) => format!(
                "the compiler did not finish {subject} in {} s; ZLUDA_COMPILE_TIMEOUT allows it longer",
                self.config.timeout.as_secs()
            ),
        };
        Err(blame(message).into())
    }
}

fn into_bytes(product: Product) -> Result<Vec<u8>, Error> {
    match product {
        Product::Bytes(bytes) => Ok(bytes.into_vec()),
        _ => Err(wrong_answer()),
    }
}

fn wrong_answer() -> Error {
    Error::Unavailable("the compiler answered another question than the one asked".into())
}

/// Makes a bug in the part of the compiler that runs in this process an error of that one module.
fn guarded<T>(work: impl FnOnce() -> Result<T, ptx::Error>) -> Result<T, ptx::Error> {
    log::debug!("parsing PTX that the cache does not know");
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(ptx::Diagnostic::new(ptx::Kind::Internal, "the compiler crashed; please report this with the PTX").into())
    })
}

/// Tells builds of a library apart without loading it: by its size and its start, where the headers and build id are.
fn identify_library(path: &Path) -> io::Result<Key> {
    let file = File::open(path)?;
    let (size, mut start) = (file.metadata()?.len(), Vec::new());
    file.take(16 << 10).read_to_end(&mut start)?;
    Ok(Key::of(&(size, serde_bytes::Bytes::new(&start))))
}
