//! Atomic words that the processes of one user share.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicU64;

use memmap2::MmapRaw;

use super::shared_file::shareable_file;

/// They lie in a nameless file, which vanishes with its last user.
pub struct SharedWords {
    map: MmapRaw,
    /// The creator keeps the file open, since others reach it through that descriptor.
    file: Option<File>,
}

impl SharedWords {
    /// All are zero, and take no memory until they are written.
    pub fn create(count: usize) -> io::Result<Self> {
        // SAFETY: the descriptor is new, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(shareable_file(&[])?) };
        let size = (count * size_of::<u64>()) as u64;
        super::check_file_size(size).and_then(|()| file.set_len(size))?;
        Ok(Self { map: MmapRaw::map_raw(&file)?, file: Some(file) })
    }

    /// What another process passes to [`Self::open`], with the creator's process id.
    pub fn descriptor(&self) -> Option<i32> {
        self.file.as_ref().map(File::as_raw_fd)
    }

    /// It opens nothing but a file that [`Self::create`] could have made, with this many words.
    pub fn open(process: u32, descriptor: i32, count: usize) -> io::Result<Self> {
        let path = format!("/proc/{process}/fd/{descriptor}");
        let is_ours = std::fs::read_link(&path)?.to_string_lossy().starts_with("/memfd:zluda");
        if !is_ours || std::fs::metadata(&path)?.len() != (count * size_of::<u64>()) as u64 {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Self { map: MmapRaw::map_raw(&File::options().read(true).write(true).open(path)?)?, file: None })
    }
}

impl Deref for SharedWords {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: a mapping is aligned, any bytes are valid atomics, and the file's size never changes.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.map.len() / size_of::<u64>()) }
    }
}
