//! The cache's folder.
//!
//! An entry is the file `XX/KEY`: a hash of its key and contents, then the contents. It is written under another name
//! and renamed, so processes need no lock, and one that fails its hash counts as absent.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::key::Key;

/// The length of this file is the cache's size in blocks. Appending is atomic, so all processes can keep it up.
const LEDGER: &str = "size";
const BLOCK: u64 = 4096;
/// An entry that is read is marked as used no more often than this.
const TOUCH_INTERVAL: Duration = Duration::from_secs(600);
const PARTIAL_PREFIX: &str = "partial-";

pub struct DiskCache {
    dir: PathBuf,
    capacity: u64,
    complaint: Once,
    opened: SystemTime,
    /// Whether an entry was evicted that had been used since then.
    has_evicted: AtomicBool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

struct StoredFile {
    path: PathBuf,
    blocks: u64,
    used: SystemTime,
}

impl DiskCache {
    /// The folder is made at the first write. Above `capacity` bytes, the entries longest unused are removed.
    pub fn new(dir: PathBuf, capacity: u64) -> Self {
        DiskCache {
            dir,
            capacity,
            complaint: Once::new(),
            opened: SystemTime::now(),
            has_evicted: AtomicBool::new(false),
        }
    }

    /// The cache that the settings name, or `None` for a user without a home.
    pub fn from_settings() -> Option<Self> {
        Some(DiskCache::new(config::paths::cache_dir()?, config::settings::CACHE_SIZE.get().0))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    pub fn usage(&self) -> Usage {
        let files = self.files();
        Usage { entries: files.len(), bytes: files.iter().map(|file| file.blocks * BLOCK).sum() }
    }

    pub fn check_writable(&self) -> io::Result<()> {
        platform::create_private_dir(&self.dir)?;
        tempfile::tempfile_in(&self.dir).map(drop)
    }

    /// Whether something that was stored or used since this was made could not be written, or has been evicted.
    pub fn has_lost_entries(&self) -> bool {
        self.complaint.is_completed() || self.has_evicted.load(Ordering::Relaxed)
    }

    /// Removes every entry, and nothing else that the folder may hold.
    pub fn clear(&self) -> io::Result<()> {
        self.shrink_to(0)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        rmp_serde::from_slice(&self.read(key)?).ok()
    }

    pub(crate) fn contains(&self, key: Key) -> bool {
        self.read(key).is_some()
    }

    fn read(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        // Opening anything but a file could block.
        let mut file = File::open(Some(&path).filter(|path| path.is_file())?).ok()?;
        if !is_trusted(&file.metadata().ok()?) {
            log::info!("{} is another user's, and is not used", path.display());
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (sum, contents) = bytes.split_first_chunk()?;
        if checksum(key, contents) != *sum {
            log::info!("{} is damaged, and will be rebuilt", path.display());
            return None;
        }
        // A read-only cache is still of use.
        let _ = touch(&path);
        Some(contents.to_vec())
    }

    pub(crate) fn put(&self, key: Key, value: &impl Serialize) {
        if let Err(error) = self.write(key, value) {
            self.complaint.call_once(|| {
                log::warn!(
                    "cannot write to the kernel cache in {}: {error}; kernels will be compiled in every run \
                     until that is mended or ZLUDA_CACHE_DIR names another folder",
                    self.dir.display()
                );
            });
        }
    }

    fn write(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        let contents = rmp_serde::to_vec(value).map_err(io::Error::other)?;
        let size = contents.len() + blake3::OUT_LEN;
        platform::check_file_size(size as u64)?;
        let path = self.path(key);
        let folder = path.parent().unwrap_or(&self.dir);
        platform::create_private_dir(folder)?;
        let mut file = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(folder)?;
        file.write_all(checksum(key, &contents).as_bytes())?;
        file.write_all(&contents)?;
        file.persist(&path)?;

        let mut ledger = self.ledger()?;
        let blocks = size.div_ceil(BLOCK as usize);
        platform::check_file_size(ledger.metadata()?.len() + blocks as u64)?;
        ledger.write_all(&vec![0; blocks])?;
        if ledger.metadata()?.len() > self.capacity / BLOCK {
            // Making some room keeps the next writes from scanning again.
            self.shrink_to(self.capacity / BLOCK / 5 * 4)?;
        }
        Ok(())
    }

    fn shrink_to(&self, blocks: u64) -> io::Result<()> {
        let mut files = self.files();
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        let mut total: u64 = files.iter().map(|file| file.blocks).sum();
        while let Some(oldest) = files.pop_if(|_| total > blocks) {
            self.has_evicted.fetch_or(oldest.used >= self.opened, Ordering::Relaxed);
            match fs::remove_file(&oldest.path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => total -= oldest.blocks,
            }
        }
        if self.dir.exists() { self.ledger()?.set_len(total) } else { Ok(()) }
    }

    fn ledger(&self) -> io::Result<File> {
        OpenOptions::new().create(true).append(true).open(self.dir.join(LEDGER))
    }

    /// The entries, and what killed writers left behind. The folder may be one that the user keeps other files in.
    fn files(&self) -> Vec<StoredFile> {
        let is_hex = |name: &str, length| name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let list = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
        let folders = list(&self.dir).filter(|folder| is_hex(&folder.file_name().to_string_lossy(), 2));
        let ours = |name: &str| is_hex(name, 2 * blake3::OUT_LEN) || name.starts_with(PARTIAL_PREFIX);
        folders
            .flat_map(|folder| list(&folder.path()))
            .filter(|file| ours(&file.file_name().to_string_lossy()))
            .filter_map(|file| {
                let metadata = file.metadata().ok()?;
                let blocks = metadata.len().div_ceil(BLOCK).max(1);
                Some(StoredFile { path: file.path(), blocks, used: metadata.modified().ok()? })
            })
            .collect()
    }

    fn path(&self, key: Key) -> PathBuf {
        let name = key.hex();
        self.dir.join(&name[..2]).join(name)
    }
}

/// The key takes part, so that an entry copied to another's name fails too.
fn checksum(key: Key, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(&key.0, contents)
}

fn touch(path: &Path) -> io::Result<()> {
    if path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > TOUCH_INTERVAL) {
        OpenOptions::new().write(true).open(path)?.set_modified(SystemTime::now())?;
    }
    Ok(())
}

/// In a folder that others can write to, they could plant code. An administrator may fill a cache for everyone.
#[cfg(unix)]
fn is_trusted(entry: &fs::Metadata) -> bool {
    // SAFETY: the call has no precondition.
    [0, unsafe { libc::geteuid() }].contains(&std::os::unix::fs::MetadataExt::uid(entry))
}

/// A folder in the user's profile is private already.
#[cfg(windows)]
fn is_trusted(_: &fs::Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(capacity: u64) -> (tempfile::TempDir, DiskCache) {
        let home = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(home.path().join("cache"), capacity);
        (home, cache)
    }

    #[test]
    fn a_damaged_cut_or_misplaced_entry_is_absent() {
        let (_home, cache) = cache(1 << 20);
        let (key, other) = (Key::of(&1), Key::of(&2));
        cache.put(key, &"one");
        cache.put(other, &"two");
        assert_eq!(cache.get::<String>(key).as_deref(), Some("one"));

        let stored = fs::read(cache.path(key)).unwrap();
        fs::write(cache.path(other), &stored).unwrap();
        assert_eq!(cache.get::<String>(other), None);
        for at in 0..stored.len() {
            let mut changed = stored.clone();
            changed[at] ^= 1;
            for bytes in [&changed, &stored[..at]] {
                fs::write(cache.path(key), bytes).unwrap();
                assert_eq!(cache.get::<String>(key), None);
            }
        }
    }

    #[test]
    fn the_entries_longest_unused_leave_first() {
        let (_home, cache) = cache(10 * BLOCK);
        for number in 0..10 {
            cache.put(Key::of(&number), &number);
            let file = File::options().write(true).open(cache.path(Key::of(&number))).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number)).unwrap();
        }
        assert_eq!(cache.get(Key::of(&0)), Some(0));
        cache.put(Key::of(&10), &10);
        let kept: Vec<u64> = (0..=10).filter_map(|number| cache.get(Key::of(&number))).collect();
        assert_eq!(kept, [0, 4, 5, 6, 7, 8, 9, 10]);
    }

    #[test]
    fn clearing_spares_what_is_not_ours() {
        let (_home, cache) = cache(1 << 20);
        let key = Key::of(&1);
        cache.put(key, &1);
        let foreign = [cache.dir.join("notes"), cache.path(key).with_file_name("notes")];
        foreign.iter().for_each(|path| fs::write(path, "mine").unwrap());
        assert_eq!(cache.usage(), Usage { entries: 1, bytes: BLOCK });
        cache.clear().unwrap();
        assert_eq!(cache.usage(), Usage::default());
        assert!(foreign.iter().all(|path| path.exists()));
    }
}
