//! Recording one launch: its description and buffers before it, and the buffers again after it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use config::{Patterns, Ranges, settings};
use cuda_types::*;
use dump::driver::Buffer;
use dump::format::{self, IndexEntry, Launch, MemoryKind};
use dump::store::{self, Sink};
use dump::{Error, Side, get, query};
use parking_lot::Mutex;

use crate::call_log::CallLog;
use crate::copier::Copier;
use crate::kernel::Kernel;
use crate::reach::{MOST_TO_SCAN_CLOSELY, Reach};
use crate::recorder::new_folder;
use crate::tracker::Tracker;

/// How long a stream is given that may be waiting for the very thread that launches.
const SHORT_WAIT: Duration = Duration::from_secs(2);

pub struct Snapshots {
    /// Held from `pre` to `post`, so that recorded launches do not overlap.
    writer: Mutex<Writer>,
    launches: AtomicU64,
    kernels: Option<Patterns>,
    numbers: Option<Ranges>,
    pub in_chunks: bool,
    /// Whether the program has queued host functions or waits on memory.
    may_wait_for_host: AtomicBool,
}

struct Writer {
    index: File,
    /// The number to try next for each kernel's folder, by its name in lower case, as some file systems know no other.
    suffixes: HashMap<String, u64>,
    /// Whether the last wait ran out. Later launches are probably behind the same thing.
    is_stalled: bool,
    /// Each reason for leaving a launch out is said once.
    said: Vec<String>,
}

/// A launch whose `pre` is on disk.
struct Begun {
    dir: PathBuf,
    launch: Launch,
}

impl Snapshots {
    pub fn new(index: File) -> Snapshots {
        Snapshots {
            writer: Mutex::new(Writer { index, suffixes: HashMap::new(), is_stalled: false, said: Vec::new() }),
            launches: AtomicU64::new(0),
            kernels: settings::DUMP_KERNELS.get(),
            numbers: settings::DUMP_LAUNCHES.get(),
            in_chunks: settings::DUMP_CHUNKS.get(),
            may_wait_for_host: AtomicBool::new(false),
        }
    }

    /// Whether the filters choose any of these kernels, if they are the next to be launched.
    pub fn wants_any<'a>(&self, names: impl Iterator<Item = &'a str>) -> bool {
        names.zip(self.launches.load(Ordering::Relaxed) + 1..).any(|(name, number)| self.wants(name, number))
    }

    fn wants(&self, name: &str, number: u64) -> bool {
        self.kernels.as_ref().is_none_or(|it| it.matches(name))
            && self.numbers.as_ref().is_none_or(|it| it.contains(number))
    }

    pub fn expect_waits_for_host(&self) {
        self.may_wait_for_host.store(true, Ordering::Relaxed);
    }

    /// Counts a launch that gets no folder.
    pub fn leave_out(&self, name: &str, reason: &str) {
        self.writer.lock().list(self.next_number(), name, Err(reason.into()));
    }

    fn next_number(&self) -> u64 {
        self.launches.fetch_add(1, Ordering::Relaxed) + 1
    }
}

pub const FILTERED: &str = "the filters did not choose it";
pub const TIMING: &str = "it depends on timing, as its stream was waiting for something else";

impl Writer {
    fn list(&mut self, number: u64, name: &str, folder: Result<String, String>) {
        if let Some(reason) = folder.as_ref().err().filter(|reason| *reason != FILTERED) {
            self.say(format!("launch {number}, {}, is left out of the dump", name.escape_debug()), reason);
        }
        let entry = IndexEntry { number, name: name.into(), folder: folder.clone().ok(), left_out: folder.err() };
        let line = serde_json::to_string(&entry).map_err(std::io::Error::other);
        if let Err(error) = line.and_then(|line| self.index.write_all(format!("{line}\n").as_bytes())) {
            self.say(format!("launch {number} is not in the dump's index"), &error.to_string());
        }
    }

    fn say(&mut self, what: String, reason: &str) {
        // A reason may start with a path, which differs from launch to launch.
        let cause = reason.rsplit(": ").next().unwrap_or(reason).to_owned();
        if !self.said.contains(&cause) {
            log::warn!("{what}: {reason} (said once; `zluda show` lists all)");
            self.said.push(cause);
        }
    }
}

impl Tracker {
    pub fn is_capturing(&self, stream: CUstream) -> bool {
        // SAFETY: the output is valid.
        let status = unsafe { query!(self.driver, cuStreamIsCapturing(stream)) };
        // The legacy stream gives an error while a capture depends on it, as it will to the launch.
        !status.is_ok_and(|status| status == CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Records kernels that one call launches, each on its stream.
    pub fn record(
        &self,
        calls: &CallLog,
        kernels: &[(&Kernel, CUstream)],
        launch: impl FnOnce() -> CUresult,
    ) -> CUresult {
        let mut writer = self.snapshots.writer.lock();
        let mut begun = Vec::new();
        for &(kernel, stream) in kernels {
            let number = self.snapshots.next_number();
            let outcome = if self.snapshots.wants(&kernel.name, number) {
                self.begin(&mut writer, kernel, number, stream)
            } else {
                Err(FILTERED.into())
            };
            let folder = |it: &Begun| it.dir.file_name().unwrap_or_default().to_string_lossy().into();
            writer.list(number, &kernel.name, outcome.as_ref().map(folder).map_err(String::clone));
            begun.extend(outcome.map(|it| (it, stream)));
        }
        if begun.is_empty() {
            drop(writer);
            return launch();
        }
        calls.flush();
        let result = launch();
        for (Begun { dir, launch }, stream) in begun {
            let finished = if result == CUDA_SUCCESS {
                self.finish(&mut writer, &dir, &launch, stream)
            } else {
                Err(format!("the launch gave {result:?}"))
            };
            if let Err(reason) = finished {
                writer.say(
                    format!("launch {}, {}, has no results in the dump", launch.number, launch.name.escape_debug()),
                    &reason,
                );
                // Without the file, readers still see that `post` is missing.
                let _ = platform::write_private_file(&dir.join(format::NO_POST), reason + "\n");
            }
        }
        result
    }

    /// The error is the reason to leave a launch out.
    pub fn wait_until_idle(&self, stream: CUstream) -> Result<(), String> {
        self.wait_for_earlier_work(
            &mut self.snapshots.writer.lock(),
            &Copier::new(self.driver, stream).map_err(explain)?,
        )
    }

    fn wait_for_earlier_work(&self, writer: &mut Writer, copier: &Copier) -> Result<(), String> {
        let may_be_blocked = self.snapshots.may_wait_for_host.load(Ordering::Relaxed);
        let patience = match (writer.is_stalled, may_be_blocked) {
            (true, _) => SHORT_WAIT / 100,
            (_, true) => SHORT_WAIT,
            _ => full_wait(),
        };
        writer.is_stalled = !copier.wait(patience).map_err(explain)?;
        if writer.is_stalled { Err(TIMING.into()) } else { Ok(()) }
    }

    fn begin(&self, writer: &mut Writer, kernel: &Kernel, number: u64, stream: CUstream) -> Result<Begun, String> {
        let arguments = kernel.arguments.clone().ok_or("its function or its arguments are unknown")?;
        let copier = Copier::new(self.driver, stream).map_err(explain)?;
        self.wait_for_earlier_work(writer, &copier)?;
        let launch = Launch {
            format_version: format::VERSION,
            number,
            name: kernel.name.clone(),
            driver: self.driver.kind,
            module: kernel.module.as_ref().map_or(0, |module| module.number),
            parameters: kernel.shape,
            // SAFETY: the output is valid.
            stack_size: unsafe { get!(self.driver, cuCtxGetLimit(CU_LIMIT_STACK_SIZE)) }
                .map_or(0, |size: usize| size as u64),
            arguments,
            globals: Default::default(),
            texrefs: Default::default(),
            surfrefs: Default::default(),
            textures: Default::default(),
            surfaces: Default::default(),
            allocations: Default::default(),
        };
        let suffix = writer.suffixes.entry(kernel.name.to_lowercase()).or_default();
        let dir = self.dir.join(new_folder(&self.dir, &kernel.name, suffix).map_err(explain)?);
        let launch = self
            .write_pre(&dir, kernel, launch, &copier)
            .inspect_err(|_| drop(fs::remove_dir_all(&dir)))
            .map_err(explain)?;
        Ok(Begun { dir, launch })
    }

    fn write_pre(&self, dir: &Path, kernel: &Kernel, launch: Launch, copier: &Copier) -> Result<Launch, Error> {
        let folder = dir.join(Side::Pre.folder());
        platform::create_new_private_dir(&folder).map_err(Error::at(&folder))?;
        let mut reach = Reach::new(self, kernel, launch)?;
        while let Some(address) = reach.pending.pop_front() {
            let allocation = reach.launch.allocations[&address];
            let mut scanned = if allocation.array.is_some() { allocation.size } else { 0 };
            self.write_buffer(&folder, address, allocation, copier, &mut |piece| {
                // The store may read the buffer twice.
                if scanned < allocation.size {
                    reach.scan(address + scanned, piece);
                    if allocation.size <= MOST_TO_SCAN_CLOSELY {
                        reach.scan_closely(piece);
                    }
                    scanned += piece.len() as u64;
                }
            })?;
        }
        if let Some(files) = kernel.module.as_ref().map(|module| &module.files) {
            let units = files.ptx.iter().enumerate().map(|(unit, stored)| (stored, format::ptx_name(unit)));
            units
                .chain(files.image.iter().map(|stored| (stored, format::IMAGE.into())))
                .try_for_each(|(stored, name)| store::link(stored, &dir.join(name)))?;
        }
        let text = serde_json::to_vec_pretty(&reach.launch).map_err(std::io::Error::other);
        text.and_then(|text| platform::write_private_file(&dir.join(format::LAUNCH), text)).map_err(Error::at(dir))?;
        Ok(reach.launch)
    }

    fn finish(&self, writer: &mut Writer, dir: &Path, launch: &Launch, stream: CUstream) -> Result<(), String> {
        let faulted = |error| match error {
            Error::Cuda { result, .. } => format!("the kernel ended with {result:?}"),
            other => explain(other),
        };
        let copier = Copier::new(self.driver, stream).map_err(faulted)?;
        writer.is_stalled = !copier.wait(full_wait()).map_err(faulted)?;
        if writer.is_stalled {
            return Err("it depends on timing or is slow, as it was still running after ZLUDA_DUMP_WAIT seconds".into());
        }
        let partial = dir.join("post.partial");
        let write = || {
            platform::create_new_private_dir(&partial).map_err(Error::at(&partial))?;
            launch.allocations.iter().try_for_each(|(&address, &allocation)| {
                self.write_buffer(&partial, address, allocation, &copier, &mut |_| ())
            })?;
            fs::rename(&partial, dir.join(Side::Post.folder())).map_err(Error::at(dir))
        };
        write().inspect_err(|_| drop(fs::remove_dir_all(&partial))).map_err(explain)
    }

    fn write_buffer(
        &self,
        folder: &Path,
        address: u64,
        allocation: format::Allocation,
        copier: &Copier,
        watch: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Error> {
        let buffer = allocation.array.map_or(Buffer::Linear { address, size: allocation.size }, |shape| {
            Buffer::Array(CUarray(address as usize), shape)
        });
        // Another thread may free the memory, but not while it is being copied.
        let while_it_lives = |copy: &mut dyn FnMut() -> Result<(), Error>| {
            let (memory, images) = (self.memory.lock(), self.images.lock());
            let lives = match allocation.kind {
                MemoryKind::Array => images.arrays.contains_key(&address),
                kind => kind == MemoryKind::Global || memory.find(address).is_some(),
            };
            if lives {
                copy()
            } else {
                Err(Error::Cuda { function: "reading a buffer that was freed", result: CUDA_ERROR_INVALID_VALUE })
            }
        };
        let reader = self.memory.lock().find(address).and_then(|region| region.reader);
        let source = &mut |sink: Sink| {
            let sink: Sink = &mut |piece| {
                watch(piece);
                sink(piece)
            };
            match reader {
                Some(kit) => kit.download(self.driver, address, allocation.size, copier.stream, sink),
                None => self.driver.download(buffer, copier.stream, &while_it_lives, sink),
            }
        };
        let name = folder.join(address.to_string());
        if self.snapshots.in_chunks {
            self.store.put_chunks(source, &name)
        } else {
            self.store.put_whole(source, &name)
        }
    }
}

pub fn full_wait() -> Duration {
    Duration::from_secs(settings::DUMP_WAIT.get().get().into())
}

fn explain(error: Error) -> String {
    match error {
        Error::Limit => format!(
            "{error}; raise ZLUDA_DUMP_LIMIT, set ZLUDA_DUMP_CHUNKS=1, or have the program allocate smaller blocks"
        ),
        _ => error.to_string(),
    }
}
