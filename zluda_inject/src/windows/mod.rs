//! Windows: the program starts suspended, gets our libraries as its first imports, and runs in a job of ours.

mod command;
mod headers;
mod imports;
mod job;
mod libraries;
mod memory;

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use windows_sys::Win32::Foundation::STATUS_DLL_NOT_FOUND;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, GetExitCodeProcess, GetStartupInfoW, INFINITE,
    PROCESS_INFORMATION, ResumeThread, STARTF_USESTDHANDLES, STARTUPINFOW, TerminateProcess, WaitForSingleObject,
};

pub use self::command::find_program;
use self::headers::Headers;
use self::job::Job;
pub use self::libraries::Libraries;
use crate::{Error, Launch};

/// Why a process cannot be given our libraries.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    #[error("it is a 32-bit program, and HIP has 64 bits only; use the program's 64-bit build")]
    Is32Bit,
    #[error("it is not a program for x86-64")]
    Foreign,
    #[error("{step} failed ({cause}); security software may forbid it, so copy nvcuda.dll beside the program instead")]
    System { step: &'static str, cause: io::Error },
}

impl Obstacle {
    fn during(step: &'static str) -> impl FnOnce(io::Error) -> Obstacle {
        move |cause| Obstacle::System { step, cause }
    }
}

/// A process that has not run an instruction yet.
struct Suspended {
    process: OwnedHandle,
    thread: OwnedHandle,
}

impl Launch {
    /// Windows cannot replace a process, so this runs the program and ends as it does. Returns only on failure.
    pub fn replace_process(&self) -> Error {
        self.run().map_or_else(|error| error, |status| exit_like(status))
    }

    /// Runs the program as a child. It gets the console's Ctrl-C by itself, and does not outlive a caller that is killed.
    pub fn run(&self) -> Result<ExitStatus, Error> {
        let cannot_start = |cause| Error::Start { program: self.program.clone(), cause };
        let cannot_inject = |cause| Error::Inject { program: self.program.clone(), cause };
        let not_found = || cannot_start(io::Error::new(io::ErrorKind::NotFound, "there is no such file"));
        let file = find_program(&self.program).ok_or_else(not_found)?;
        if Headers::of_file(&file).is_ok_and(|headers| headers.is_32_bit_only()) {
            return Err(cannot_inject(Obstacle::Is32Bit));
        }
        let libraries = Libraries::new(self.preloaded())?;
        let environment = command::environment(self)?;
        let job = Job::new().map_err(cannot_start)?;
        // SAFETY: the handler is a function of this program.
        unsafe { SetConsoleCtrlHandler(Some(outlast_event), 1) };

        let Suspended { process, thread } = self.create(&file, &environment).map_err(cannot_start)?;
        let prepared = job.add(process.as_handle()).map_err(Obstacle::during("putting it in a job"));
        let prepared = prepared.and_then(|()| libraries.give_to(process.as_handle(), thread.as_handle()));
        let mut code = 0;
        // SAFETY: the handles are open, and the output is valid.
        unsafe {
            match prepared {
                Ok(()) => _ = ResumeThread(thread.as_raw_handle()),
                Err(_) => _ = TerminateProcess(process.as_raw_handle(), 1),
            }
            WaitForSingleObject(process.as_raw_handle(), INFINITE);
            GetExitCodeProcess(process.as_raw_handle(), &mut code);
        }
        prepared.map_err(cannot_inject)?;
        job.release();
        if code == STATUS_DLL_NOT_FOUND as u32 {
            log::error!(
                "{} needs a DLL that Windows cannot find; `zluda check` lists its CUDA libraries",
                file.display()
            );
        }
        Ok(ExitStatus::from_raw(code))
    }

    /// Imports do not pass the redirector. So a library that stands for one of its own name is loaded before any asks.
    fn preloaded(&self) -> Vec<&Path> {
        let mut files = vec![self.redirector.as_path()];
        let substitutes = self.redirects.iter().filter(|it| it.to.ends_with(&it.name)).map(|it| &it.to);
        for file in self.libraries.iter().chain(substitutes) {
            if !files.iter().any(|earlier| earlier.file_name() == file.file_name()) {
                files.push(file);
            }
        }
        files
    }

    fn create(&self, file: &Path, environment: &[u16]) -> io::Result<Suspended> {
        let file = platform::wide(file);
        let mut line = platform::wide(command::line(self));
        let (mut startup, mut child) = (STARTUPINFOW::default(), PROCESS_INFORMATION::default());
        // SAFETY: the texts end with NULs, the outputs are valid, and a success gives two new handles.
        unsafe {
            // This passes on how the window is to be shown, and the C library's open descriptors.
            GetStartupInfoW(&mut startup);
            startup.lpReserved = std::ptr::null_mut();
            startup.dwFlags |= STARTF_USESTDHANDLES;
            startup.hStdInput = io::stdin().as_raw_handle();
            startup.hStdOutput = io::stdout().as_raw_handle();
            startup.hStdError = io::stderr().as_raw_handle();
            let (flags, environment) = (CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT, environment.as_ptr().cast());
            let (no_security, same_folder) = (std::ptr::null(), std::ptr::null());
            check(CreateProcessW(
                file.as_ptr(),
                line.as_mut_ptr(),
                no_security,
                no_security,
                1,
                flags,
                environment,
                same_folder,
                &startup,
                &mut child,
            ))?;
            Ok(Suspended {
                process: OwnedHandle::from_raw_handle(child.hProcess),
                thread: OwnedHandle::from_raw_handle(child.hThread),
            })
        }
    }
}

/// Ends this process with a child's code, all 32 bits of it.
pub fn exit_like(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}

/// The program gets the same event, and decides what it means.
extern "system" fn outlast_event(event: u32) -> i32 {
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        return 1;
    }
    // When the console closes, Windows ends us as soon as we return, and our job would cut the program's cleanup short.
    loop {
        std::thread::park();
    }
}

/// For the system's functions that give 0 on failure.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
