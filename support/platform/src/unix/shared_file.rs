//! Files that processes share by their descriptors.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;

/// A descriptor of a nameless file with these contents, for the program to pass on and close.
pub fn shareable_file(contents: &[u8]) -> io::Result<i32> {
    super::check_file_size(contents.len() as u64)?;
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"zluda".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(contents)?;
    Ok(file.into_raw_fd())
}

/// The program's descriptor, duplicated. It fails if the descriptor is not open.
pub fn shared_file(descriptor: i32) -> io::Result<File> {
    if descriptor < 0 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the descriptor is only duplicated, which the kernel refuses for one that is not open.
    Ok(unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?.into())
}

/// The start of a file from [`shareable_file`]. Its position, which other processes share, stays as it is.
pub fn read_shared_file<const N: usize>(descriptor: i32) -> io::Result<[u8; N]> {
    let mut contents = [0; N];
    shared_file(descriptor)?.read_exact_at(&mut contents, 0)?;
    Ok(contents)
}
