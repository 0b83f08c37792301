//! The host program: its threads, its end, and its C library.

use std::ffi::{CStr, OsStr, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::OnceLock;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Whether the system has ended the other threads, whatever locks they held. Only Windows runs our code after that.
#[inline]
pub fn is_exiting() -> bool {
    false
}

/// Fails for a size that the process's limit forbids a file. Writing past it would end the program with a signal.
pub fn check_file_size(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is valid for the one write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// Ends the process without exit handlers and destructors.
pub fn end_at_once() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

pub fn in_child_after_fork(handler: extern "C" fn()) {
    // SAFETY: our libraries are never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Starts a helper of ours. It gets none of the libraries that the launcher gives the program, and not its Ctrl-C.
pub fn spawn_helper(command: &mut Command) -> io::Result<Child> {
    command.env_remove("LD_PRELOAD").env_remove("LD_AUDIT").process_group(0).spawn()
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
        // SAFETY: our libraries are never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key is valid.
        unsafe { libc::pthread_setspecific(key, cleanup as *const c_void) };
    }
}

/// The number by which the CUDA runtime knows the calling thread.
pub fn c_thread_id() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// A path as a C program spells it.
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

/// The kernel's number of the calling thread, which a later thread does not inherit as it can a `pthread_t`.
pub fn thread_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() as u32 }
}

/// If `condition` holds when `exit` comes to this handler, the process ends there, with its status and its output. For a
/// library loaded so far whose destructors would abort it.
pub fn cut_exit_short_if(condition: fn() -> bool) {
    unsafe extern "C" {
        #[expect(improper_ctypes, reason = "the C library only hands the argument back")]
        fn on_exit(handler: extern "C" fn(i32, &'static fn() -> bool), argument: &'static fn() -> bool) -> i32;
    }
    extern "C" fn handler(status: i32, condition: &'static fn() -> bool) {
        if condition() {
            // SAFETY: null stands for every stream, and the program has asked for its end.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(status)
            }
        }
    }
    // SAFETY: our libraries are never unloaded.
    unsafe { on_exit(handler, Box::leak(Box::new(condition))) };
}
