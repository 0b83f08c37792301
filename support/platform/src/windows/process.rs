//! The host program: its threads, its end, and its C library.

use std::ffi::{CStr, OsString, c_int, c_void};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::OnceLock;

use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};
use windows_sys::Win32::System::Threading::{
    DETACHED_PROCESS, FLS_OUT_OF_INDEXES, FlsAlloc, FlsSetValue, GetCurrentProcess, GetCurrentThreadId,
    TerminateProcess,
};

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

#[inline]
pub fn is_exiting() -> bool {
    RtlDllShutdownInProgress() != 0
}

pub fn end_at_once() -> ! {
    // SAFETY: the handle is this process's own.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    unreachable!("the process has ended")
}

/// Windows has no `fork`.
pub fn in_child_after_fork(_handler: extern "C" fn()) {}

/// Without a console it opens no window either.
pub fn spawn_helper(command: &mut Command) -> io::Result<Child> {
    super::without_redirection(|| command.creation_flags(DETACHED_PROCESS).spawn())
}

pub fn at_thread_end(cleanup: fn()) {
    unsafe extern "system" fn run(cleanup: *const c_void) {
        if !is_exiting() {
            // SAFETY: the slot's only values are the functions stored below.
            unsafe { std::mem::transmute::<*const c_void, fn()>(cleanup)() }
        }
    }
    static SLOT: OnceLock<u32> = OnceLock::new();
    // SAFETY: our libraries are never unloaded.
    let slot = *SLOT.get_or_init(|| unsafe { FlsAlloc(Some(run)) });
    if slot != FLS_OUT_OF_INDEXES {
        // SAFETY: the slot is valid.
        unsafe { FlsSetValue(slot, cleanup as *const c_void) };
    }
}

pub fn c_thread_id() -> u64 {
    thread_id().into()
}

pub fn thread_id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { GetCurrentThreadId() }
}

/// It is in the program's code page, as for `fopen`.
pub fn path(name: &CStr) -> PathBuf {
    let bytes = name.to_bytes();
    let mut wide = vec![0; bytes.len()];
    let length = i32::try_from(bytes.len()).unwrap_or(0);
    // SAFETY: both buffers have that length.
    let made = unsafe { MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), length, wide.as_mut_ptr(), length) };
    OsString::from_wide(&wide[..made as usize]).into()
}

/// Each C library has a `stdout` of its own, so what the program has printed is flushed first.
pub fn write_stdout(text: &[u8]) {
    for library in ["ucrtbase.dll", "msvcrt.dll"].into_iter().filter_map(super::resident_library) {
        // SAFETY: this is C's `fflush`, which takes null for every stream.
        let _ = unsafe { library.get::<unsafe extern "C" fn(usize) -> c_int>("fflush").map(|flush| flush(0)) };
    }
    for part in text.chunks(1 << 20) {
        // SAFETY: the text is valid. C's descriptor, unlike the handle under it, ends lines as the program's does.
        unsafe { libc::write(1, part.as_ptr().cast(), part.len() as u32) };
    }
}

pub fn check_file_size(_size: u64) -> std::io::Result<()> {
    Ok(())
}
