//! The parent's side of the worker processes: starting, reusing and ending them.
//!
//! This runs inside someone else's program, which may reap children or fork. So a worker is reached by its channel alone.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Child;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tempfile::TempDir;

use crate::channel::{self, Channel};
use crate::key::Key;
use crate::protocol::{self, Reply, Request};
use crate::{COMPILER_ID, Config, Module, worker};

/// Why a worker gave no reply.
#[derive(Debug)]
pub(crate) enum Failure {
    CannotStart(io::Error),
    /// With what is known of the cause.
    Crashed(String),
    TimedOut,
}

/// At most one worker for each core.
#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    vacancy: Condvar,
}

#[derive(Default)]
struct State {
    /// The process that the other fields belong to.
    owner: u32,
    idle: Vec<Worker>,
    busy: usize,
}

impl Pool {
    /// Has a worker answer a request, which may be about a module.
    pub fn run(&self, config: &Config, module: Option<&Module>, request: &Request) -> Result<Reply, Failure> {
        let attempt = |mut worker: Worker| Ok((worker.ask(module, request)?, worker));
        let result = match self.reserve(module.map(Module::named_key)).map(attempt) {
            // A worker that was used before may have left for lack of work.
            None | Some(Err(Failure::Crashed(_))) => {
                Worker::start(config).map_err(Failure::CannotStart).and_then(attempt)
            }
            Some(result) => result,
        };
        let mut state = self.state.lock();
        state.busy -= 1;
        self.vacancy.notify_one();
        let (reply, worker) = result?;
        state.idle.push(worker);
        Ok(reply)
    }

    /// Starts a worker unless there is one, so that it loads LLVM while the caller does something else.
    pub fn prepare(&self, config: &Config) {
        let mut state = self.own_state();
        if state.busy == 0 && state.idle.is_empty() {
            // A failure shows when a worker is needed.
            state.idle.extend(Worker::start(config).ok());
        }
    }

    fn own_state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        if state.owner != std::process::id() {
            // After a fork the workers are still the parent's, and dropping them would end them.
            std::mem::forget(std::mem::replace(&mut *state, State { owner: std::process::id(), ..State::default() }));
        }
        state
    }

    /// Waits for a turn, and takes an idle worker if there is one: best, one that has the module.
    fn reserve(&self, module: Option<Key>) -> Option<Worker> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut state = self.own_state();
        self.vacancy.wait_while(&mut state, |state| state.busy >= cores);
        state.busy += 1;
        match state.idle.iter().position(|worker| worker.module == module) {
            Some(index) => Some(state.idle.remove(index)),
            None => state.idle.pop(),
        }
    }
}

struct Worker {
    child: Child,
    channel: Channel,
    /// What it has printed.
    output: File,
    /// The module whose text it holds.
    module: Option<Key>,
    /// comgr writes some 70 files for each call, and leaves them when it crashes.
    _scratch: TempDir,
}

impl Worker {
    fn start(config: &Config) -> io::Result<Worker> {
        let scratch = tempfile::Builder::new().prefix("zluda-").tempdir()?;
        let output = tempfile::tempfile()?;
        let mut command = channel::command(&config.worker);
        command
            .args([worker::SUBCOMMAND, COMPILER_ID])
            .arg(scratch.path())
            .args(config.backend.to_arguments())
            .envs(["TMPDIR", "TMP"].map(|name| (name, scratch.path())))
            // comgr 3 would keep a second copy of every kernel.
            .env("AMD_COMGR_CACHE", "0")
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let (child, channel) = Channel::spawn(command, config.timeout)?;
        Ok(Worker { child, channel, output, module: None, _scratch: scratch })
    }

    fn ask(&mut self, module: Option<&Module>, request: &Request) -> Result<Reply, Failure> {
        let new_module = module.filter(|module| self.module.replace(module.named_key()) != Some(module.named_key()));
        let reply = self.channel.exchange(|requests, replies| {
            if let Some(module) = new_module {
                protocol::send_module(&mut *requests, module.sources())?;
            }
            protocol::send(requests, request)?;
            protocol::receive(replies)
        });
        reply.map_err(|error| {
            if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) {
                // The channel is open, so the process id is still the worker's.
                let _ = self.child.kill();
                Failure::TimedOut
            } else {
                Failure::Crashed(self.cause_of_death())
            }
        })
    }

    fn cause_of_death(&mut self) -> String {
        let status = self.end().map_or_else(|_| "its status is unknown".into(), |status| status.to_string());
        let mut printed = Vec::new();
        // What could be read is all that there is to tell.
        let _ = self.output.rewind().and_then(|()| (&self.output).take(4096).read_to_end(&mut printed));
        let printed = String::from_utf8_lossy(&printed);
        let lines = printed.lines().filter(|line| !line.is_empty()).take(2);
        lines.chain([status.as_str()]).collect::<Vec<_>>().join("; ")
    }

    /// Fails if the program has reaped the child itself.
    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        self.channel.close();
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
