//! Reading a dump. Any part of it may be damaged, and its writer may have been killed or may still be running.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::format::{self, IndexEntry, Launch, Manifest, MemoryKind};
use crate::store::Reader;

/// CUDA's own limit is 32,764 bytes.
const MAX_PARAMETER_BLOCK: u64 = 1 << 20;
pub(crate) const PIECE_SIZE: usize = 16 << 20;

/// One process's dump, or one launch of it.
pub struct Dump {
    pub dir: PathBuf,
    /// `None` for a launch folder that was opened alone.
    pub manifest: Option<Manifest>,
    pub launches: Vec<IndexEntry>,
}

pub struct RecordedLaunch {
    pub dir: PathBuf,
    pub record: Launch,
}

/// Before or after the launch.
#[derive(Clone, Copy)]
pub enum Side {
    Pre,
    Post,
}

impl Side {
    pub fn folder(self) -> &'static str {
        match self {
            Side::Pre => "pre",
            Side::Post => "post",
        }
    }
}

/// Opens a launch folder, a dump, or the folder that holds the dumps of several processes, oldest first.
pub fn open(path: &Path) -> Result<Vec<Dump>, Error> {
    let path = &platform::real_path(path).map_err(Error::at(path))?;
    if path.join(format::LAUNCH).exists()
        && let (Some(dir), Some(folder)) = (path.parent(), path.file_name())
    {
        let Launch { number, name, .. } = RecordedLaunch::open(path.clone())?.record;
        let entry = IndexEntry { number, name, folder: Some(folder.to_string_lossy().into()), left_out: None };
        return Ok(vec![Dump { dir: dir.into(), manifest: None, launches: vec![entry] }]);
    }
    let is_dump = |dir: &PathBuf| dir.join(format::MANIFEST).exists() || dir.join(format::INDEX).exists();
    let dirs = if is_dump(path) {
        vec![path.clone()]
    } else {
        fs::read_dir(path).map_err(Error::at(path))?.flatten().map(|entry| entry.path()).filter(is_dump).collect()
    };
    let mut dumps = dirs.into_iter().map(Dump::open).collect::<Result<Vec<_>, _>>()?;
    dumps.sort_by_key(|dump| dump.manifest.as_ref().map(|it| (it.started, it.process_id)));
    if dumps.is_empty() { Err(Error::NotADump(path.clone())) } else { Ok(dumps) }
}

impl Dump {
    fn open(dir: PathBuf) -> Result<Dump, Error> {
        let manifest = Some(read_versioned(&dir.join(format::MANIFEST))?);
        let mut launches = Vec::new();
        each_line(&dir.join(format::INDEX), |entry: IndexEntry| {
            launches.push(IndexEntry { left_out: entry.left_out.as_deref().map(printable), ..entry });
            Ok(())
        })?;
        Ok(Dump { dir, manifest, launches })
    }

    /// `None` for a launch that was left out.
    pub fn launch(&self, entry: &IndexEntry) -> Result<Option<RecordedLaunch>, Error> {
        let Some(folder) = &entry.folder else { return Ok(None) };
        if Path::new(folder).file_name().is_none_or(|name| name != folder.as_str()) {
            return Err(Error::damaged(
                &self.dir.join(format::INDEX),
                format!("{folder:?} is not a folder of the dump"),
            ));
        }
        RecordedLaunch::open(self.dir.join(folder)).map(Some)
    }

    /// The names and sizes of the modules' files.
    pub fn module_files(&self) -> Result<Vec<(String, u64)>, Error> {
        let entries = fs::read_dir(&self.dir).map_err(Error::at(&self.dir))?.flatten();
        let files = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?)));
        let mut found: Vec<_> = files
            .filter(|(name, it)| name.starts_with("module_") && it.is_file())
            .map(|(name, it)| (name, it.len()))
            .collect();
        found.sort();
        Ok(found)
    }
}

impl RecordedLaunch {
    fn open(dir: PathBuf) -> Result<RecordedLaunch, Error> {
        let path = dir.join(format::LAUNCH);
        let record = read_versioned(&path)?;
        check(&record).map_err(|cause| Error::damaged(&path, cause))?;
        Ok(RecordedLaunch { dir, record })
    }

    /// Whether the recording of this launch has ended, well or not.
    pub fn is_finished(&self) -> bool {
        [Side::Post.folder(), format::NO_POST].iter().any(|name| self.dir.join(name).exists())
    }

    /// Why the buffers after the launch were not recorded.
    pub fn missing_post(&self) -> Option<String> {
        let reason = || {
            fs::read_to_string(self.dir.join(format::NO_POST))
                .unwrap_or("the program ended before the kernel did".into())
        };
        (!self.dir.join(Side::Post.folder()).exists()).then(|| printable(reason().trim_end()))
    }

    /// The module's units of PTX. There are none if it had only NVIDIA's machine code.
    pub fn ptx(&self) -> Result<Vec<String>, Error> {
        let paths = (0..).map(|unit| self.dir.join(format::ptx_name(unit))).take_while(|path| path.exists());
        paths.map(|path| Ok(String::from_utf8_lossy(&fs::read(&path).map_err(Error::at(&path))?).into())).collect()
    }

    pub fn buffer(&self, side: Side, address: u64) -> Result<Reader, Error> {
        let size = self.record.allocations.get(&address).map_or(0, |allocation| allocation.size);
        Reader::open(&self.dir.join(side.folder()).join(address.to_string()), size)
    }

    /// Writes the launch to a new folder in the plain form, which needs nothing else of its dump.
    pub fn expand(&self, to: &Path) -> Result<(), Error> {
        platform::create_new_private_dir(to).map_err(Error::at(to))?;
        for entry in
            fs::read_dir(&self.dir).map_err(Error::at(&self.dir))?.flatten().filter(|entry| entry.path().is_file())
        {
            fs::copy(entry.path(), to.join(entry.file_name())).map_err(Error::at(to))?;
        }
        let mut piece = vec![0; PIECE_SIZE];
        for side in [Side::Pre, Side::Post].into_iter().filter(|side| self.dir.join(side.folder()).exists()) {
            let folder = to.join(side.folder());
            platform::create_new_private_dir(&folder).map_err(Error::at(&folder))?;
            for (&address, allocation) in &self.record.allocations {
                let (mut reader, path) = (self.buffer(side, address)?, folder.join(address.to_string()));
                let mut file = platform::create_private_file(&path).map_err(Error::at(&path))?;
                for (_, length) in pieces(allocation.size) {
                    reader.read_exact(&mut piece[..length])?;
                    file.write_all(&piece[..length]).map_err(Error::at(&path))?;
                }
            }
        }
        Ok(())
    }
}

/// The offsets and lengths in which a buffer is read.
pub(crate) fn pieces(size: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..size).step_by(PIECE_SIZE).map(move |offset| (offset, (size - offset).min(PIECE_SIZE as u64) as usize))
}

/// Reads a file of JSON lines. A last line without its end is one that a killed writer left, and is ignored.
pub(crate) fn each_line<T: DeserializeOwned>(
    path: &Path,
    mut take: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut file, mut line) = (BufReader::new(File::open(path).map_err(Error::at(path))?), Vec::new());
    for number in 1.. {
        line.clear();
        file.read_until(b'\n', &mut line).map_err(Error::at(path))?;
        match serde_json::from_slice(without_byte_order_mark(&line)) {
            Ok(value) => take(value)?,
            Err(_) if !line.ends_with(b"\n") => break,
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(error) => return Err(Error::damaged(path, format!("line {number} is not a record ({error})"))),
        }
    }
    Ok(())
}

/// The version is read first, since a newer file may be wrong in any other way.
fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u64,
    }
    let bytes = fs::read(path).map_err(Error::at(path))?;
    let bytes = without_byte_order_mark(&bytes);
    match serde_json::from_slice(bytes).map_err(|error| Error::damaged(path, error))? {
        Versioned { format_version: version } if version > format::VERSION => {
            Err(Error::Newer { path: path.into(), version })
        }
        _ => serde_json::from_slice(bytes).map_err(|error| Error::damaged(path, error)),
    }
}

/// A reason is shown as it is, so it must not be able to steer a terminal.
fn printable(reason: &str) -> String {
    reason.replace(char::is_control, "\u{fffd}")
}

/// Editors on Windows add one.
fn without_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// What the rest of this crate relies on.
fn check(launch: &Launch) -> Result<(), String> {
    for (index, argument) in launch.arguments.iter().enumerate() {
        let is_known = |pointer: &format::Pointer| {
            launch.allocations.contains_key(&pointer.allocation) && pointer.at < argument.size
        };
        if argument.value.len() != argument.size as usize
            || u64::from(argument.offset) + u64::from(argument.size) > MAX_PARAMETER_BLOCK
        {
            return Err(format!("argument {index} has the wrong size"));
        } else if !argument.pointers.iter().all(is_known) {
            return Err(format!("argument {index} points to no allocation"));
        }
    }
    for (address, allocation) in &launch.allocations {
        let is_array = allocation.kind == MemoryKind::Array;
        let fits = if is_array {
            allocation.array.and_then(|array| array.size()) == Some(allocation.size)
        } else {
            allocation.array.is_none()
        };
        if !fits
            || allocation.size == 0
            || address.checked_add(allocation.size).is_none_or(|end| !is_array && end > 1 << 63)
        {
            return Err(format!("allocation {address} has the wrong size"));
        }
    }
    match launch.globals.iter().find(|(_, address)| !launch.allocations.contains_key(address)) {
        Some((name, _)) => Err(format!("the variable {} has no allocation", name.escape_debug())),
        None => Ok(()),
    }
}
