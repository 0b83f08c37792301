//! Finds and unpacks the device code of CUDA programs.
//!
//! A fatbin [`Container`] holds one translation unit in several forms, of which only PTX can be translated. The CUDA
//! runtime passes a [`Wrapper`] that points to containers; tools find them in executables, libraries, object files and
//! archives with [`scan`]. Everything here reads bytes that it is given, and knows nothing of PTX's syntax.

#![forbid(unsafe_code)]

mod choice;
mod container;
mod cubin;
mod entry;
mod error;
mod host;
mod image;
mod in_memory;
mod wrapper;

pub use choice::{NoPtx, build_with_ptx};
pub use container::Container;
pub use cubin::Cubin;
pub use entry::{Architecture, Compression, Entry, Kind, MAX_UNPACKED_SIZE, Suffix};
pub use error::Error;
pub use host::{Found, HostFile, scan};
pub use image::{Format, cubin_architecture};
pub use in_memory::InMemory;
pub use wrapper::Wrapper;

/// The `N` bytes at `offset`, if there are that many.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
