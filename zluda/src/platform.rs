//! All that the driver needs from the operating system and its C library.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use cuda_types::c_void;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Handlers run in reverse order of registration, so this one runs before the destructors of libraries loaded so far.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded.
    unsafe { libc::atexit(handler) };
}

pub fn in_child_after_fork(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Has `cleanup` run when the calling thread ends. Unlike the destructor of a `thread_local!`, it does not run for a
/// thread that calls `exit`, whose exit handlers may still call the driver.
pub fn at_thread_end(cleanup: fn()) {
    unsafe extern "C" fn run(cleanup: *mut c_void) {
        // SAFETY: the key's only values are the functions stored below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(cleanup)() }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key is valid.
        unsafe { libc::pthread_setspecific(key, cleanup as *const c_void) };
    }
}

/// The number by which the CUDA runtime knows the calling thread.
pub fn thread_id() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

pub fn path(name: &CStr) -> PathBuf {
    OsStr::from_bytes(name.to_bytes()).into()
}

/// Writes through the program's own `stdout`, so that the text keeps its place among what the program prints.
pub fn write_stdout(text: &[u8]) {
    // SAFETY: the text is valid, and C's `stdout` locks itself.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// A value for one conversion of `printf`.
#[derive(Clone, Copy)]
pub enum Printable<'a> {
    Int(i32),
    Wide(u64),
    Double(f64),
    Text(&'a CStr),
}

/// C's own formatting of one value.
///
/// # Safety
/// `specification` has one conversion, which takes a value of that type.
pub unsafe fn format(specification: &CStr, value: Printable) -> Vec<u8> {
    let print = |buffer: &mut [u8]| {
        let (start, size, specification) = (buffer.as_mut_ptr().cast(), buffer.len(), specification.as_ptr());
        // SAFETY: the caller's contract, and the buffer has that size.
        let length = unsafe {
            match value {
                Printable::Int(value) => libc::snprintf(start, size, specification, value),
                Printable::Wide(value) => libc::snprintf(start, size, specification, value),
                Printable::Double(value) => libc::snprintf(start, size, specification, value),
                Printable::Text(value) => libc::snprintf(start, size, specification, value.as_ptr()),
            }
        };
        length.max(0) as usize
    };
    let mut text = vec![0; print(&mut []) + 1];
    print(&mut text);
    text.pop();
    text
}

/// A descriptor of a nameless file with these contents, for the program to pass on and close.
pub fn shareable_file(contents: &[u8]) -> io::Result<i32> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"zluda".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(contents)?;
    Ok(file.into_raw_fd())
}

/// The program's descriptor, duplicated. It fails if the descriptor is not open.
pub fn shared_file(descriptor: i32) -> io::Result<File> {
    if descriptor < 0 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the descriptor is only duplicated, which the kernel refuses for one that is not open.
    Ok(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?.into())
}

/// The start of a file from [`shareable_file`]. Its position, which other processes share, stays as it is.
pub fn read_shared_file<const N: usize>(descriptor: i32) -> io::Result<[u8; N]> {
    let mut contents = [0; N];
    shared_file(descriptor)?.read_exact_at(&mut contents, 0)?;
    Ok(contents)
}
