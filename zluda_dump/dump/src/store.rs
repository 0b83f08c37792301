//! Contents, stored once.
//!
//! Each is a file in `store.d`, named by its hash, and every other name for it is a hard link. A buffer in chunks is
//! a file `ADDRESS.chunks` that lists the hashes of its pieces. The folder is the only record of what is stored, so
//! writing takes no more memory as a dump grows.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use blake3::{Hash, Hasher};

use crate::Error;

const FOLDER: &str = "store.d";
const CHUNK_SIZE: usize = 64 << 10;
const CHUNK_LIST: &str = "chunks";
/// Buffers leave a twentieth of the disk to the program, or this if that is less.
const MOST_RESERVE: u64 = 2 << 30;

/// Takes contents a piece at a time.
pub type Sink<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), Error>;
/// Gives contents to a sink, as often as it is asked.
pub type Source<'a> = &'a mut dyn FnMut(Sink) -> Result<(), Error>;

pub struct Store {
    dir: PathBuf,
    /// The bytes that buffers may still take.
    room: AtomicU64,
    next_partial: AtomicU64,
}

impl Store {
    pub fn new(dump: &Path, limit: u64) -> Store {
        Store { dir: dump.join(FOLDER), room: AtomicU64::new(limit), next_partial: AtomicU64::new(0) }
    }

    /// Stores something that the size limit does not count, and gives the stored file.
    pub fn put(&self, bytes: &[u8]) -> Result<PathBuf, Error> {
        let path = path_of(&self.dir, &blake3::hash(bytes));
        if path.exists() { Ok(path) } else { self.write(&mut |sink| sink(bytes)) }
    }

    /// Stores a buffer as the file `name`. It is read a second time only if it is new.
    pub fn put_whole(&self, source: Source, name: &Path) -> Result<(), Error> {
        let mut hasher = Hasher::new();
        source(&mut |piece| {
            hasher.update(piece);
            Ok(())
        })?;
        let mut stored = path_of(&self.dir, &hasher.finalize());
        if !stored.exists() {
            self.take_room(hasher.count())?;
            stored = self.write(source)?;
        }
        link(&stored, name)
    }

    /// Stores a buffer as the file `name.chunks`.
    pub fn put_chunks(&self, source: Source, name: &Path) -> Result<(), Error> {
        let (mut list, mut pending) = (Vec::new(), Vec::with_capacity(CHUNK_SIZE));
        let mut put = |chunk: &[u8]| {
            let hash = blake3::hash(chunk);
            if !path_of(&self.dir, &hash).exists() {
                self.take_room(chunk.len() as u64)?;
                self.write(&mut |sink| sink(chunk))?;
            }
            list.extend(hash.to_hex().bytes().chain([b'\n']));
            Ok::<_, Error>(())
        };
        source(&mut |mut piece| {
            while pending.len() + piece.len() >= CHUNK_SIZE {
                let rest = piece.split_off(..CHUNK_SIZE - pending.len()).unwrap_or_default();
                if pending.is_empty() {
                    put(rest)?;
                } else {
                    put(&[&pending, rest].concat())?;
                    pending.clear();
                }
            }
            pending.extend(piece);
            Ok(())
        })?;
        if !pending.is_empty() {
            put(&pending)?;
        }
        link(&self.put(&list)?, &name.with_extension(CHUNK_LIST))
    }

    fn take_room(&self, bytes: u64) -> Result<(), Error> {
        let dump = self.dir.parent().unwrap_or(&self.dir);
        let reserve = |disk: &fs4::FsStats| MOST_RESERVE.min(disk.total_space() / 20);
        if fs4::statvfs(dump).is_ok_and(|disk| disk.available_space() < bytes.saturating_add(reserve(&disk))) {
            return Err(Error::DiskFull);
        }
        let taken = self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(bytes));
        taken.map(drop).map_err(|_| Error::Limit)
    }

    /// The name is the hash of what was really written, and appears only when all of it was.
    fn write(&self, source: Source) -> Result<PathBuf, Error> {
        let partial = self.dir.join(format!("partial-{}", self.next_partial.fetch_add(1, Ordering::Relaxed)));
        let mut write = || {
            let mut file = in_new_folder(&partial, || platform::create_private_file(&partial)).map(BufWriter::new)?;
            let mut hasher = Hasher::new();
            source(&mut |piece| {
                hasher.update(piece);
                file.write_all(piece).map_err(Error::at(&partial))
            })?;
            file.flush().map_err(Error::at(&partial))?;
            drop(file);
            let path = path_of(&self.dir, &hasher.finalize());
            in_new_folder(&path, || fs::rename(&partial, &path)).map(|()| path)
        };
        // On a full disk, the program may need the room.
        write().inspect_err(|_| drop(fs::remove_file(&partial)))
    }
}

/// Gives a stored file another name. Where there are no hard links, or no more of them, it is copied.
pub fn link(stored: &Path, name: &Path) -> Result<(), Error> {
    fs::hard_link(stored, name).or_else(|_| fs::copy(stored, name).map(drop)).map_err(Error::at(name))
}

/// Makes the file's folder if the action fails for want of it.
fn in_new_folder<T>(file: &Path, action: impl Fn() -> io::Result<T>) -> Result<T, Error> {
    action()
        .or_else(|_| platform::create_private_dir(file.parent().unwrap_or(file)).and_then(|()| action()))
        .map_err(Error::at(file))
}

fn path_of(store: &Path, hash: &Hash) -> PathBuf {
    let name = hash.to_hex();
    store.join(&name[..2]).join(name.as_str())
}

/// A buffer's bytes, in either form.
pub struct Reader {
    path: PathBuf,
    bytes: Box<dyn Read>,
}

impl Reader {
    /// `name` is in a launch's `pre` or `post`, and the buffer must have `size` bytes.
    pub(crate) fn open(name: &Path, size: u64) -> Result<Reader, Error> {
        let list = name.with_extension(CHUNK_LIST);
        let is_whole = name.exists() || !list.exists();
        let path = if is_whole { name.to_owned() } else { list };
        let file = File::open(&path).map_err(Error::at(&path))?;
        let length = file.metadata().map_err(Error::at(&path))?.len();
        let expected =
            if is_whole { size } else { size.div_ceil(CHUNK_SIZE as u64) * (2 * blake3::OUT_LEN as u64 + 1) };
        if length != expected {
            return Err(Error::damaged(&path, format!("it has {length} bytes, and should have {expected}")));
        }
        let store = name.ancestors().nth(3).unwrap_or(name).join(FOLDER);
        let bytes: Box<dyn Read> = if is_whole {
            Box::new(file)
        } else {
            Box::new(Chunks { store, list: BufReader::new(file), chunk: Cursor::default() })
        };
        Ok(Reader { path, bytes })
    }

    pub fn read_exact(&mut self, piece: &mut [u8]) -> Result<(), Error> {
        self.bytes.read_exact(piece).map_err(|cause| Error::damaged(&self.path, cause))
    }
}

struct Chunks {
    store: PathBuf,
    list: BufReader<File>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Chunks {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let mut line = String::new();
        if self.chunk.fill_buf()?.is_empty() && self.list.read_line(&mut line)? > 0 {
            let hash = Hash::from_hex(line.trim_end()).map_err(io::Error::other)?;
            let path = path_of(&self.store, &hash);
            let about =
                |what: &dyn std::fmt::Display| io::Error::other(format!("its chunk {}: {what}", path.display()));
            let chunk = fs::read(&path).map_err(|error| about(&error))?;
            if blake3::hash(&chunk) != hash {
                return Err(about(&"the contents have changed"));
            }
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.read(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_pieces(bytes: &[u8], size: usize) -> impl FnMut(Sink) -> Result<(), Error> {
        move |sink| bytes.chunks(size).try_for_each(sink)
    }

    #[test]
    fn chunks_do_not_depend_on_the_pieces_and_only_new_ones_take_room() {
        let dump = tempfile::tempdir().unwrap();
        let (store, folder) = (Store::new(dump.path(), 4 * CHUNK_SIZE as u64), dump.path().join("kernel/pre"));
        fs::create_dir_all(&folder).unwrap();
        let mut bytes: Vec<u8> = (0..2 * CHUNK_SIZE + 5).map(|index| (index / 1000) as u8).collect();
        for piece in [999, CHUNK_SIZE, 1 << 20] {
            let name = folder.join(piece.to_string());
            store.put_chunks(&mut in_pieces(&bytes, piece), &name).unwrap();
            let mut back = vec![0; bytes.len()];
            Reader::open(&name, bytes.len() as u64).unwrap().read_exact(&mut back).unwrap();
            assert!(back == bytes);
        }
        bytes[0] = 9;
        store.put_chunks(&mut in_pieces(&bytes, 999), &folder.join("changed")).unwrap();
        bytes[0] = 8;
        assert!(matches!(store.put_chunks(&mut in_pieces(&bytes, 999), &folder.join("more")), Err(Error::Limit)));
        assert!(matches!(Store::new(dump.path(), u64::MAX).take_room(1 << 62), Err(Error::DiskFull)));
    }
}
