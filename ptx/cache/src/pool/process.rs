//! The parent's side of one worker process: starting, asking and ending it.
//!
//! This runs inside someone else's program, which may reap children or fork. So a worker is reached by its channel alone.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tempfile::TempDir;

use crate::channel::{self, Channel};
use crate::demand::{Demand, GLANCE};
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Priority {
    Normal,
    Low,
}

/// How long a worker of low priority is watched to see whether it gets half a core.
const PROBATION: Duration = Duration::from_millis(200);

pub(super) struct Worker {
    child: Child,
    channel: Channel,
    /// What it has printed.
    output: File,
    /// The module whose text it holds.
    pub module: Option<Key>,
    priority: Priority,
    /// comgr writes some 70 files for each call, and leaves them when it crashes.
    _scratch: TempDir,
}

impl Worker {
    pub fn start(config: &Config, priority: Priority) -> io::Result<Worker> {
        let scratch = tempfile::Builder::new().prefix("zluda-").tempdir()?;
        let output = tempfile::tempfile()?;
        let mut command = channel::command(&config.worker);
        command
            .args([worker::SUBCOMMAND, COMPILER_ID, if priority == Priority::Low { worker::LOW } else { "normal" }])
            .arg(scratch.path())
            .args(config.backend.to_arguments())
            .envs(["TMPDIR", "TMP"].map(|name| (name, scratch.path())))
            // comgr 3 would keep a second copy of every kernel.
            .env("AMD_COMGR_CACHE", "0")
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let (child, channel) = Channel::spawn(command, config.timeout)?;
        Ok(Worker { child, channel, output, module: None, priority, _scratch: scratch })
    }

    /// One of low priority fails if the work becomes wanted while the machine is too busy for it.
    pub fn ask(&mut self, module: Option<&Module>, request: &Request, demand: &Demand) -> Result<Reply, Failure> {
        let new_module = module.filter(|module| self.module.replace(module.named_key()) != Some(module.named_key()));
        let ((asking, answered), child) = (mpsc::channel::<()>(), &mut self.child);
        let reply = std::thread::scope(|scope| {
            let _asking = asking;
            if self.priority == Priority::Low {
                std::thread::Builder::new().spawn_scoped(scope, move || end_if_starved(child, demand, &answered))?;
            }
            self.channel.exchange(|requests, replies| {
                if let Some(module) = new_module {
                    protocol::send_module(&mut *requests, module.sources())?;
                }
                protocol::send(requests, request)?;
                protocol::receive(replies)
            })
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

/// Returns when the answer has come, or the worker is ended.
fn end_if_starved(child: &mut Child, demand: &Demand, answered: &Receiver<()>) {
    let is_silent_for = |time| answered.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    while !demand.is_wanted() && is_silent_for(GLANCE) {}
    let mut before = platform::cpu_time(child);
    while is_silent_for(PROBATION) {
        let now = platform::cpu_time(child);
        if before.zip(now).is_none_or(|(before, now)| now < before + PROBATION / 2) {
            // The channel is open, so the process id is still the worker's.
            let _ = child.kill();
            return;
        }
        before = now;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
