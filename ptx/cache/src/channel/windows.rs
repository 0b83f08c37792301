//! Windows: a pipe each way. The one for replies is not the worker's standard output, on which LLVM may print.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

pub struct Channel {
    /// `None` once it is closed.
    requests: Option<PipeWriter>,
    replies: PipeReader,
    process: OwnedHandle,
    timeout: Duration,
}

/// A driver that was copied alone is its own worker.
pub fn stand_in() -> Option<PathBuf> {
    platform::own_file()
}

pub fn command(file: &Path) -> Command {
    if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("dll")) {
        let mut host = Command::new(platform::system_dir().join("rundll32.exe"));
        // No path holds a quote.
        let mut entry = std::ffi::OsString::from("\"");
        entry.extend([file.as_os_str(), "\",zluda_worker".as_ref()]);
        host.raw_arg(entry);
        host
    } else {
        Command::new(file)
    }
}

impl Channel {
    pub fn spawn(mut command: Command, timeout: Duration) -> io::Result<(Child, Channel)> {
        let ((their_requests, mut requests), (replies, their_replies)) = (io::pipe()?, io::pipe()?);
        let child = platform::spawn_helper(command.stdin(their_requests))?;
        let process = child.as_handle().try_clone_to_owned()?;
        let (from, to, mut handle) = (their_replies.as_raw_handle(), process.as_raw_handle(), std::ptr::null_mut());
        // SAFETY: the handles are open, and the output is valid.
        if unsafe { DuplicateHandle(GetCurrentProcess(), from, to, &mut handle, 0, 0, DUPLICATE_SAME_ACCESS) } == 0 {
            return Err(io::Error::last_os_error());
        }
        requests.write_all(&(handle as usize).to_le_bytes())?;
        Ok((child, Channel { requests: Some(requests), replies, process, timeout }))
    }

    /// Pipes have no time limit, so a second thread ends a worker that takes too long.
    pub fn exchange<R>(&mut self, talk: impl FnOnce(&mut dyn Write, &mut dyn Read) -> io::Result<R>) -> io::Result<R> {
        let requests = self.requests.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let (process, timeout) = (&self.process, self.timeout);
        let (is_talking, end_of_talk) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let watchdog = std::thread::Builder::new().spawn_scoped(scope, move || {
                let is_late = end_of_talk.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
                // SAFETY: the handle is open.
                is_late && unsafe { TerminateProcess(process.as_raw_handle(), 1) } != 0
            })?;
            let result = talk(requests, &mut self.replies);
            drop(is_talking);
            if watchdog.join().unwrap_or(false) { Err(io::ErrorKind::TimedOut.into()) } else { result }
        })
    }

    pub fn close(&mut self) {
        self.requests = None;
    }
}

pub fn connect() -> io::Result<(impl Read, impl Write + Send)> {
    // SAFETY: it takes plain flags. A crash must end the worker, and not wait in a dialogue.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    let mut requests = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let mut handle = [0; size_of::<usize>()];
    requests.read_exact(&mut handle)?;
    // SAFETY: the parent has made this handle for us alone.
    Ok((requests, unsafe { File::from_raw_handle(usize::from_le_bytes(handle) as _) }))
}
