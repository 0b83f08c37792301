//! A process's dump: its folder and manifest. It is begun at the first call, so a process that makes none leaves none.

use std::ffi::CStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Once, OnceLock};
use std::time::SystemTime;

use config::settings;
use cuda_types::*;
use dump::driver::Driver;
use dump::format::{self, DeviceInfo, DriverInfo, Manifest};
use dump::{Error, get};
use parking_lot::Mutex;

use crate::call_log::{CallLog, renew_thread_id};
use crate::tracker::Tracker;

/// File systems allow 255 bytes, and a number may follow.
const MAX_NAME: usize = 120;

pub struct Recorder {
    dir: PathBuf,
    manifest: Mutex<Manifest>,
    pub calls: CallLog,
    /// `None` when only calls are recorded.
    pub tracker: Option<Tracker>,
}

type Slot = OnceLock<Option<&'static Recorder>>;

/// The child of a fork gets a new slot, and with it a dump of its own. No slot is ever freed.
static SLOT: AtomicPtr<Slot> = AtomicPtr::new((&raw const FIRST_SLOT).cast_mut());
static FIRST_SLOT: Slot = OnceLock::new();

fn slot() -> &'static Slot {
    // SAFETY: it always points to a slot that lives for ever.
    unsafe { &*SLOT.load(Ordering::Acquire) }
}

extern "C" fn after_fork() {
    SLOT.store(Box::leak(Box::default()), Ordering::Release);
    renew_thread_id();
}

/// The CUDA runtime makes its last calls after this.
extern "C" fn at_exit() {
    if let Some(Some(recorder)) = slot().get() {
        recorder.calls.write_immediately();
    }
}

impl Recorder {
    /// `None` if nothing can be recorded, which has then been said.
    pub fn get(driver: &'static Driver) -> Option<&'static Recorder> {
        *slot().get_or_init(|| {
            static HANDLERS: Once = Once::new();
            HANDLERS.call_once(|| {
                platform::in_child_after_fork(after_fork);
                platform::at_exit(at_exit);
            });
            let Some(parent) = settings::DUMP_DIR.get() else {
                log::warn!("the dump layer records nothing, as ZLUDA_DUMP_DIR is not set");
                return None;
            };
            let recorder = Recorder::begin(driver, &parent)
                .inspect_err(|error| log::warn!("nothing is recorded: {error}"))
                .ok()?;
            log::info!("recording to {}", recorder.dir.display());
            let recorder: &Recorder = Box::leak(Box::new(recorder));
            recorder.calls.start_writer();
            Some(recorder)
        })
    }

    fn begin(driver: &'static Driver, parent: &Path) -> Result<Recorder, Error> {
        let parent = &std::path::absolute(parent).map_err(Error::at(parent))?;
        platform::create_private_dir(parent).map_err(Error::at(parent))?;
        let program: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into()).collect();
        let name = program.first().and_then(|path| Path::new(path).file_name()).unwrap_or_default().to_string_lossy();
        let dir = parent.join(new_folder(parent, &name, &mut 0)?);

        let manifest = Manifest {
            format_version: format::VERSION,
            program,
            process_id: std::process::id(),
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            driver: DriverInfo {
                kind: driver.kind,
                path: driver.path.display().to_string(),
                // SAFETY: the output is valid.
                version: unsafe { get!(driver, cuDriverGetVersion()) }.unwrap_or(0),
            },
            devices: Vec::new(),
        };
        write_manifest(&dir, &manifest)?;
        let create = |name| platform::create_private_file(&dir.join(name)).map_err(Error::at(&dir));
        let (calls, index) = (CallLog::new(create(format::CALLS)?), create(format::INDEX)?);
        let tracker = (!settings::DUMP_CALLS_ONLY.get()).then(|| Tracker::new(driver, dir.clone(), index));
        Ok(Recorder { dir, manifest: Mutex::new(manifest), calls, tracker })
    }

    /// Adds the devices to the manifest, once the driver has started.
    pub fn note_devices(&self, driver: &Driver) -> Result<(), Error> {
        let mut manifest = self.manifest.lock();
        if !manifest.devices.is_empty() {
            return Ok(());
        }
        // SAFETY: the outputs are valid, and the name's buffer keeps its last NUL.
        unsafe {
            for device in 0..get!(driver, cuDeviceGetCount())? {
                let mut name = [0; 256];
                driver.cuDeviceGetName(name.as_mut_ptr(), 255, device)?;
                let major: i32 =
                    get!(driver, cuDeviceGetAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device))?;
                let minor: i32 =
                    get!(driver, cuDeviceGetAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))?;
                let name = CStr::from_ptr(name.as_ptr()).to_string_lossy().into();
                manifest.devices.push(DeviceInfo { name, compute_capability: format!("{major}.{minor}") });
            }
        }
        write_manifest(&self.dir, &manifest)
    }
}

/// Makes `NAME`, or `NAME_1` and so on, trying from number `next`. Gives the folder's name, which has only letters,
/// digits, `_` and `-`: so it stays inside `parent`, and is no file's name.
pub fn new_folder(parent: &Path, name: &str, next: &mut u64) -> Result<String, Error> {
    let stem = folder_stem(name);
    loop {
        let folder = if *next == 0 { stem.clone() } else { format!("{stem}_{next}") };
        *next += 1;
        match platform::create_new_private_dir(&parent.join(&folder)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder).map_err(Error::at(parent)),
        }
    }
}

fn folder_stem(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let stem: String = name.chars().take(MAX_NAME).map(|c| if is_plain(c) { c } else { '_' }).collect();
    match name.len() {
        0 => "unnamed".into(),
        // Long names often differ only at their end.
        length if length > MAX_NAME => format!("{stem}-{}", &blake3::hash(name.as_bytes()).to_hex()[..8]),
        _ => stem,
    }
}

fn write_manifest(dir: &Path, manifest: &Manifest) -> Result<(), Error> {
    let partial = dir.join("manifest.partial");
    let text = serde_json::to_vec_pretty(manifest).map_err(std::io::Error::other);
    text.and_then(|text| platform::write_private_file(&partial, text))
        .and_then(|()| fs::rename(&partial, dir.join(format::MANIFEST)))
        .map_err(Error::at(dir))
}
