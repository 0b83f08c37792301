//! Units of PTX, and how to find them in a file's bytes. It knows no HIP and opens no file.

#![forbid(unsafe_code)]

mod compressed;
mod file;
mod source;

pub use compressed::{GZIP_MAGIC, ZSTANDARD_MAGIC, decompress};
pub use file::{FileError, decode_text, modules_in_file, units_in_cubin};
pub use source::Source;
