//! Linux: the loader's variables do the work.

use std::ffi::{OsStr, OsString, c_int, c_void};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};

use crate::{Error, Launch, Redirect};

const FORWARDED: [c_int; 6] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

static CHILD: AtomicI32 = AtomicI32::new(0);

impl Launch {
    /// Becomes the program, so that its status, signals and process id are the caller's. Returns only on failure.
    pub fn replace_process(&self) -> Error {
        self.command().map_or_else(|error| error, |mut command| self.cannot_start(command.exec()))
    }

    /// Runs the program as a child, for a caller with something to do afterwards. Signals are passed on to it, and it
    /// does not outlive the caller.
    pub fn run(&self) -> Result<ExitStatus, Error> {
        let mut command = self.command()?;
        // SAFETY: `prctl` is a bare system call, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        let mut child = command.spawn().map_err(|cause| self.cannot_start(cause))?;
        CHILD.store(child.id() as i32, Ordering::Relaxed);
        for signal in FORWARDED {
            // SAFETY: zeros are a valid `sigaction`, and the handler makes one async-signal-safe call.
            unsafe {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = forward as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
        let status = child.wait();
        CHILD.store(0, Ordering::Relaxed);
        status.map_err(|cause| self.cannot_start(cause))
    }

    /// The search path serves programs that look for a library's file themselves.
    fn command(&self) -> Result<Command, Error> {
        let mut dirs: Vec<&OsStr> = self.library_dirs.iter().map(|dir| nameable(dir)).collect::<Result<_, _>>()?;
        let mut preloads = Vec::new();
        for library in &self.libraries {
            match (loadable(library)?.as_encoded_bytes().contains(&b' '), library.parent(), library.file_name()) {
                // A space would end an entry of LD_PRELOAD, but a bare name is looked up on the search path.
                (true, Some(dir), Some(name)) => {
                    dirs.push(dir.as_os_str());
                    preloads.push(name);
                }
                _ => preloads.push(library.as_os_str()),
            }
        }
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).envs(self.environment.iter().map(|(name, value)| (name, value)));
        self.prepend(&mut command, "LD_LIBRARY_PATH", &dirs);
        self.prepend(&mut command, "LD_PRELOAD", &preloads);
        if !self.redirects.is_empty() {
            command.envs([Redirect::to_environment(&self.redirects)?]);
            self.prepend(&mut command, "LD_AUDIT", &[loadable(&self.redirector)?]);
        }
        Ok(command)
    }

    /// Our entries, then the user's others. The loader has room for few audit modules, so launchers must not pile them up.
    fn prepend(&self, command: &mut Command, variable: &str, ours: &[&OsStr]) {
        let theirs = self.variable(variable).filter(|value| !value.is_empty());
        let theirs = theirs.iter().flat_map(std::env::split_paths).map(OsString::from);
        let others = theirs.filter(|entry| !ours.contains(&entry.as_os_str()));
        let entries: Vec<_> = ours.iter().map(OsString::from).chain(others).collect();
        command.env(variable, entries.join(OsStr::new(":")));
    }

    fn cannot_start(&self, cause: io::Error) -> Error {
        Error::Start { program: self.program.clone(), cause }
    }
}

/// The file that a shell would run. A name with a folder is taken as it is.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(PathBuf::from(name)).filter(|file| file.is_file());
    }
    let can_run = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(name)).find(can_run)
}

/// Ends this process as a child ended: with the same code, or by the same signal.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let no_core = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the limit is a valid pointer, and the other two calls take plain numbers.
        unsafe {
            // Our core dump would overwrite the child's.
            libc::setrlimit(libc::RLIMIT_CORE, &no_core);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(1))
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let child = CHILD.load(Ordering::Relaxed);
    // SAFETY: the kernel passes a valid `info`, and `kill` takes plain numbers.
    unsafe {
        // What the terminal sends, the child gets by itself.
        if child != 0 && (*info).si_code != libc::SI_KERNEL {
            libc::kill(child, signal);
        }
    }
}

fn loadable(library: &Path) -> Result<&OsStr, Error> {
    if library.is_file() { nameable(library) } else { Err(Error::Missing { path: library.into() }) }
}

fn nameable(path: &Path) -> Result<&OsStr, Error> {
    let is_special = |byte| b":;$".contains(byte);
    if path.as_os_str().as_encoded_bytes().iter().any(is_special) {
        return Err(Error::Unnameable { path: path.into() });
    }
    Ok(path.as_os_str())
}
