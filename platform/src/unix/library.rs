//! Shared libraries: ours and others'.

use std::ffi::{OsStr, c_void};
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

/// The library or executable that this copy of the crate is linked into.
pub fn own_file() -> Option<PathBuf> {
    // The loader's name for a library can be relative to a folder that the program has since left.
    let here = own_file as *const () as usize;
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let range = std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?;
        let (start, end) = range.split_once('-')?;
        let mapped = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        // The kernel marks a file that was replaced while in use, as by an upgrade.
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        mapped.contains(&here).then(|| OsStr::from_bytes(path).into())
    })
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
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> i32 {
        // SAFETY: the loader describes a mapped library, and `search` is the pair below.
        unsafe {
            let ((address, handles), base) = (&mut *search.cast::<(usize, Vec<usize>)>(), (*library).dlpi_addr);
            let segments = std::slice::from_raw_parts((*library).dlpi_phdr, (*library).dlpi_phnum.into());
            let loaded = segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
            let range = |it: &libc::Elf64_Phdr| {
                (base + it.p_vaddr).next_multiple_of(8) as usize..((base + it.p_vaddr + it.p_filesz) & !7) as usize
            };
            if loaded.clone().any(|segment| range(segment).contains(address)) {
                let words =
                    loaded.filter(|segment| segment.p_flags & libc::PF_W != 0).flat_map(|it| range(it).step_by(8));
                handles.extend(words.filter(|&word| (word as *const usize).read_volatile() == word));
            }
        }
        0
    }
    let mut search = (address, Vec::<usize>::new());
    // SAFETY: the callback gets the pair, and the rest is the caller's contract.
    unsafe {
        libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast());
        search.1.into_iter().for_each(|handle| __cxa_finalize(handle));
    }
}
