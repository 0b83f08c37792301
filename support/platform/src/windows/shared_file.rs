//! Windows has no descriptors that processes could share.

use std::fs::File;
use std::io::{self, ErrorKind};

pub fn shareable_file(_contents: &[u8]) -> io::Result<i32> {
    Err(ErrorKind::Unsupported.into())
}

pub fn shared_file(_descriptor: i32) -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

pub fn read_shared_file<const N: usize>(_descriptor: i32) -> io::Result<[u8; N]> {
    Err(ErrorKind::Unsupported.into())
}
