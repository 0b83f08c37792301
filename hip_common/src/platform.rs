//! What loading HIP needs from the operating system.

use std::ffi::{OsString, c_void};
use std::path::Path;

use libloading::Library;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

pub fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: the callers name AMD's libraries and our own, whose initialisers are sound.
    unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map(Library::from)
}

/// The library with this soname, if the process has it already.
pub fn resident_library(soname: &str) -> Option<Library> {
    // SAFETY: nothing is loaded, so no initialiser runs.
    unsafe { unix::Library::open(Some(soname), RTLD_NOW | libc::RTLD_NOLOAD) }.ok().map(Library::from)
}

/// The kernel's number of the calling thread, which a later thread does not inherit as it can a `pthread_t`.
pub fn thread_id() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() as u64 }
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

/// A change to an environment variable that is undone on drop, so that child processes do not inherit it.
pub struct Variable {
    name: &'static str,
    before: Option<OsString>,
}

impl Variable {
    pub fn unset(name: &'static str) -> Self {
        let before = std::env::var_os(name);
        assign(name, None);
        Self { name, before }
    }

    /// Gives the variable a value unless it has one.
    pub fn default_to(name: &'static str, value: &str) -> Self {
        let before = std::env::var_os(name);
        assign(name, Some(before.clone().unwrap_or_else(|| value.into())));
        Self { name, before }
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        assign(self.name, self.before.take());
    }
}

fn assign(name: &str, value: Option<OsString>) {
    if std::env::var_os(name) == value {
        return;
    }
    // SAFETY: HIP takes these settings from nowhere else. A thread of the program that reads the environment at this
    // moment races with us, as it does with the `setenv` of any C library.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}
