//! `CreateProcess`, `CreateProcessAsUser`, `ShellExecute` and `system` all end in `CreateProcessInternalW`.

use std::os::windows::io::BorrowedHandle;

use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, PROCESS_INFORMATION, ResumeThread};

use crate::Hook;

/// Only the flags and the result matter here.
#[rustfmt::skip]
type CreateProcessInternalW = unsafe extern "system" fn(
    usize, usize, usize, usize, usize, usize, u32, usize, usize, usize, *mut PROCESS_INFORMATION, usize,
) -> i32;

static HOOK: Hook = Hook::new();

pub fn install() -> Result<(), String> {
    // SAFETY: the signature is the function's, and the program has not started a thread yet.
    unsafe { HOOK.install("kernelbase.dll", c"CreateProcessInternalW", create as CreateProcessInternalW as *const ()) }
}

unsafe extern "system" fn create(
    token: usize,
    program: usize,
    command_line: usize,
    process_security: usize,
    thread_security: usize,
    inherits: usize,
    flags: u32,
    environment: usize,
    folder: usize,
    startup: usize,
    child: *mut PROCESS_INFORMATION,
    new_token: usize,
) -> i32 {
    let libraries = crate::libraries();
    // SAFETY: the arguments are those of the original, which fills `child` with open handles when it succeeds.
    unsafe {
        let created = std::mem::transmute::<*const (), CreateProcessInternalW>(HOOK.original())(
            token,
            program,
            command_line,
            process_security,
            thread_security,
            inherits,
            if libraries.is_some() { flags | CREATE_SUSPENDED } else { flags },
            environment,
            folder,
            startup,
            child,
            new_token,
        );
        let Some(libraries) = libraries.filter(|_| created != 0) else { return created };
        let PROCESS_INFORMATION { hProcess, hThread, dwProcessId, .. } = *child;
        // A helper that needs no GPU must run all the same.
        if let Err(cause) = libraries.give_to(BorrowedHandle::borrow_raw(hProcess), BorrowedHandle::borrow_raw(hThread))
        {
            log::warn!("child process {dwProcessId} runs without our libraries: {cause}");
        }
        if flags & CREATE_SUSPENDED == 0 {
            ResumeThread(hThread);
        }
        created
    }
}
