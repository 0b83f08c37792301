//! The operating system's memory: owned mappings and anonymous files.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu::{Access, FRESH_MEMORY};

use super::PAGE;

/// The size of the file whose pages stand for large fresh allocations until they are written.
const GARBAGE_FILE_SIZE: u64 = 2 << 20;

/// Unused addresses around each mapping, in which an overrun faults rather than reach a neighbour.
const GUARD: u64 = 64 << 10;
/// AMD's driver aligns allocations of this size or more to it, and HIP's device heap relies on that.
pub const HUGE_PAGE: u64 = 2 << 20;
/// Where the bytes of device memory preferably lie. Linux puts nothing there by itself.
const BACKINGS: Range<u64> = 32 << 40..48 << 40;

const READ_WRITE: c_int = libc::PROT_READ | libc::PROT_WRITE;
const ANONYMOUS: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// Whole pages of the address space, unmapped on drop. Rust holds no references into one whose pages are replaced.
pub struct Mapping {
    address: u64,
    size: u64,
    /// The pages with their guards.
    whole: Range<u64>,
}

impl Mapping {
    /// Readable, writable and zero, with a guard on each side, and aligned as AMD's driver aligns.
    pub fn new(size: u64) -> io::Result<Mapping> {
        Mapping::guarded(size, READ_WRITE, |_| 0)
    }

    /// The same, but next to the last of its kind. Linux allows 65,530 mappings, and counts like neighbours as one.
    pub fn backing(size: u64) -> io::Result<Mapping> {
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        let hint = |size| BACKINGS.start + TAKEN.fetch_add(size, Ordering::Relaxed) % (BACKINGS.end - BACKINGS.start);
        Mapping::guarded(size, READ_WRITE, hint)
    }

    /// Like a new one, but the host faults if it touches them.
    pub fn inaccessible(size: u64) -> io::Result<Mapping> {
        Mapping::guarded(size, libc::PROT_NONE, |_| 0)
    }

    /// `hint` gets the size with the guards.
    fn guarded(size: u64, protection: c_int, hint: impl FnOnce(u64) -> u64) -> io::Result<Mapping> {
        let alignment = if size < HUGE_PAGE { PAGE } else { HUGE_PAGE };
        let extra = 2 * GUARD + alignment - PAGE;
        let whole = size.saturating_add(extra);
        let mut mapping = Mapping::anonymous(hint(whole), whole, protection)?;
        mapping.address = (mapping.address + GUARD).next_multiple_of(alignment);
        mapping.size -= extra;
        Ok(mapping)
    }

    /// Addresses without memory, at `hint` if that is free.
    pub fn reserve(hint: u64, size: u64, alignment: u64) -> io::Result<Mapping> {
        let exact = Mapping::anonymous(hint, size, libc::PROT_NONE)?;
        if exact.address.is_multiple_of(alignment) {
            return Ok(exact);
        }
        let mut wider = Mapping::anonymous(0, size.saturating_add(alignment), libc::PROT_NONE)?;
        (wider.address, wider.size) = (wider.address.next_multiple_of(alignment), exact.size);
        Ok(wider)
    }

    fn anonymous(hint: u64, size: u64, protection: c_int) -> io::Result<Mapping> {
        let size = size.checked_next_multiple_of(PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: without MAP_FIXED nothing is replaced.
        let address = unsafe { map(hint, size, protection, ANONYMOUS, -1, 0) }?;
        Ok(Mapping { address, size, whole: address..address + size })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// Fills the first `size` bytes, which are whole pages of a new mapping. A large one takes no memory until written.
    pub fn fill_with_garbage(&self, size: u64) -> io::Result<()> {
        static FILE: LazyLock<io::Result<File>> = LazyLock::new(|| garbage_file(GARBAGE_FILE_SIZE));
        let whole = size - size % GARBAGE_FILE_SIZE;
        for offset in (0..whole).step_by(GARBAGE_FILE_SIZE as usize) {
            let file = FILE.as_ref().map_err(io::Error::kind)?;
            let part = self.address + offset..self.address + offset + GARBAGE_FILE_SIZE;
            self.replace(part, READ_WRITE, libc::MAP_PRIVATE | libc::MAP_NORESERVE, file.as_raw_fd(), 0)?;
        }
        assert!(size <= self.size);
        // SAFETY: the bytes lie in the mapping, which is writable and not yet known to anyone else.
        unsafe { std::slice::from_raw_parts_mut((self.address + whole) as *mut u32, (size - whole) as usize / 4) }
            .fill(FRESH_MEMORY);
        Ok(())
    }

    /// Makes `range` show the file from `offset` on.
    pub fn share(&self, range: Range<u64>, file: &File, offset: u64) -> io::Result<()> {
        self.replace(range, READ_WRITE, libc::MAP_SHARED, file.as_raw_fd(), offset)
    }

    /// Gives `range` fresh memory that holds zeros.
    pub fn commit(&self, range: Range<u64>) -> io::Result<()> {
        self.replace(range, READ_WRITE, ANONYMOUS, -1, 0)
    }

    /// Frees the memory of `range`, and keeps its addresses.
    pub fn release(&self, range: Range<u64>) -> io::Result<()> {
        self.replace(range, libc::PROT_NONE, ANONYMOUS, -1, 0)
    }

    fn replace(&self, range: Range<u64>, protection: c_int, flags: c_int, fd: c_int, offset: u64) -> io::Result<()> {
        assert!(self.address <= range.start && range.end <= self.range().end);
        // SAFETY: the pages are this mapping's own.
        unsafe { map(range.start, range.end - range.start, protection, flags | libc::MAP_FIXED, fd, offset) }.map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own.
        unsafe { libc::munmap(self.whole.start as _, (self.whole.end - self.whole.start) as usize) };
    }
}

/// # Safety
/// With `MAP_FIXED`, nothing else relies on the pages.
unsafe fn map(address: u64, size: u64, protection: c_int, flags: c_int, fd: c_int, offset: u64) -> io::Result<u64> {
    // SAFETY: the caller's contract.
    match unsafe { libc::mmap(address as _, size as usize, protection, flags, fd, offset as i64) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        mapped => Ok(mapped as u64),
    }
}

/// Memory that several mappings and processes can share.
pub fn anonymous_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and a descriptor that is returned is new.
    unsafe {
        match libc::memfd_create(c"software-gpu".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            fd => Ok(File::from_raw_fd(fd)),
        }
    }
}

pub fn garbage_file(size: u64) -> io::Result<File> {
    let mut file = anonymous_file()?;
    let piece = FRESH_MEMORY.to_le_bytes().repeat(16 << 10);
    for offset in (0..size).step_by(piece.len()) {
        file.write_all(&piece[..piece.len().min((size - offset) as usize)])?;
    }
    Ok(file)
}

/// What the program's own pages allow, found by bringing them in as a real driver's pinning does.
pub fn probe(pages: &Range<u64>) -> Option<Access> {
    let (address, size) = (pages.start as _, (pages.end - pages.start) as usize);
    // SAFETY: these calls change no contents, and fail on pages that are not mapped.
    unsafe {
        if libc::madvise(address, size, libc::MADV_POPULATE_WRITE) == 0 {
            Some(Access::ReadWrite)
        } else if libc::madvise(address, size, libc::MADV_POPULATE_READ) == 0 {
            Some(Access::Read)
        } else {
            // Linux before 5.14 knows neither, and can only say whether the pages exist.
            let is_old = libc::madvise(address, 0, libc::MADV_POPULATE_READ) != 0;
            (is_old && libc::msync(address, size, libc::MS_ASYNC) == 0).then_some(Access::ReadWrite)
        }
    }
}
