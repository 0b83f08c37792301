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

pub enum SharedWords {}

impl SharedWords {
    pub fn create(_count: usize) -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn descriptor(&self) -> Option<i32> {
        match *self {}
    }

    pub fn open(_process: u32, _descriptor: i32, _count: usize) -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }
}

impl std::ops::Deref for SharedWords {
    type Target = [std::sync::atomic::AtomicU64];

    fn deref(&self) -> &Self::Target {
        match *self {}
    }
}
