//! Shared libraries: ours and others'.

use std::ffi::{OsStr, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::Library;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

/// Opens this very file, even if the launcher has put another in its place.
pub fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: the callers name the GPU vendors' libraries and our own, whose initialisers are sound.
    unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Library::from)
}

/// As [`open_library`], and the library finds its own exports before any others of the same names.
pub fn open_library_apart(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: as above.
    unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | libc::RTLD_DEEPBIND) }.map(Library::from)
}

/// The library with this soname, if the process has it already.
pub fn resident_library(soname: &str) -> Option<Library> {
    // SAFETY: nothing is loaded, so no initialiser runs.
    unsafe { unix::Library::open(Some(soname), RTLD_NOW | libc::RTLD_NOLOAD) }.ok().map(Library::from)
}

/// The files in the loader's cache, which it searches after the folders that it is given.
pub fn cached_libraries() -> Vec<PathBuf> {
    let cache = std::fs::read("/etc/ld.so.cache").unwrap_or_default();
    cache
        .split(|&byte| byte == 0)
        .filter(|text| text.starts_with(b"/"))
        .map(|text| OsStr::from_bytes(text).into())
        .collect()
}

/// The library or executable that this copy of the crate is linked into.
pub fn own_file() -> Option<PathBuf> {
    file_at(own_file as *const () as usize)
}

/// The library or executable that holds an address.
pub fn file_at(address: usize) -> Option<PathBuf> {
    mappings().into_iter().find(|mapping| mapping.addresses.contains(&address)).map(|mapping| mapping.file)
}

/// The executable, and each library that the process has.
pub fn loaded_files() -> Vec<PathBuf> {
    mappings().into_iter().filter(|mapping| mapping.is_code).map(|mapping| mapping.file).collect()
}

struct Mapping {
    addresses: Range<usize>,
    is_code: bool,
    file: PathBuf,
}

/// The loader's name for a library can be relative to a folder that the program has since left, so the kernel is asked.
fn mappings() -> Vec<Mapping> {
    let parse = |line: &[u8]| {
        let mut words = line.split(|&byte| byte == b' ');
        let (start, end) = std::str::from_utf8(words.next()?).ok()?.split_once('-')?;
        let addresses = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        // The kernel marks a file that was replaced while in use, as by an upgrade.
        let file = OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into();
        Some(Mapping { addresses, is_code: words.next()?.contains(&b'x'), file })
    };
    std::fs::read("/proc/self/maps").unwrap_or_default().split(|&byte| byte == b'\n').filter_map(parse).collect()
}

/// Runs the C++ destructors of the library that holds `address` now, and not again at exit.
///
/// They are registered under the library's `__dso_handle`. That is not exported, but it is a word of the library's
/// data that points to itself, and no destructor is registered under any other such word.
///
/// # Safety
/// Nothing uses the library afterwards.
pub unsafe fn run_destructors_of(address: usize) {
    unsafe extern "C" {
        fn __cxa_finalize(handle: usize);
    }
    struct Search {
        address: usize,
        handles: Vec<usize>,
    }
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> i32 {
        // SAFETY: the loader describes a mapped library, and `search` is the one below.
        let (library, search) = unsafe { (&*library, &mut *search.cast::<Search>()) };
        // SAFETY: the library has that many segments.
        let segments = unsafe { std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) };
        let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let whole_words = |segment: &libc::Elf64_Phdr| {
            let start = (library.dlpi_addr + segment.p_vaddr) as usize;
            start.next_multiple_of(8)..(start + segment.p_filesz as usize) & !7
        };
        if loaded.clone().any(|segment| whole_words(segment).contains(&search.address)) {
            let writable = loaded.filter(|segment| segment.p_flags & libc::PF_W != 0);
            let words = writable.flat_map(|segment| whole_words(segment).step_by(8));
            // SAFETY: each word lies in a segment that is loaded.
            search.handles.extend(words.filter(|&word| unsafe { (word as *const usize).read_volatile() } == word));
        }
        0
    }
    let mut search = Search { address, handles: Vec::new() };
    // SAFETY: the callback gets the search, and the rest is the caller's contract.
    unsafe {
        libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast());
        search.handles.into_iter().for_each(|handle| __cxa_finalize(handle));
    }
}
