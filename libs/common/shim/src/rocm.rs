//! ROCm's libraries: each is loaded at its first use, on the driver's HIP, and each function at its first call.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use config::libraries::{RCCL, Twin};
use config::settings;
use cuda_types::library_interface::Turn;
use ffi::{Library, address_in};
use parking_lot::RwLock;

use crate::driver;
use crate::error::{Error, Kind, Result};

/// A handle, plan, descriptor or stream of ROCm's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Raw(usize);

impl Raw {
    pub const NULL: Self = Self(0);

    pub fn stream_of(turn: Turn) -> Self {
        Self(turn.hip_stream)
    }

    /// The object that a function of ROCm's makes.
    pub fn made_by(create: impl FnOnce(&mut Self) -> Result) -> Result<Self> {
        let mut made = Self::NULL;
        create(&mut made).map(|()| made)
    }
}

/// An object of ROCm's, and the function that destroys it.
pub struct Owned {
    pub raw: Raw,
    destroy: fn(Raw) -> Result,
    has_device_memory: bool,
}

impl Owned {
    pub fn new(create: impl FnOnce(&mut Raw) -> Result, destroy: fn(Raw) -> Result) -> Result<Self> {
        Ok(Self { raw: Raw::made_by(create)?, destroy, has_device_memory: false })
    }

    /// Marks an object whose end waits for the device. After a fault that wait would never return, so it is leaked.
    pub fn with_device_memory(mut self) -> Self {
        self.has_device_memory = true;
        self
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let has_faulted = || driver::Context::current().is_some_and(|context| context.synchronize().is_err());
        if is_usable() && !(self.has_device_memory && has_faulted()) {
            // Nothing can be done about a failure.
            let _ = (self.destroy)(self.raw);
        }
    }
}

/// Whether ROCm may still be called. It may not at exit, after a fault, or in the child of a `fork`.
pub fn is_usable() -> bool {
    driver::hip_identity().is_ok()
}

/// One of ROCm's libraries. It is never unloaded.
pub struct Rocm {
    twin: Twin,
    /// The library that it links, which must be loaded first.
    base: Option<&'static Rocm>,
    /// The meaning of each of its statuses but 0. `Kind::Status(0)` is a success.
    kind_of: fn(u32) -> Kind,
    loaded: OnceLock<Result<Loaded>>,
    /// The contexts whose GPUs it is known to have kernels for.
    served: RwLock<Vec<driver::Context>>,
}

struct Loaded {
    path: PathBuf,
    library: Library,
}

impl Rocm {
    pub const fn new(twin: Twin, base: Option<&'static Rocm>, kind_of: fn(u32) -> Kind) -> Self {
        Self { twin, base, kind_of, loaded: OnceLock::new(), served: RwLock::new(Vec::new()) }
    }

    /// Loads the library unless that was done, and gives its file.
    pub fn load(&self) -> Result<&Path> {
        Ok(&self.loaded()?.path)
    }

    /// Loads the library, and refuses a GPU that it has no kernels for: its calls would do nothing, and succeed.
    pub fn prepare(&self, context: driver::Context) -> Result {
        if self.served.read().contains(&context) {
            return Ok(());
        }
        let (path, processor) = (self.load()?, context.processor()?);
        let knows_families = self.hip_version().is_none_or(|version| version >= (6, 4));
        let file = platform::map_installed_file(path);
        let serves = |target: &String| {
            *target == processor || (objects::bundle::is_family_of(target, &processor) && knows_families)
        };
        let lacks_code = file
            .ok()
            .and_then(|file| objects::bundle::processors(&file))
            .is_some_and(|targets| !targets.iter().any(serves));
        if lacks_code || self.twin.kernel_files(path).is_some_and(|files| !are_for(&files, &processor)) {
            return Err(no_kernels(self.twin, processor));
        }
        self.served.write().push(context);
        Ok(())
    }

    /// The major and minor version of the HIP that it links. Windows does not tell.
    pub fn hip_version(&self) -> Option<(i32, i32)> {
        type GetVersion = unsafe extern "C" fn(&mut i32) -> u32;
        let (library, mut number) = (&self.loaded().ok()?.library, 0);
        // SAFETY: every HIP has this signature.
        let status = unsafe { library.get::<GetVersion>("hipRuntimeGetVersion").ok()?(&mut number) };
        (status == 0).then_some((number / 10_000_000, number / 100_000 % 100))
    }

    /// Whether the HIP that it links refuses every call, as HIP 7 does after a fault. Windows does not tell.
    pub fn has_broken_hip(&self) -> bool {
        type GetDevice = unsafe extern "C" fn(&mut i32) -> u32;
        // SAFETY: every HIP has this signature.
        let fails =
            |library: &Library| unsafe { library.get::<GetDevice>("hipGetDevice").is_ok_and(|it| it(&mut 0) != 0) };
        self.loaded().is_ok_and(|loaded| fails(&loaded.library))
    }

    /// Whether this version has the function.
    pub fn has(&self, name: &str) -> bool {
        self.loaded().is_ok_and(|loaded| address_in(&loaded.library, name).is_some())
    }

    fn loaded(&self) -> Result<&Loaded> {
        self.loaded.get_or_init(|| self.find()).as_ref().map_err(Clone::clone)
    }

    fn find(&self) -> Result<Loaded> {
        let (hip, device) = (driver::hip_identity()?, settings::DEVICE.get());
        let mut problem = None;
        for path in self.twin.copies(device) {
            self.base.map(Rocm::load).transpose()?;
            match self.open(&path, hip) {
                Ok(library) => {
                    log::info!("{} from {}", self.twin.name, path.display());
                    driver::library_loaded()?;
                    return Ok(Loaded { path, library });
                }
                Err(cause) => problem = problem.or(Some(format!("cannot use {}: {cause}", path.display()))),
            }
        }
        let problem = problem.unwrap_or_else(|| format!("{} is not installed", self.twin.name));
        Err(Error::new(Kind::Unavailable, format!("{problem}; {}", self.twin.remedy(device))))
    }

    fn open(&self, path: &Path, hip: usize) -> std::result::Result<Library, String> {
        // RCCL calls its own exports, and ours have the same names.
        let open = if self.twin == RCCL { platform::open_library_apart } else { platform::open_library };
        let library = open(path).map_err(|error| platform::load_failure(&error))?;
        // Windows does not search what a library links, so there the answer is none.
        if address_in(&library, "hipInit").is_some_and(|its_hip| its_hip != hip) {
            std::mem::forget(library);
            return Err("it is built for another version of HIP than the driver has loaded".into());
        }
        start_standard_streams(&library);
        Ok(library)
    }
}

/// Makes and ends a `std::ios_base::Init`. A fetched library leaves that to a newer C++ library than the process may
/// have, and would crash at its first warning.
fn start_standard_streams(library: &Library) {
    for name in ["_ZNSt8ios_base4InitC1Ev", "_ZNSt8ios_base4InitD1Ev"] {
        // SAFETY: these are the constructor and the destructor of an empty class.
        unsafe { library.get::<unsafe extern "C" fn(&mut u8)>(name).map(|function| function(&mut 0)).ok() };
    }
}

/// Without files of kernels for the processor, rocBLAS ends the process at its first product.
fn are_for(kernel_files: &[String], processor: &str) -> bool {
    let serves =
        |part: &str| part.split('-').any(|word| word == processor) || objects::bundle::is_family_of(part, processor);
    kernel_files.iter().any(|name| name.split(['_', '.']).any(serves))
}

impl ffi::OnDemand for Rocm {
    type Error = Error;

    #[cold]
    fn address(&self, function: &'static str) -> Result<usize> {
        let Loaded { path, library } = self.loaded()?;
        let lack = || format!("{} lacks {function}; install a newer {}", path.display(), self.twin.name);
        address_in(library, function).ok_or_else(|| Error::new(Kind::NotSupported, lack()))
    }

    #[inline]
    fn check(&self, function: &'static str, status: u32) -> Result {
        if status == 0 { Ok(()) } else { self.explain(function, status) }
    }
}

impl Rocm {
    #[cold]
    fn explain(&self, name: &str, status: u32) -> Result {
        let twin = self.twin;
        Err(match (self.kind_of)(status) {
            // The work was done, and what follows it must be done too.
            Kind::Status(0) => return Ok(()),
            kind @ Kind::Status(_) => kind.into(),
            Kind::WrongGpu => no_kernels(twin, driver::Context::attach()?.processor()?),
            Kind::NotSupported => Error::new(Kind::NotSupported, format!("{name} does not support these arguments")),
            kind => Error::new(kind, format!("{name} failed with {}'s status {status}", twin.name)),
        })
    }
}

/// The error for a library that was not built for a processor.
fn no_kernels(twin: Twin, processor: String) -> Error {
    let remedy = "install a build that has, or name a kindred GPU in HSA_OVERRIDE_GFX_VERSION";
    Error::new(Kind::WrongGpu, format!("{} has no kernels for {processor}; {remedy}", twin.name))
}
