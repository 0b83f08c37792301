//! The output of the subcommands whose exit status is an answer.

use std::io::{self, ErrorKind, Write};

/// The exit status for an answer that is neither yes, which is 0, nor no, which is 1.
pub const UNCERTAIN: u8 = 3;

/// Standard output that may lose its reader, such as `head`. The subcommand then goes on to its answer.
pub struct Answering;

impl Write for Answering {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_unread(io::stdout().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_unread(io::stdout().flush())
    }
}

fn unless_unread(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// A number with its noun.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
