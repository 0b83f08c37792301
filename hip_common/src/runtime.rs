//! Finding, loading and starting HIP. A process has one HIP, and it is never unloaded.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use config::paths::{self, HIP_REMEDY, Installation};
use config::{Device as Choice, settings};
use libloading::Library;

use crate::sys::{self, Api};
use crate::{Device, Error};

/// The HIP of this process.
#[derive(Debug)]
pub struct Runtime {
    /// Major and minor.
    pub version: (u32, u32),
    pub devices: Vec<Device>,
    /// Whether the program had loaded HIP itself. Then HIP has applied `CUDA_VISIBLE_DEVICES`; otherwise nobody has.
    pub was_loaded: bool,
    /// How many streams of one priority get a hardware queue of their own.
    pub hardware_queues: usize,
    /// Whether the user has set that number, with `GPU_MAX_HW_QUEUES`.
    pub are_queues_chosen: bool,
    /// The thread that ran HIP's constructors, if that was our doing.
    pub(crate) loader: Option<u32>,
}

/// Why there is no HIP. Each message names its remedy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    #[error("no HIP runtime: sought {names} in {folders}; {HIP_REMEDY}")]
    NotFound { names: String, folders: String },
    #[error("cannot load {}: {cause}; {remedy}", path.display())]
    Unloadable { path: PathBuf, cause: String, remedy: &'static str },
    #[error("{} is HIP {major}, and HIP 6 or 7 is needed; {HIP_REMEDY}", path.display())]
    WrongVersion { path: PathBuf, major: u32 },
    #[error("{} finds no AMD GPU; {GPU_REMEDY}", path.display())]
    NoDevice { path: PathBuf },
    #[error("the software GPU needs Linux; unset ZLUDA_DEVICE, or use WSL")]
    NoSoftwareGpu,
    #[error("{} does not start: {cause}; run `zluda doctor`", path.display())]
    Broken { path: PathBuf, cause: Error },
}

/// HIP gives each stream a hardware queue until there are this many of one priority, and further streams share those.
/// A higher limit costs nothing by itself, and leaves it to the caller how many queues there are.
const HARDWARE_QUEUES: usize = 16;
const HIPS_OWN_HARDWARE_QUEUES: usize = 4;
const OLD_HIP: &str = if cfg!(windows) { "amdhip64.dll" } else { "libamdhip64.so.5" };
const GPU_REMEDY: &str = if cfg!(windows) {
    "check that AMD's graphics driver is current, and that HIP supports the card"
} else {
    "check the amdgpu driver and your access to /dev/kfd, or set ZLUDA_DEVICE=sim for the software GPU"
};

/// Loads and starts HIP at the first call, over the software GPU if `ZLUDA_DEVICE` says so.
pub fn load() -> Result<&'static Runtime, LoadError> {
    static RUNTIME: OnceLock<Result<Runtime, LoadError>> = OnceLock::new();
    RUNTIME.get_or_init(start).as_ref().map_err(Clone::clone)
}

/// Makes every later call fail with [`Error::Unavailable`], and destructors leak. The child of a `fork` needs this.
pub fn shut_down() {
    sys::SHUT_DOWN.store(true, Ordering::Relaxed);
}

/// Whether [`shut_down`] has been called.
pub fn is_shut_down() -> bool {
    sys::SHUT_DOWN.load(Ordering::Relaxed)
}

fn start() -> Result<Runtime, LoadError> {
    let choice = settings::DEVICE.get();
    let resident = paths::hip_names(Choice::Amd)
        .iter()
        .chain([&OLD_HIP])
        .find_map(|name| Some((PathBuf::from(name), platform::resident_library(name)?)));
    let was_loaded = resident.is_some();

    // HIP reads these once, as it starts. It knows nothing of CUDA's order of devices, so it must see them all.
    let _visible = (!was_loaded).then(|| platform::Variable::unset("CUDA_VISIBLE_DEVICES"));
    let chosen = std::env::var("GPU_MAX_HW_QUEUES").ok().and_then(|text| text.parse().ok());
    let hardware_queues = chosen.unwrap_or(if was_loaded { HIPS_OWN_HARDWARE_QUEUES } else { HARDWARE_QUEUES });
    let _queues = platform::Variable::default_to("GPU_MAX_HW_QUEUES", &hardware_queues.to_string());

    let (path, library) = match resident {
        Some(found) => found,
        None => open(choice)?,
    };
    let library: &Library = Box::leak(Box::new(library));
    // SAFETY: the library is never unloaded, and only the version is asked of it before the version is known.
    sys::API.get_or_init(|| unsafe { Api::bind(library) });
    let started = version(&path).and_then(|version| {
        let devices = devices(&path)?;
        log::info!("HIP {}.{} from {}", version.0, version.1, path.display());
        let are_queues_chosen = chosen.is_some();
        Ok(Runtime {
            version,
            devices,
            was_loaded,
            hardware_queues,
            are_queues_chosen,
            loader: (!was_loaded).then(platform::thread_id),
        })
    });
    started.inspect_err(|_| shut_down())
}

fn open(choice: Choice) -> Result<(PathBuf, Library), LoadError> {
    if cfg!(windows) && choice == Choice::Sim {
        return Err(LoadError::NoSoftwareGpu);
    }
    let (folders, names) = (paths::hip_dirs(choice), paths::hip_names(choice));
    let Some(path) = paths::find_library(&folders, names) else {
        if let Some(path) = paths::find_library(&folders, &[OLD_HIP]) {
            return Err(LoadError::WrongVersion { path, major: 5 });
        }
        let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        return Err(LoadError::NotFound { names: names.join(" or "), folders: folders.join(", ") });
    };
    if choice == Choice::Sim {
        // HIP binds to whichever library already has the soname of AMD's HSA runtime.
        let tree = Installation::find().unwrap_or_else(|| Installation::at("."));
        let remedy = "keep the folders of `cargo xtask dist` together";
        std::mem::forget(open_library(&tree.software_gpu(), remedy)?);
    }
    let library = open_library(&path, HIP_REMEDY)?;
    Ok((path, library))
}

fn open_library(path: &Path, remedy: &'static str) -> Result<Library, LoadError> {
    platform::open_library(path).map_err(|error| LoadError::Unloadable {
        path: path.into(),
        cause: platform::load_failure(&error),
        remedy,
    })
}

fn version(path: &Path) -> Result<(u32, u32), LoadError> {
    // SAFETY: every HIP has this signature.
    let number = unsafe { query!(hipRuntimeGetVersion()) }.map_err(|cause| refusal(path, cause))?;
    match (number as u32 / 10_000_000, number as u32 / 100_000 % 100) {
        version @ (6 | 7, _) => Ok(version),
        (major, _) => Err(LoadError::WrongVersion { path: path.into(), major }),
    }
}

fn devices(path: &Path) -> Result<Vec<Device>, LoadError> {
    // SAFETY: the calls take no pointer but the result's.
    let count = unsafe { query!(hipGetDeviceCount()).and_then(|n| call!(hipInit(0)).map(|()| n)) };
    match count.map_err(|cause| refusal(path, cause))? {
        0 => Err(LoadError::NoDevice { path: path.into() }),
        count => Ok(Device::all(count)),
    }
}

fn refusal(path: &Path, cause: Error) -> LoadError {
    match cause.status() {
        Some(sys::hipErrorNoDevice) => LoadError::NoDevice { path: path.into() },
        _ => LoadError::Broken { path: path.into(), cause },
    }
}
