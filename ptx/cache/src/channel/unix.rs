//! Linux: one socket, since the program may reap children, ignore `SIGCHLD`, or die of a pipe's `SIGPIPE`.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

pub struct Channel(UnixStream);

pub fn stand_in() -> Option<PathBuf> {
    None
}

pub fn command(file: &Path) -> Command {
    Command::new(file)
}

impl Channel {
    pub fn spawn(mut command: Command, timeout: Duration) -> io::Result<(Child, Channel)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(timeout))?;
        ours.set_write_timeout(Some(timeout))?;
        Ok((platform::spawn_helper(command.stdin(OwnedFd::from(theirs)))?, Channel(ours)))
    }

    pub fn exchange<R>(&mut self, talk: impl FnOnce(&mut dyn Write, &mut dyn Read) -> io::Result<R>) -> io::Result<R> {
        talk(&mut &self.0, &mut &self.0)
    }

    pub fn close(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

pub fn connect() -> io::Result<(impl Read, impl Write + Send)> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok((socket.try_clone()?, socket))
}
